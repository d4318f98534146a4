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
_DEPTH = 40  # enough memories to cover ten messages
_BM25_SHARE = 0.3
_MESSAGE_LENGTH = timedelta(seconds=30)  # the format dates only sessions

Figures = dict[str, float]


def run(histories: list[History]) -> dict[str, Any]:
    own, plain, stored, tokens = list[Figures](), list[Figures](), list[float](), list[int]()
    for history in output.track(histories, "Replaying and questioning each history"):
        said = {m["id"]: m["content"] for s in history.sessions for m in s.messages if m["role"] == "user"}
        with Camer(":memory:") as camer:
            _replay(history, camer)
            stored.append(sum(len(m.text) for m in camer.memories(user_id=USER)) / max(sum(map(len, said.values())), 1))
            for question, ranked in zip(history.questions, _plain_search(said, history.questions), strict=True):
                found, block = (camer.search(question.text, user_id=USER, k=k, at=question.at) for k in (_DEPTH, None))
                spent = accumulate(camer.settings.count_tokens(said[message]) for message in ranked)
                fitting = [message for message, total in zip(ranked, spent, strict=True) if total <= block.tokens]
                own.append(_scored(question, _sources(found), _sources(block)))
                plain.append(_scored(question, ranked, fitting))
                tokens.append(block.tokens)
    leads = [{name: ours[name] - theirs[name] for name in ours} for ours, theirs in zip(own, plain, strict=True)]
    return {
        "data": {
            "histories": len(histories),
            "messages": sum(len(session.messages) for history in histories for session in history.sessions),
            "questions": len(own),
        },
        "search": {
            system: {name: estimate(row[name] for row in rows) for name in rows[0]}
            for system, rows in {CAMER: own, PLAIN: plain, LEAD: leads}.items()
        },
        "tokens of a block": average(tokens),
        "share of the user's text stored": average(stored),
    }


def _replay(history: History, camer: Camer) -> None:
    """As the adapters do: recall for each message of the user's, then remember it."""
    for session in history.sessions:
        for place, message in enumerate(session.messages):
            if message["role"] == "user":
                context, at = session.messages[max(place - 4, 0) : place], session.at + place * _MESSAGE_LENGTH
                camer.recall(message["content"], user_id=USER, k=None, context=context, at=at)
                camer.remember([message], user_id=USER, context=context, session_id=session.id, at=at)


def _plain_search(said: dict[str, str], questions: list[Question]) -> list[list[str]]:
    """Every message of the user's, kept whole and ranked by cosine plus BM25, with Camer's own embedder."""
    ids, texts, queries = list(said), list(said.values()), [question.text for question in questions]
    words = baselines.bm25_scores(texts, queries)
    scores = baselines.cosine_scores(texts, queries, MemoisedStack(Settings()))
    scores += _BM25_SHARE * words / np.maximum(words.max(axis=1, keepdims=True), 1e-9)
    return [[ids[place] for place in np.argsort(-row, kind="stable")] for row in scores]


def _sources(found: Recalled) -> list[str]:
    return list(dict.fromkeys(source for hit in found.hits for source in hit.memory.source_ids))


def _scored(question: Question, ranked: list[str], in_block: list[str]) -> Figures:
    def share(found: Iterable[str]) -> float:
        return len(question.evidence.intersection(found)) / len(question.evidence)

    return {"recall@5": share(ranked[:5]), "recall@10": share(ranked[:10]), "in the block": share(in_block)}
