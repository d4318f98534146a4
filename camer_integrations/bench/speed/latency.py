"""Measure how long single calls take."""

import subprocess
import sys
import time
from functools import partial
from statistics import median
from typing import Any

from camer_integrations.bench.speed.corpus import USER, Corpus
from camer_integrations.bench.speed.floor import Floor, Timing, milliseconds, timing
from camer_integrations.bench.speed.sizes import Sizes
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.engine.camer import Camer
from camer_integrations.stores.contract import Plan, Revision
from camer_integrations.stores.sqlite import SQLiteStore

_FIRST_RECALLS = 5
# A script that times a cold start. It reads the store's URL from standard input, since a password in its arguments
# would show in the process list.
_COLD = f"""
from camer_integrations import Camer
with Camer(input()) as camer:
    camer.recall("Where do I live?", user_id={USER!r})
"""


def measure_store(target: str, corpus: Corpus, floor: Floor, sizes: Sizes, seed: int) -> dict[str, Any]:
    """Time recall, search and remember on one store, and the first recall for a user and in a new process."""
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
            "profile": floor.beside(lambda _: camer.profile(user_id=USER), questions()),
        }
        hits = sum(len(camer.search(text, user_id=USER).hits) for text in asked) / len(asked)
        calls |= _time_chat(camer, floor, [texts.message() for _ in asked], questions())
    calls["first recall"] = _time_first_recall(target, floor, questions(_FIRST_RECALLS))
    growth = calls["recall"]["x floor"] / calls["recall, few"]["x floor"]
    return {"calls": calls, "hits a query": hits, "growth": growth, "cold s": _time_cold_start(target)}


def measure_scopes(target: str, corpus: Corpus, sizes: Sizes, seed: int) -> dict[str, float]:
    """Compare a recall over one user with a recall over the same memories split among a user and two shared scopes."""
    texts, third = Texts(f"{seed} scopes"), max(sizes.many // 3, 1)
    with Camer(target) as camer:
        corpus.fill(camer, USER, 3 * third)
        for place, user_id in enumerate(("own", "team", "company")):
            corpus.fill(camer, user_id, third, start=place * third)
        calls = partial(camer.recall, user_id=USER), partial(camer.recall, user_id="own", shared=["team", "company"])
        times = [
            [milliseconds(call, text) for call in calls] for text in [texts.question() for _ in range(sizes.calls)]
        ]
    one_scope_ms, three_scopes_ms = map(median, zip(*times, strict=True))
    return {"one ms": one_scope_ms, "three ms": three_scopes_ms, "ratio": three_scopes_ms / one_scope_ms}


class _TimedStore(SQLiteStore):
    """Adds up the time spent in writes, during which other writers must wait."""

    locked_ms = 0.0

    def write(self, user_id: str, since: Revision | None, plan: Plan) -> Revision | None:
        start = time.perf_counter()
        revision = super().write(user_id, since, plan)
        self.locked_ms += 1000 * (time.perf_counter() - start)
        return revision


def measure_long_messages(target: str, sizes: Sizes, seed: int) -> dict[str, dict[int, dict[str, float | None]]]:
    """The seconds to remember each message and then to recall with it, and how long other writers are held up."""
    texts, store = Texts(f"{seed} long"), _TimedStore(target)
    results: dict[str, dict[int, dict[str, float | None]]] = {}
    with Camer(store) as camer:
        for length in (sizes.message, sizes.long_message):
            for shape, text in texts.long_messages(length).items():
                camer.add(texts.statement(), user_id=USER)  # with no memories, a recall would not read its query
                store.locked_ms = 0.0
                seconds = milliseconds(partial(camer.remember, user_id=USER), text) / 1000
                kept = camer.count(user_id=USER) - 1
                results.setdefault(shape, {})[length] = {
                    "remember": seconds,
                    "locked ms a statement": store.locked_ms / kept if kept else None,
                    "recall": milliseconds(partial(camer.recall, user_id=USER), text) / 1000,
                }
                camer.erase(user_id=USER)
    return results


def _time_chat(camer: Camer, floor: Floor, messages: list[str], questions: list[str]) -> dict[str, Timing]:
    """Time remembers and recalls in alternation, as in a chat. "turn" is the recall that follows a remember."""
    unasked, remembers, turns = iter(questions), [], []

    def exchange(message: str) -> None:
        remembers.append(milliseconds(partial(camer.remember, user_id=USER), message))
        turns.append(milliseconds(partial(camer.recall, user_id=USER), next(unasked)))

    message_floor = floor.beside(exchange, messages)["floor ms"]
    return {"remember": timing(remembers, [message_floor]), "turn": timing(turns, floor.times(questions))}


def _time_first_recall(target: str, floor: Floor, questions: list[str]) -> Timing:
    """Time a recall for a user who is not yet in the cache, in a process that has already loaded the models."""
    recall_ms, floor_ms = [], []
    for question in questions:
        with Camer(target) as camer:
            camer.recall(question, user_id="nobody")  # opens the connections
            recall_ms.append(milliseconds(partial(camer.recall, user_id="first"), question))
        floor_ms += floor.times([question] * 5)
    return timing(recall_ms, floor_ms)


def _time_cold_start(target: str) -> float:
    """The seconds that a new process takes to start, recall once and exit."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", _COLD], input=target, text=True, check=True)
    return time.perf_counter() - start
