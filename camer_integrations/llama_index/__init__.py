"""Camer for LlamaIndex: a memory for agents and chat engines, a memory block, a retriever and tools."""

from camer_integrations.errors import needs_extra

with needs_extra("llama-index"):
    from camer_integrations.llama_index.block import CamerBlock
    from camer_integrations.llama_index.memory import CamerMemory
    from camer_integrations.llama_index.retriever import CamerRetriever
    from camer_integrations.llama_index.tools import memory_tools

__all__ = ["CamerBlock", "CamerMemory", "CamerRetriever", "memory_tools"]
