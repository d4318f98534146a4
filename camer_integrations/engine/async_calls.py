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
