"""Camer for LangChain: middleware for `create_agent`, a retriever and tools."""

from typing import TYPE_CHECKING

from camer_integrations.errors import needs_extra

with needs_extra("langchain"):
    from camer_integrations.langchain.retriever import CamerRetriever
    from camer_integrations.langchain.tools import memory_tools

if TYPE_CHECKING:
    from camer_integrations.langchain.middleware import CamerMiddleware

__all__ = ["CamerMiddleware", "CamerRetriever", "memory_tools"]


def __getattr__(name: str) -> type["CamerMiddleware"]:
    """The middleware is imported on demand, because the other two need only langchain-core."""
    if name != "CamerMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("langchain"):
        from camer_integrations.langchain.middleware import CamerMiddleware
    return CamerMiddleware
