"""What one call costs."""

import subprocess
import sys
import time
from functools import partial
from typing import Any

from camer_integrations.bench.speed.corpus import USER, Corpus
from camer_integrations.bench.speed.floor import Floor, Timing, milliseconds, timing
from camer_integrations.bench.speed.sizes import Sizes
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.engine import Camer

_FIRST_RECALLS = 5
# The store comes on standard input, since the process list would show a password.
_COLD = f"""
from camer_integrations import Camer
with Camer(input()) as camer:
    camer.recall("Where do I live?", user_id={USER!r})
"""


def of_store(target: str, corpus: Corpus, floor: Floor, sizes: Sizes, seed: int) -> dict[str, Any]:
    texts = Texts(f"{seed} calls")  # the same for every store

    def questions(count: int = sizes.calls) -> list[str]:
        return [texts.question() for _ in range(count)]

    with Camer(target) as camer:
        for user_id, count in {USER: sizes.many, "few": sizes.few, "first": sizes.first}.items():
            corpus.fill(camer, user_id, count)
        asked = questions()
        calls = {
            "recall": floor.beside(partial(camer.recall, user_id=USER), asked),
            "recall, few": floor.beside(partial(camer.recall, user_id="few"), questions()),
            "search": floor.beside(partial(camer.search, user_id=USER), questions()),
        }
        hits = sum(len(camer.search(text, user_id=USER).hits) for text in asked) / len(asked)
        calls |= _chat(camer, floor, [texts.message() for _ in asked], questions())
    calls["first recall"] = _first_recall(target, floor, questions(_FIRST_RECALLS))
    growth = calls["recall"]["x floor"] / calls["recall, few"]["x floor"]
    return {"calls": calls, "hits a query": hits, "growth": growth, "cold s": _cold_seconds(target)}


def of_long_messages(target: str, sizes: Sizes, seed: int) -> dict[str, dict[int, dict[str, float]]]:
    """The seconds to remember each message, and then to recall with it as the query."""
    texts, found = Texts(f"{seed} long"), dict[str, dict[int, dict[str, float]]]()
    with Camer(target) as camer:
        for length in (sizes.message, sizes.long_message):
            for shape, text in texts.long_messages(length).items():
                camer.add(texts.statement(), user_id=USER)  # with no memories, a recall would not read its query
                found.setdefault(shape, {})[length] = {
                    "remember": milliseconds(partial(camer.remember, user_id=USER), text) / 1000,
                    "recall": milliseconds(partial(camer.recall, user_id=USER), text) / 1000,
                }
                camer.erase(user_id=USER)
    return found


def _chat(camer: Camer, floor: Floor, messages: list[str], questions: list[str]) -> dict[str, Timing]:
    """A turn is the recall that follows a remember."""
    unasked, remembers, turns = iter(questions), [], []

    def exchange(message: str) -> None:
        remembers.append(milliseconds(partial(camer.remember, user_id=USER), message))
        turns.append(milliseconds(partial(camer.recall, user_id=USER), next(unasked)))

    message_floor = floor.beside(exchange, messages)["floor ms"]
    return {"remember": timing(remembers, [message_floor]), "turn": timing(turns, floor.times(questions))}


def _first_recall(target: str, floor: Floor, questions: list[str]) -> Timing:
    """By a running worker, for a user whom it has not met."""
    own, bare = [], []
    for question in questions:
        with Camer(target) as camer:
            camer.recall(question, user_id="nobody")  # opens the connections
            own.append(milliseconds(partial(camer.recall, user_id="first"), question))
        bare += floor.times([question] * 5)
    return timing(own, bare)


def _cold_seconds(target: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", _COLD], input=target, text=True, check=True)
    return time.perf_counter() - start
