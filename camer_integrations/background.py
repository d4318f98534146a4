"""Work off the caller's thread: the async twins, and admission that does not hold up a reply."""

import asyncio
import functools
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_log = logging.getLogger(__name__)

_ADMISSION, _ADMISSION_THREADS = "camer-admission", 8


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Not the loop's default pool, which a few slow LLM calls would fill. A forked child has none of its threads."""
    return ThreadPoolExecutor(64, "camer")


async def in_thread(call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    job = functools.partial(copy_context().run, call, *args, **kwargs)
    return await asyncio.get_running_loop().run_in_executor(_threads(os.getpid()), job)


def async_twin(verb: Callable[Arguments, Result]) -> Callable[Arguments, Coroutine[Any, Any, Result]]:
    @functools.wraps(verb)
    async def twin(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        own: Callable[..., Result] = getattr(args[0], verb.__name__)  # a subclass's, if it has one
        return await in_thread(own, *args[1:], **kwargs)

    twin.__name__ = f"a{verb.__name__}"
    return twin


class Backlog:
    """Runs each user's jobs in order. When it is full, `submit` waits."""

    def __init__(self, size: int) -> None:
        self._threads = ThreadPoolExecutor(_ADMISSION_THREADS, _ADMISSION)
        self._room = threading.Semaphore(size)
        self._queues: dict[str, deque[tuple[Callable[[], Any], Future[Any]]]] = {}
        self._lock = threading.Lock()

    def submit(self, user_id: str, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()  # so that it cannot be cancelled out of its order
        self._room.acquire()
        with self._lock:
            if user_id not in self._queues:
                self._threads.submit(self._drain, user_id)
            self._queues.setdefault(user_id, deque()).append((job, future))
        return future

    def wait(self, user_id: str | None = None) -> None:
        """For what was submitted so far: one user's, or everyone's."""
        if threading.current_thread().name.startswith(_ADMISSION):  # a future's callback would wait for itself
            return
        with self._lock:
            queues = self._queues.values() if user_id is None else [self._queues.get(user_id, deque())]
            last = [queue[-1][1] for queue in queues if queue]
        if last:
            wait(last)

    def close(self) -> None:
        self._threads.shutdown()

    def _drain(self, user_id: str) -> None:
        while True:
            with self._lock:
                if not self._queues[user_id]:
                    del self._queues[user_id]
                    return
                job, future = self._queues[user_id][0]
            try:
                future.set_result(job())
            except BaseException as error:  # or the user's later calls would wait for ever
                _log.error("Admission in the background failed with %s.", type(error).__name__)
                future.set_exception(error)
            with self._lock:
                self._queues[user_id].popleft()
            self._room.release()
