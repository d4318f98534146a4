"""A queue of jobs for each user, run on background threads."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

Result = TypeVar("Result")

_log = logging.getLogger(__name__)
_this_thread = threading.local()

_THREADS = 8


class Backlog:
    """Runs each user's jobs in order. If `size` jobs are unfinished, `submit` blocks until one ends."""

    def __init__(self, size: int) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "camer-admission")
        self._free_places = threading.Semaphore(size)
        self._queues: dict[str, deque[tuple[Callable[[], Any], Future[Any]]]] = {}
        self._lock = threading.Lock()

    def submit(self, user_id: str, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()  # a running future cannot be cancelled, so no job is skipped
        self._free_places.acquire()
        with self._lock:
            if user_id not in self._queues:
                self._threads.submit(self._run_user_jobs, user_id)
            self._queues.setdefault(user_id, deque()).append((job, future))
        return future

    def wait(self, user_id: str | None = None) -> None:
        """Wait for the jobs submitted so far: those of one user or, with None, of all users."""
        # A future's callback runs on the job's own thread. If it waited here, it could be waiting for itself.
        if getattr(_this_thread, "runs_jobs", False):
            return
        with self._lock:
            queues = self._queues.values() if user_id is None else [self._queues.get(user_id, deque())]
            last_futures = [queue[-1][1] for queue in queues if queue]
        if last_futures:
            wait(last_futures)

    def close(self) -> None:
        self._threads.shutdown()

    def _run_user_jobs(self, user_id: str) -> None:
        _this_thread.runs_jobs = True
        while True:
            with self._lock:
                if not self._queues[user_id]:
                    del self._queues[user_id]
                    return
                job, future = self._queues[user_id][0]
            try:
                future.set_result(job())
            except BaseException as error:  # catch everything, or the user's later jobs would never run
                _log.error("Admission in the background failed with %s.", type(error).__name__)
                future.set_exception(error)
            with self._lock:
                self._queues[user_id].popleft()
            self._free_places.release()
