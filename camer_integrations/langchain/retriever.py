"""`CamerRetriever`: a user's memories as LangChain documents."""

from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig, ensure_config
from pydantic import ConfigDict, SkipValidation

from camer_integrations import Camer, Hit, InputError
from camer_integrations.adapter_core.options import OnError, Scope, Shared, Tags, check_options, tolerating
from camer_integrations.adapter_core.results import details_of, mark_if_outdated
from camer_integrations.engine.async_calls import in_thread
from camer_integrations.langchain.options import checked_user, named_user, scope_of_run, user_of_run


class CamerRetriever(BaseRetriever):
    """Searches a user's memories without reinforcing them, since a chain may retrieve several times in one turn.

    With no `user_id`, it finds the user as the middleware does.
    """

    model_config = ConfigDict(extra="forbid")

    camer: Camer
    user_id: str | None = None
    k: int | None = 5
    where: SkipValidation[Tags] = None
    shared: SkipValidation[Shared] = ()
    on_error: OnError = "raise"

    def __init__(self, **fields: Any) -> None:
        # Validate before pydantic does, since it would wrap Camer's errors in its own.
        check_options(fields.get("camer"), fields.get("on_error", "raise"), k=fields.get("k"))
        Scope(fields.get("shared"), fields.get("where")).checked()
        if fields.get("user_id") is not None:
            checked_user(fields["user_id"])
        super().__init__(**fields)

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:
        return super().invoke(input, config, **kwargs | self._run_kwargs(config))

    async def ainvoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:
        return await super().ainvoke(input, config, **kwargs | self._run_kwargs(config))

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        return self._search(query, **given)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        return await in_thread(self._search, query, **given)

    def _run_kwargs(self, config: RunnableConfig | None) -> dict[str, Any]:
        """The run's user and scope, as a `_run` keyword argument that LangChain passes through to `_search`."""
        config = ensure_config(config)
        # Read LangGraph's runtime from the config, since LangGraph may not be installed to import from.
        runtime = config.get("configurable", {}).get("__pregel_runtime")
        context = getattr(runtime, "context", None)
        if self.user_id is not None and named_user(context, config) not in (None, self.user_id):
            raise InputError("This retriever is for another user than the run names. Leave out its user_id.")
        scope = scope_of_run(Scope(self.shared, self.where), context, config)
        return {"_run": {"user_id": user_of_run(self.user_id, context, config), **scope.read_options}}

    def _search(self, query: str, _run: dict[str, Any] | None = None, k: int | None = None) -> list[Document]:
        hits, run = [], _run or self._run_kwargs(None)["_run"]
        with tolerating(self.on_error, "search"):
            hits = self.camer.search(query, k=self.k if k is None else k, **run).hits
        return [_document(hit) for hit in hits]


def _document(hit: Hit) -> Document:
    memory = hit.memory
    ranked = {"score": hit.score, "said_at": memory.said_at.isoformat(), "weight": memory.weight}
    text = f"{memory.context} {memory.text}" if memory.context else memory.text
    return Document(id=memory.id, page_content=mark_if_outdated(memory, text), metadata=ranked | details_of(hit))
