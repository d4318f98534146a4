"""`CamerRetriever`: one user's memories as nodes."""

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.callbacks import CallbackManager
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from camer_integrations import Camer, Hit
from camer_integrations.adapter_core.options import OnError, Shared, Tags
from camer_integrations.adapter_core.results import details_of, mark_if_outdated
from camer_integrations.engine.async_calls import in_thread
from camer_integrations.llama_index.options import Count, Options

_FOR_THE_LLM = ("said_at", "speaker", "context", "time_note")  # the metadata that the LLM is shown, when it is set


class _SearchOptions(Options):
    similarity_top_k: Count | None


class CamerRetriever(BaseRetriever):
    """Searches memories without reinforcing them, since a query engine may retrieve several times for one question."""

    def __init__(
        self,
        *,
        camer: Camer,
        user_id: str,
        similarity_top_k: int | None = 5,
        where: Tags = None,
        shared: Shared = (),
        on_error: OnError = "raise",
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager=callback_manager)
        self._search = _SearchOptions(
            camer=camer,
            user_id=user_id,
            similarity_top_k=similarity_top_k,
            where=where,
            shared=shared,
            on_error=on_error,
        )

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        search, hits = self._search, []
        with search._tolerating("search"):
            given = {"user_id": search.user_id, "k": search.similarity_top_k, **search._scope().resolved().read_options}
            hits = search.camer.search(query_bundle.query_str, **given).hits
        return [_node(hit, search.user_id) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await in_thread(self._retrieve, query_bundle)


def _node(hit: Hit, user_id: str) -> NodeWithScore:
    """Convert a hit to a node.

    The metadata leaves out the score and the weight, which vary between searches, because `QueryFusionRetriever`
    recognises duplicate nodes by their text and metadata.
    """
    memory = hit.memory
    metadata = {"said_at": memory.said_at.isoformat(timespec="seconds"), "context": memory.context} | details_of(hit)
    shown = (*_FOR_THE_LLM, *(["user_id"] if hit.user_id != user_id else []), *(["role"] if memory.archived else []))
    node = TextNode(
        id_=memory.id,
        text=mark_if_outdated(memory, memory.text),
        metadata=metadata,
        excluded_llm_metadata_keys=[key for key, value in metadata.items() if not value or key not in shown],
        excluded_embed_metadata_keys=[key for key, value in metadata.items() if not value or key != "context"],
    )
    return NodeWithScore(node=node, score=hit.score)
