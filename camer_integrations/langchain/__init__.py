"""Camer for LangChain and LangGraph: middleware for `create_agent`, graph nodes, a store, a retriever and tools."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from camer_integrations.errors import needs_extra

with needs_extra("langchain"):
    from camer_integrations.langchain.retriever import CamerRetriever
    from camer_integrations.langchain.tools import memory_tools

if TYPE_CHECKING:
    from camer_integrations.langchain.middleware import CamerMiddleware
    from camer_integrations.langchain.nodes import MemoryState, memory_nodes
    from camer_integrations.langchain.store import CamerStore

__all__ = ["CamerMiddleware", "CamerRetriever", "CamerStore", "MemoryState", "memory_nodes", "memory_tools"]

_MODULE_OF = {"CamerMiddleware": "middleware", "CamerStore": "store", "MemoryState": "nodes", "memory_nodes": "nodes"}


def __getattr__(name: str) -> Any:
    """Import the middleware, nodes and store on demand, since the retriever and tools need only langchain-core."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("langchain"):
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
