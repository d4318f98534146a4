"""`CamerRetriever`: one user's memories as nodes."""

from collections.abc import Mapping
from typing import Any

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.callbacks import CallbackManager
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from camer_integrations import Camer, Hit
from camer_integrations.llama_index.options import Count, OnError, Options, handling

_FOR_THE_LLM = ("said_at", "speaker", "context", "time_note")
_NO_NODES = "no memories were retrieved"


class _Search(Options):
    similarity_top_k: Count
    where: Mapping[str, Any] | None

    def arguments(self) -> dict[str, Any]:
        return {"user_id": self.user_id, "k": self.similarity_top_k, "where": self.where}


class CamerRetriever(BaseRetriever):
    """Searches without changing any weight, since a query engine may retrieve several times for one question."""

    def __init__(
        self,
        *,
        camer: Camer,
        user_id: str,
        similarity_top_k: int = 5,
        where: Mapping[str, Any] | None = None,
        on_error: OnError = "raise",
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager=callback_manager)
        self._search = _Search(
            camer=camer, user_id=user_id, similarity_top_k=similarity_top_k, where=where, on_error=on_error
        )

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        search, hits = self._search, []
        with handling(search.on_error, _NO_NODES):
            hits = search.camer.search(query_bundle.query_str, **search.arguments()).hits
        return [_node(hit) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        search, hits = self._search, []
        with handling(search.on_error, _NO_NODES):
            hits = (await search.camer.asearch(query_bundle.query_str, **search.arguments())).hits
        return [_node(hit) for hit in hits]


def _node(hit: Hit) -> NodeWithScore:
    """Nothing in the metadata depends on the query or the round: fusion knows a node by its text and metadata."""
    memory = hit.memory
    metadata = {
        "said_at": memory.said_at.isoformat(timespec="seconds"),
        "speaker": memory.speaker,
        "context": memory.context,
        "time_note": memory.time_note,
        "kind": memory.kind,
        "pinned": memory.pinned,
        "session_id": memory.session_id,
        "source_ids": list(memory.source_ids),
        "metadata": memory.metadata,
    }
    node = TextNode(
        id_=memory.id,
        text=memory.text,
        metadata=metadata,
        excluded_llm_metadata_keys=[key for key, value in metadata.items() if not value or key not in _FOR_THE_LLM],
        excluded_embed_metadata_keys=[key for key, value in metadata.items() if not value or key != "context"],
    )
    return NodeWithScore(node=node, score=hit.score)
