"""Call an application's AsyncOpenAI from synchronous code, with its proxy, headers, hooks and transports.

Only the client's open connections are not reused, because they belong to the application's event loop. Using one from
another loop fails after the request was sent, and a connection that we left in the pool would make the application's
next call fail.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from copy import copy
from typing import Any


def call_async(client: Any, request: Callable[[Any], Awaitable[Any]]) -> Any:
    """Run `request` on a new thread with its own event loop, since the caller may be blocking the application's."""

    async def send() -> Any:
        async with AsyncExitStack() as pools:
            return await request(client.with_options(http_client=_with_empty_pools(client._client, pools)))

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, send()).result()


def _with_empty_pools(original: Any, pools: AsyncExitStack) -> Any:
    """Copy an httpx client or transport, giving the copy empty connection pools. httpx has no public way to do so."""
    clone = copy(original)
    parts = getattr(clone, "__dict__", {})
    for name, part in parts.items():
        if name == "_mounts":  # the transports of proxies
            parts[name] = {pattern: _with_empty_pools(transport, pools) for pattern, transport in part.items()}
        elif hasattr(part, "handle_async_request"):
            parts[name] = _with_empty_pools(part, pools)
    if {"_connections", "_requests"} <= parts.keys():  # httpcore's pool
        parts.update(_connections=[], _requests=[])
        pools.push_async_callback(clone.aclose)
    elif type(clone).__name__ == "AiohttpTransport":  # its pool is a session, which it opens when it has none
        clone.client = clone.client if callable(clone.client) else None
        pools.push_async_callback(clone.aclose)
    return clone
