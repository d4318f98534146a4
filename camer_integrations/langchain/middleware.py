"""`CamerMiddleware`: recall before the model, inject into its prompt, remember after the run."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware.types import AgentMiddleware, AgentState, ModelRequest, ModelResponse, PrivateStateAttr
from langchain_core.messages import AnyMessage
from langgraph.config import get_config
from langgraph.runtime import Runtime

from camer_integrations import Camer, InputError, Remembered
from camer_integrations.adapter_core.blocks import Audience, Block
from camer_integrations.adapter_core.forgetting import FAILED, may_ask_to_forget, outcomes_of
from camer_integrations.adapter_core.options import Observer, OnError, Scope, Shared, Tags, check_options, tolerating
from camer_integrations.adapter_core.recalling import Limits
from camer_integrations.adapter_core.results import observe
from camer_integrations.engine.async_calls import in_thread
from camer_integrations.langchain import messages, prompts
from camer_integrations.langchain.notes import Notes, PendingTurn, notes_in, state_update
from camer_integrations.langchain.options import (
    checked_user,
    in_trace,
    is_inside_a_tool,
    named_user,
    scope_of_run,
    user_of_run,
)

Update = dict[str, Any] | None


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
        profile: bool = True,
        remember: bool = True,
    ) -> None:
        check_options(camer, on_error, k=k, max_tokens=max_tokens, keep_turns=keep_turns, profile=profile)
        check_options(camer, on_error, background=background, observer=observer, clock=clock, remember=remember)
        self._camer, self._user_id = camer, None if user_id is None else checked_user(user_id)
        self._limits, self._keep_turns, self._remembers = Limits(k, max_tokens, profile), keep_turns, remember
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
            context=messages.context_before(new[0], state["messages"]),
            answered=False,
            metadata=scope.metadata,
        )
        # If the user edited a pending turn, the new turn has its message ids and replaces it.
        not_edited = [earlier for earlier in notes["pending"] if not _message_ids(earlier) <= _message_ids(turn)]
        notes = Notes(
            served=[messages.fingerprint(message) for message in newest],
            user_id=user_id,
            pending=[*not_edited, turn] if self._should_admit() else notes["pending"],
            scope=list(scope),
            block=self._recall(turn, scope, state["messages"]).to_json(),
        )
        return state_update(state, self.name, notes)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        request, note = self._with_memory(request)
        return self._with_note(handler(request), note)

    def after_model(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        """Mark the pending turns as answered: the model was called, so no guard middleware refused them."""
        notes = notes_in(state, self.name)
        if all(turn["answered"] for turn in notes["pending"]):
            return None
        return state_update(state, self.name, {**notes, "pending": [{**t, "answered": True} for t in notes["pending"]]})

    def after_agent(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        """Admit any turns that an earlier run left pending, and then this run's turn."""
        newest = messages.newest_from_user(state["messages"])
        pending = _turns_to_admit(
            notes_in(state, self.name)["pending"], state["messages"], self._camer.settings.archive
        )
        while pending and self._should_admit() and self._remember(pending[0]):
            pending.pop(0)
        # Include messages that a guard refused, or the next run would take them as new and admit them.
        served = [messages.fingerprint(message) for message in newest]
        return state_update(state, self.name, Notes(served=served, user_id=None, pending=pending))

    async def abefore_model(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        return await in_thread(self.before_model, state, runtime)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        request, note = await in_thread(self._with_memory, request)
        return self._with_note(await handler(request), note)

    async def aafter_model(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        return self.after_model(state, runtime)

    async def aafter_agent(self, state: CamerState, runtime: Runtime[Any]) -> Update:
        return await in_thread(self.after_agent, state, runtime)

    def _should_admit(self) -> bool:
        return self._remembers and not is_inside_a_tool(get_config())

    def _recall(self, turn: PendingTurn, scope: Scope, history: Sequence[AnyMessage]) -> Block:
        """Make the turn's block. It is empty if recall fails under `on_error="ignore"`."""
        audience, found = Audience(self._camer, turn["user_id"], scope, datetime.fromisoformat(turn["at"])), None
        block, shown = Block(turn["at"]), messages.trimmed(history, self._keep_turns)
        with tolerating(self._on_error, "recall"):
            earlier = {
                position: Block.from_json(note["block"]) for position, note in self._carried_notes(shown).items()
            }
            said, is_resent = turn["messages"], turn["session_id"] is None
            block, found = prompts.recall(
                audience, said, turn["context"], shown, earlier, self._limits, is_resent=is_resent
            )
        if found:
            observe(self._observer, turn["user_id"], found)
        return block

    def _with_memory(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], prompts.Note | None]:
        """Return the request with the blocks in its messages, and the note to attach to the reply.

        The note is None if there is no block, or if an earlier reply already carries the same note.
        """
        notes, shown = notes_in(request.state, self.name), messages.trimmed(request.messages, self._keep_turns)
        carried, position = self._carried_notes(shown), prompts.block_position(shown)
        fingerprint, blocks = "".join(notes["served"][-1:]), dict[int, Block]()
        with tolerating(self._on_error, "reading the earlier blocks"):
            blocks = {position: Block.from_json(note["block"]) for position, note in carried.items()}
        if (
            position is not None
            and "block" in notes
            and (position not in blocks or carried[position]["turn"] != fingerprint)
        ):
            outcomes = self._obey_forget_requests(notes["pending"], request.state["messages"])
            blocks[position] = Block.from_json(notes["block"])._replace(outcomes=outcomes)
        prompt, newest_block = prompts.with_blocks(
            shown, blocks, self._audience(notes, request.runtime), self._on_error
        )
        note = prompts.Note(turn=fingerprint, block=newest_block.to_json()) if newest_block else None
        return request.override(messages=prompt), None if note in carried.values() else note

    def _carried_notes(self, shown: Sequence[AnyMessage]) -> dict[int, prompts.Note]:
        return prompts.carried_notes(shown, self.name)

    def _with_note(self, response: ModelResponse[Any], note: prompts.Note | None) -> ModelResponse[Any]:
        return replace(response, result=prompts.attach_note(response.result, self.name, note)) if note else response

    def _audience(self, notes: Notes, runtime: Runtime[Any]) -> Audience | None:
        """The user and scope whose memories this model call may show, or None if no user is known."""
        if notes["user_id"]:
            return Audience(self._camer, notes["user_id"], Scope(*notes.get("scope", ())), self._clock())
        # This run did not start with a new user message, so it is not an error if it names no user.
        if user_id := self._user_id or named_user(runtime.context, get_config()):
            scope = scope_of_run(self._scope, runtime.context, get_config())
            return Audience(self._camer, checked_user(user_id), scope, self._clock())
        return None

    def _obey_forget_requests(self, pending: list[PendingTurn], history: Sequence[AnyMessage]) -> tuple[str, ...]:
        """Admit the turn at once if it may ask to forget, and return the outcome codes.

        This cannot run in `before_model`, since later middleware may still refuse or redact the message.
        """
        outcomes: tuple[str, ...] = ()
        turns = _with_current_text(pending, history) if self._should_admit() else []
        with tolerating(self._on_error, "looking for a request to forget"):
            if turns and may_ask_to_forget(self._camer, turns[-1]["messages"], turns[-1]["context"]):
                outcomes = (FAILED,)  # stays if admission raises and the error is ignored
                for earlier in turns[:-1]:  # the request may be about one of these turns
                    self._remember(earlier)
                result: Remembered = self._admit(turns[-1], self._camer.remember)
                outcomes = outcomes_of(result)
                observe(self._observer, turns[-1]["user_id"], result)
        return outcomes

    def _remember(self, turn: PendingTurn) -> bool:
        """Admit a pending turn. Return False if that failed and is worth trying again at the end of the next run."""
        result, is_done = None, False
        with tolerating(self._on_error, "remember"):
            try:
                result = self._admit(turn, self._camer.remember_later if self._background else self._camer.remember)
                is_done = True
            except InputError:  # a retry would fail in the same way, and block the turns after this one
                is_done = True
                raise
        if result is not None:
            observe(self._observer, turn["user_id"], result)
        return is_done

    def _admit(self, turn: PendingTurn, remember_call: Callable[..., Any]) -> Any:
        user_id, at = turn["user_id"], datetime.fromisoformat(turn["at"])
        given = {"context": turn["context"], "session_id": turn["session_id"], "metadata": turn.get("metadata")}
        return in_trace(
            "camer_remember", user_id, partial(remember_call, turn["messages"], user_id=user_id, at=at, **given)
        )


def _thread_of(runtime: Runtime[Any]) -> str | None:
    thread_id = runtime.execution_info.thread_id if runtime.execution_info else None
    return None if thread_id is None else str(thread_id)


def _message_ids(turn: PendingTurn) -> set[str | None]:
    return {message["id"] for message in turn["messages"]}


def _turns_to_admit(pending: list[PendingTurn], history: Sequence[AnyMessage], with_tools: bool) -> list[PendingTurn]:
    """The turns to admit at the end of a run. The run's own turn gets its reply, or is dropped if it was refused."""
    newest = messages.newest_from_user(history)
    last_is_this_run = bool(pending) and (not newest or newest[-1].id in _message_ids(pending[-1]))
    if last_is_this_run and not pending[-1]["answered"]:  # a guard later in the middleware list refused it
        pending, last_is_this_run = pending[:-1], False
    due = _with_current_text(pending, history)
    if last_is_this_run:
        due[-1]["messages"] += messages.replies(history, with_tools=with_tools)
    return due


def _with_current_text(pending: list[PendingTurn], history: Sequence[AnyMessage]) -> list[PendingTurn]:
    """Give the turns' messages the text that the model saw, which other middleware may have redacted."""
    wanted = set().union(*map(_message_ids, pending))
    current = {message.id: messages.for_camer(message) for message in history if message.id in wanted}
    return [{**turn, "messages": [current.get(m["id"], m) for m in turn["messages"]]} for turn in pending]
