"""Camer for LlamaIndex: a memory for agents and chat engines, and a retriever."""

from camer_integrations.errors import needs_extra

with needs_extra("llama-index"):
    from camer_integrations.llama_index.memory import CamerMemory
    from camer_integrations.llama_index.retriever import CamerRetriever

__all__ = ["CamerMemory", "CamerRetriever"]
