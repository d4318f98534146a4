"""The async form of each verb: the same code, run on a thread so that the event loop stays free."""

import asyncio
import functools
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@functools.cache
def _thread_pool(process: int) -> ThreadPoolExecutor:
    """A pool of our own, since a few slow LLM calls would fill the event loop's default pool.

    It is cached by process id, because a forked child has none of its parent's threads.
    """
    return ThreadPoolExecutor(64, "camer")


async def in_thread(call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    job = functools.partial(copy_context().run, call, *args, **kwargs)
    return await asyncio.get_running_loop().run_in_executor(_thread_pool(os.getpid()), job)


def async_twin(verb: Callable[Arguments, Result]) -> Callable[Arguments, Coroutine[Any, Any, Result]]:
    """Make the async form of a method: `remember` gives `aremember`."""

    @functools.wraps(verb)
    async def twin(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        method: Callable[..., Result] = getattr(args[0], verb.__name__)  # by name, to find a subclass's override
        return await in_thread(method, *args[1:], **kwargs)

    twin.__name__ = f"a{verb.__name__}"
    return twin
