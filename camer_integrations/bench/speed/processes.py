"""Measurements that need fresh processes: peak memory use, and the throughput of parallel workers."""

import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from multiprocessing import get_context
from threading import Barrier
from typing import Any

from camer_integrations.bench.speed.corpus import USER, Corpus
from camer_integrations.bench.speed.floor import Floor, milliseconds
from camer_integrations.bench.speed.memory_use import peak_megabytes
from camer_integrations.bench.speed.sizes import Sizes
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.engine.camer import Camer
from camer_integrations.retrieval import hybrid
from camer_integrations.settings import Settings
from camer_integrations.stores.contract import chunks

WORKERS = (1, 2, 4)
MEMORIES_A_USER = 5
SPAWN = get_context("spawn")  # a forked child would inherit this process's memory, and so inflate its peak


def huge_user(target: str, corpus: Corpus, sizes: Sizes, seed: int) -> dict[str, float]:
    """Measure recall time, peak memory and search accuracy for one user with very many memories."""
    with Camer(target) as camer:
        corpus.fill(camer, USER, sizes.huge)
    with ProcessPoolExecutor(1, SPAWN) as process:
        return process.submit(_serve_huge_user, target, sizes, seed).result()


def many_users(target: str, corpus: Corpus, sizes: Sizes) -> dict[int, float]:
    """The peak megabytes of a process, by the number of users that it has served."""
    with Camer(target, settings=Settings(cache_bytes=0)) as camer:
        for number in range(sizes.users):
            corpus.fill(camer, f"user {number}", MEMORIES_A_USER, start=number * MEMORIES_A_USER)
    with ProcessPoolExecutor(1, SPAWN) as process:
        return process.submit(_serve_many_users, target, sizes).result()


def rounds_a_second(target: str, corpus: Corpus, sizes: Sizes, seed: int) -> dict[int, float]:
    """Recalls a second, by the number of workers. Each worker serves a different user."""
    users, rates = [f"worker {number}" for number in range(max(WORKERS))], {}
    with Camer(target) as camer:
        for user_id in users:
            corpus.fill(camer, user_id, sizes.few)
    # The manager closes before the pool. If one worker fails, that releases the others from the barrier.
    with ProcessPoolExecutor(len(users), SPAWN) as processes, SPAWN.Manager() as manager:
        for count in WORKERS:
            work = partial(_time_recalls, target, manager.Barrier(count), sizes.rounds, f"{seed} {count}")
            jobs = [processes.submit(work, user_id) for user_id in users[:count]]
            rates[count] = count * sizes.rounds / max(job.result() for job in as_completed(jobs))
    return rates


def _serve_huge_user(target: str, sizes: Sizes, seed: int) -> dict[str, Any]:
    texts = Texts(f"{seed} huge")
    questions = [texts.question() for _ in range(2 * sizes.calls)]
    with Camer(target) as camer:
        recall = partial(camer.recall, user_id=USER)
        camer.recall(texts.question(), user_id="nobody")  # loads the models
        first_ms, *_ = [milliseconds(recall, question) for question in questions[: sizes.calls]]
        peak = peak_megabytes()  # before the floor's own model is loaded
        timed = Floor().beside(recall, questions[sizes.calls :])
        same_top_ten = _agreement_with_exact_search(camer, questions, sizes.huge)
    return timed | {"first recall s": first_ms / 1000, "peak MB": peak, "same top ten": same_top_ten}


def _agreement_with_exact_search(camer: Camer, questions: list[str], size: int) -> float:
    """The share of questions whose top ten are the same as when every memory is scored exactly.

    This changes `hybrid.RESCORED` and does not restore it, so call it last, in a throwaway process.
    """

    def top_tens() -> list[list[str]]:
        return [[hit.memory.id for hit in camer.search(text, user_id=USER, k=10).hits] for text in questions]

    approximate_top_tens = top_tens()
    hybrid.RESCORED = size
    return sum(approximate == exact for approximate, exact in zip(approximate_top_tens, top_tens(), strict=True)) / len(
        questions
    )


def _serve_many_users(target: str, sizes: Sizes) -> dict[int, float]:
    peaks = {}
    with Camer(target, settings=Settings(cache_bytes=sizes.cache_bytes)) as camer:
        for numbers in chunks(range(sizes.users), max(sizes.users // 20, 1)):
            for number in numbers:
                camer.recall("Where do I live?", user_id=f"user {number}")
            peaks[numbers[-1] + 1] = peak_megabytes()
    return peaks


def _time_recalls(target: str, start: Barrier, rounds: int, seed: str, user_id: str) -> float:
    """The seconds that one worker takes for its recalls, once all workers are ready."""
    texts = Texts(f"{seed} {user_id}")
    questions = [texts.question() for _ in range(rounds)]
    with Camer(target) as camer:
        camer.recall(texts.question(), user_id=user_id)
        start.wait()
        began = time.perf_counter()
        for question in questions:
            camer.recall(question, user_id=user_id)
        return time.perf_counter() - began
