"""`CamerRetriever`: one user's memories as LangChain documents."""

from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor
from pydantic import ConfigDict

from camer_integrations import Camer, Hit
from camer_integrations.langchain.options import THREADS, OnError, check_options, checked_user, tolerating


class CamerRetriever(BaseRetriever):
    """Searches and changes no weight, since a chain may retrieve several times in one turn."""

    model_config = ConfigDict(extra="forbid")

    camer: Camer
    user_id: str
    k: int = 5
    where: dict[str, Any] | None = None
    on_error: OnError = "raise"

    def __init__(self, **fields: Any) -> None:
        # Ahead of pydantic, which would wrap Camer's errors in its own.
        check_options(fields.get("camer"), fields.get("on_error", "raise"), k=fields.get("k", 0))
        checked_user(fields.get("user_id", ""))
        super().__init__(**fields)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        return self._search(query, k)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        return await run_in_executor(THREADS, self._search, query, k)

    def _search(self, query: str, k: int | None) -> list[Document]:
        hits = []
        with tolerating(self.on_error, "search"):
            hits = self.camer.search(query, user_id=self.user_id, k=self.k if k is None else k, where=self.where).hits
        return [_document(hit) for hit in hits]


def _document(hit: Hit) -> Document:
    memory = hit.memory
    return Document(
        id=memory.id,
        page_content=f"{memory.context} {memory.text}" if memory.context else memory.text,
        metadata={
            "score": hit.score,
            "said_at": memory.said_at.isoformat(),
            "time_note": memory.time_note,
            "speaker": memory.speaker,
            "kind": memory.kind,
            "weight": memory.weight,
            "pinned": memory.pinned,
            "session_id": memory.session_id,
            "source_ids": list(memory.source_ids),
            "metadata": memory.metadata,
        },
    )
