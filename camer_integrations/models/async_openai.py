"""Call an application's AsyncOpenAI from synchronous code, with its proxy, headers, hooks and transports.

Only its open connections are left alone. They belong to the application's event loop: one that is used from another
loop fails after the request was sent, and one that we left in the pool would fail the application's next call.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from copy import copy
from typing import Any


def call_async(client: Any, request: Callable[[Any], Awaitable[Any]]) -> Any:
    """On a thread with its own loop, since the caller may be blocking the application's."""

    async def send() -> Any:
        async with AsyncExitStack() as pools:
            return await request(client.with_options(http_client=_with_empty_pools(client._client, pools)))

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, send()).result()


def _with_empty_pools(original: Any, pools: AsyncExitStack) -> Any:
    """Copy an httpx client or transport, down to each connection pool. httpx has no public way to do so."""
    twin = copy(original)
    parts = getattr(twin, "__dict__", {})
    for name, part in parts.items():
        if name == "_mounts":  # the transports of proxies
            parts[name] = {pattern: _with_empty_pools(transport, pools) for pattern, transport in part.items()}
        elif hasattr(part, "handle_async_request"):
            parts[name] = _with_empty_pools(part, pools)
    if {"_connections", "_requests"} <= parts.keys():  # httpcore's pool
        parts.update(_connections=[], _requests=[])
        pools.push_async_callback(twin.aclose)
    elif type(twin).__name__ == "AiohttpTransport":  # its pool is a session, which it opens when it has none
        twin.client = twin.client if callable(twin.client) else None
        pools.push_async_callback(twin.aclose)
    return twin
