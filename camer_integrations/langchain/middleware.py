"""`CamerMiddleware`: recall before the model, inject into its prompt, remember after the run."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware.types import AgentMiddleware, AgentState, ModelRequest, ModelResponse, PrivateStateAttr
from langchain_core.messages import AnyMessage
from langgraph.config import get_config
from langgraph.runtime import Runtime

from camer_integrations import Camer, InputError, Recalled
from camer_integrations.adapting.options import Observer, OnError, Scope, Shared, Tags, check_options, tolerating
from camer_integrations.adapting.results import ids_of, observe
from camer_integrations.background import in_thread
from camer_integrations.langchain import messages
from camer_integrations.langchain.notes import Notes, PendingTurn, notes_in, update
from camer_integrations.langchain.options import checked_user, in_trace, scope_of_run, user_of_run

Update = dict[str, Any] | None

_RESENT_DEPTH = 100


class CamerState(AgentState[Any]):
    camer: NotRequired[Annotated[dict[str, Notes], PrivateStateAttr]]


class CamerMiddleware(AgentMiddleware[CamerState, Any, Any]):
    """Long-term memory for `create_agent`. One instance serves any number of users and runs.

    docs/langchain.md describes the options.
    """

    state_schema = CamerState

    def __init__(
        self,
        camer: Camer,
        user_id: str | None = None,
        *,
        k: int | None = None,
        max_tokens: int | None = None,
        keep_turns: int | None = None,
        background: bool = False,
        on_error: OnError = "raise",
        observer: Observer | None = None,
        clock: Callable[[], datetime] | None = None,
        shared: Shared = (),
        where: Tags = None,
        metadata: Tags = None,
    ) -> None:
        check_options(camer, on_error, k=k, max_tokens=max_tokens, keep_turns=keep_turns)
        check_options(camer, on_error, background=background, observer=observer, clock=clock)
        self._camer, self._user_id = camer, None if user_id is None else checked_user(user_id)
        self._k, self._max_tokens, self._keep_turns = k, max_tokens, keep_turns
        self._background, self._on_error = background, on_error
        self._observer, self._scope = observer, Scope(shared, where, metadata).checked()
        self._clock = clock or partial(datetime.now, UTC)

    def before_model(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        """Recall once for what the user just said, however many steps the tool loop takes."""
        notes, newest = notes_in(state, self.name), messages.newest_from_user(state["messages"])
        new = [message for message in newest if messages.fingerprint(message) not in notes["served"]]
        if not new:
            return None
        user_id = user_of_run(self._user_id, runtime.context, get_config())
        scope = scope_of_run(self._scope, runtime.context, get_config())
        turn = PendingTurn(
            user_id=user_id,
            session_id=_thread_of(runtime),
            at=self._clock().isoformat(),
            messages=[messages.for_camer(message) for message in new],
            context=messages.said_before(new[0], state["messages"]),
            answered=False,
            metadata=scope.metadata,
        )
        not_edited = [earlier for earlier in notes["pending"] if not _ids(earlier) <= _ids(turn)]
        notes = Notes(
            served=[messages.fingerprint(message) for message in newest],
            user_id=turn["user_id"],
            memory_ids=self._recall(turn, scope, messages.trimmed(state["messages"], self._keep_turns)),
            pending=[*not_edited, turn],
            scope=list(scope),
            at=turn["at"],
        )
        return update(state, self.name, notes)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._with_memory(request))

    def after_model(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        """Note that the turn got past every guard."""
        notes = notes_in(state, self.name)
        if all(turn["answered"] for turn in notes["pending"]):
            return None
        return update(state, self.name, {**notes, "pending": [{**t, "answered": True} for t in notes["pending"]]})

    def after_agent(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        """Admit this turn, after any that an earlier run left behind."""
        newest = messages.newest_from_user(state["messages"])
        pending = _due(notes_in(state, self.name)["pending"], state["messages"], self._camer.settings.archive)
        while pending and self._remember(pending[0]):
            pending.pop(0)
        served = [messages.fingerprint(message) for message in newest]  # refused ones too, or the next run takes them
        return update(state, self.name, Notes(served=served, user_id=None, memory_ids=[], pending=pending))

    async def abefore_model(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        return await in_thread(self.before_model, state, runtime)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await in_thread(self._with_memory, request))

    async def aafter_model(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        return self.after_model(state, runtime)

    async def aafter_agent(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        return await in_thread(self.after_agent, state, runtime)

    def _recall(self, turn: PendingTurn, scope: Scope, shown: Sequence[AnyMessage]) -> list[str]:
        query, user_id, found = "\n".join(message["content"] for message in turn["messages"]), turn["user_id"], None
        asked = {
            "user_id": user_id,
            "at": datetime.fromisoformat(turn["at"]),
            "context": turn["context"],
            **scope.reading,
        }
        sources = [message.id for message in shown if message.id]
        with tolerating(self._on_error, "recall"):
            if turn["session_id"] is None and turn["context"]:
                # With no thread the client resends the history, under new ids: only the words can match.
                sources += _sources_quoted(self._camer.search(query, k=_RESENT_DEPTH, **asked), shown)
            asked |= {"k": self._k, "max_tokens": self._max_tokens, "exclude_sources": sources}
            found = in_trace("camer_recall", user_id, partial(self._camer.recall, query, **asked))
        if found is None:
            return []
        observe(self._observer, user_id, found)
        return ids_of(found)

    def _with_memory(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        notes, block = notes_in(request.state, self.name), ""
        if notes["user_id"] and notes["memory_ids"]:
            with tolerating(self._on_error, "reading the recalled memories"):
                block = self._camer.render(
                    notes["memory_ids"],
                    user_id=notes["user_id"],
                    max_tokens=self._max_tokens,
                    shared=Scope(*notes.get("scope", ())).shared,
                    at=datetime.fromisoformat(notes["at"]) if "at" in notes else None,
                )
        shown = messages.trimmed(request.messages, self._keep_turns)
        return request.override(messages=messages.with_block(shown, block))

    def _remember(self, turn: PendingTurn) -> bool:
        """False if it failed and is worth trying again at the end of the next run."""
        verb: Callable[..., Any] = self._camer.remember_later if self._background else self._camer.remember
        user_id, at, result, is_done = turn["user_id"], datetime.fromisoformat(turn["at"]), None, False
        given = {"context": turn["context"], "session_id": turn["session_id"], "metadata": turn.get("metadata")}
        with tolerating(self._on_error, "remember"):
            try:
                result = in_trace(
                    "camer_remember", user_id, partial(verb, turn["messages"], user_id=user_id, at=at, **given)
                )
                is_done = True
            except InputError:  # it would fail for ever, and hold up the turns behind it
                is_done = True
                raise
        if result is not None:
            observe(self._observer, user_id, result)
        return is_done


def _thread_of(runtime: Runtime[Any]) -> str | None:
    thread_id = runtime.execution_info.thread_id if runtime.execution_info else None
    return None if thread_id is None else str(thread_id)


def _ids(turn: PendingTurn) -> set[str | None]:
    return {message["id"] for message in turn["messages"]}


def _due(pending: list[PendingTurn], history: Sequence[AnyMessage], with_tools: bool) -> list[PendingTurn]:
    """The turns to admit at the end of a run, in the words that the model saw."""
    newest = messages.newest_from_user(history)
    ends_run = bool(pending) and (not newest or newest[-1].id in _ids(pending[-1]))
    if ends_run and not pending[-1]["answered"]:  # a guard later in the list refused it
        pending, ends_run = pending[:-1], False
    wanted = set().union(*map(_ids, pending))
    current = {message.id: messages.for_camer(message) for message in history if message.id in wanted}
    due: list[PendingTurn] = [{**t, "messages": [current.get(m["id"], m) for m in t["messages"]]} for t in pending]
    if ends_run:
        due[-1]["messages"] += messages.replies(history, with_tools=with_tools)
    return due


def _sources_quoted(found: Recalled, shown: Sequence[AnyMessage]) -> list[str]:
    """The sources of the memories whose words the prompt holds. A short answer's words alone prove nothing."""
    said = [(message.name, messages.text_of(message)) for message in shown if messages.is_from_user(message)]
    return [
        source
        for memory in [*found.standing, *(hit.memory for hit in found.hits)]
        if not memory.context and any(name == memory.speaker and memory.text in text for name, text in said)
        for source in memory.source_ids
    ]
