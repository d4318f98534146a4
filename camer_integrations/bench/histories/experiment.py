"""Replay each history as a live chat, then ask its questions."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import accumulate
from typing import Any

import numpy as np

from camer_integrations.bench import output
from camer_integrations.bench.estimates import average, estimate
from camer_integrations.bench.histories.longmemeval import History, Question
from camer_integrations.bench.memoised import USER, MemoisedStack
from camer_integrations.bench.recall import baselines
from camer_integrations.engine.camer import Camer
from camer_integrations.records import Recalled
from camer_integrations.settings import Settings

CAMER, PLAIN, LEAD = "Camer", "Plain search", "Camer's lead"
_DEPTH = 40  # how many memories to fetch: enough to cover ten messages
_BM25_SHARE = 0.3  # the weight of BM25, scaled to at most 1, that the plain search adds to the cosine
_MESSAGE_LENGTH = timedelta(seconds=30)  # assumed, since the format gives times only for sessions

Figures = dict[str, float]


def run(histories: list[History]) -> dict[str, Any]:
    camer_rows, plain_rows, stored, tokens = list[Figures](), list[Figures](), list[float](), list[int]()
    for history in output.track(histories, "Replaying and questioning each history"):
        user_texts = {m["id"]: m["content"] for s in history.sessions for m in s.messages if m["role"] == "user"}
        with Camer(":memory:") as camer:
            _replay(history, camer)
            stored.append(
                sum(len(m.text) for m in camer.memories(user_id=USER)) / max(sum(map(len, user_texts.values())), 1)
            )
            for question, ranked in zip(history.questions, _plain_search(user_texts, history.questions), strict=True):
                found, block = (camer.search(question.text, user_id=USER, k=k, at=question.at) for k in (_DEPTH, None))
                # The plain search gets the same number of tokens as Camer's prompt block took.
                running_tokens = accumulate(camer.settings.count_tokens(user_texts[message]) for message in ranked)
                fitting = [
                    message for message, total in zip(ranked, running_tokens, strict=True) if total <= block.tokens
                ]
                camer_rows.append(_score_question(question, _source_ids(found), _source_ids(block)))
                plain_rows.append(_score_question(question, ranked, fitting))
                tokens.append(block.tokens)
    leads = [
        {name: ours[name] - theirs[name] for name in ours} for ours, theirs in zip(camer_rows, plain_rows, strict=True)
    ]
    return {
        "data": {
            "histories": len(histories),
            "messages": sum(len(session.messages) for history in histories for session in history.sessions),
            "questions": len(camer_rows),
        },
        "search": {
            system: {name: estimate(row[name] for row in rows) for name in rows[0]}
            for system, rows in {CAMER: camer_rows, PLAIN: plain_rows, LEAD: leads}.items()
        },
        "tokens of a block": average(tokens),
        "share of the user's text stored": average(stored),
    }


def _replay(history: History, camer: Camer) -> None:
    """Replay the chats as the adapters would: for each of the user's messages, recall and then remember."""
    for session in history.sessions:
        for place, message in enumerate(session.messages):
            if message["role"] == "user":
                context, at = session.messages[max(place - 4, 0) : place], session.at + place * _MESSAGE_LENGTH
                camer.recall(message["content"], user_id=USER, k=None, context=context, at=at)
                camer.remember([message], user_id=USER, context=context, session_id=session.id, at=at)


def _plain_search(user_texts: dict[str, str], questions: list[Question]) -> list[list[str]]:
    """Rank the ids of all the user's messages for each question, by cosine (with Camer's embedder) plus BM25."""
    ids, texts, queries = list(user_texts), list(user_texts.values()), [question.text for question in questions]
    words = baselines.bm25_scores(texts, queries)
    scores = baselines.cosine_scores(texts, queries, MemoisedStack(Settings()))
    scores += _BM25_SHARE * words / np.maximum(words.max(axis=1, keepdims=True), 1e-9)
    return [[ids[place] for place in np.argsort(-row, kind="stable")] for row in scores]


def _source_ids(found: Recalled) -> list[str]:
    """Return the ids of the messages that the hits came from, best first and without repeats."""
    return list(dict.fromkeys(source for hit in found.hits for source in hit.memory.source_ids))


def _score_question(question: Question, ranked: list[str], in_block: list[str]) -> Figures:
    def share(found: Iterable[str]) -> float:
        return len(question.evidence.intersection(found)) / len(question.evidence)

    return {"recall@5": share(ranked[:5]), "recall@10": share(ranked[:10]), "in the block": share(in_block)}
