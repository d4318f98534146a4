import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Barrier

import numpy as np

from camer_integrations.stores.contract import Batch, Row, Strength

KINDS = ["sqlite", "postgres", "chroma-folder", "chroma-server"]
FRESH = Strength(1.0, 0.99, 0, 0, 0)


def row(memory_id, text=None, strength=FRESH):
    text = text or f"The text of {memory_id}."
    vector = np.random.default_rng(list(text.encode()[:64])).standard_normal(8).astype("<f4")
    return Row(memory_id, text, '{"turn":1}', vector.tobytes(), strength)


def commit(store, user_id="ana", state="{}", since=None, **changes):
    return store.write(user_id, since, lambda *_: Batch(state, **changes))


def rows_of(store, user_id="ana", since=None):
    return sorted(store.read(user_id, since).rows)


def count_up(changes, _):
    """A plan that a lost or a doubled commit would show in."""
    return Batch(str(int(changes.state or 0) + 1))


def at_once(count, job):
    """The results of `job(0)`, `job(1)`… from threads that start together."""
    barrier = Barrier(count)

    def run(number):
        barrier.wait()
        return job(number)

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(run, range(count)))


@contextmanager
def child(script, *arguments):
    """A Python process, killed on leaving."""
    command, root = [sys.executable, "-c", script, *map(str, arguments)], Path(__file__).parents[2]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=root) as process:
        try:
            yield process
        finally:
            process.kill()
