"""`memory_nodes`: recall and admission as two nodes of a `StateGraph` that you build yourself."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, NamedTuple, NotRequired

from langchain_core.messages import AnyMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.channels import UntrackedValue
from langgraph.graph import MessagesState
from langgraph.runtime import get_runtime

from camer_integrations import Camer
from camer_integrations.adapter_core.blocks import Audience, Block
from camer_integrations.adapter_core.forgetting import FAILED, may_ask_to_forget, outcomes_of
from camer_integrations.adapter_core.layout import text_alone
from camer_integrations.adapter_core.options import Observer, OnError, Scope, Shared, Tags, check_options, tolerating
from camer_integrations.adapter_core.recalling import Limits
from camer_integrations.adapter_core.results import observe
from camer_integrations.engine.async_calls import in_thread
from camer_integrations.langchain import messages, prompts
from camer_integrations.langchain.options import checked_user, in_trace, is_inside_a_tool, scope_of_run, user_of_run

State = Mapping[str, Any]
Node = Runnable[State, dict[str, Any]]


class MemoryState(MessagesState):
    with_memories: NotRequired[Annotated[list[AnyMessage], UntrackedValue]]
    """The messages, each turn with its block. No checkpoint keeps it, so a forgotten memory does not live on there."""
    memories: NotRequired[Annotated[str, UntrackedValue]]
    """All that this turn needs as one text, for a prompt that you lay out yourself. No checkpoint keeps it either."""
    memory_blocks: NotRequired[dict[str, str]]
    """By a message's fingerprint, the ids that its block shows."""


class MemoryNodes(NamedTuple):
    recall: Node
    remember: Node


class _Turn(NamedTuple):
    to: Audience
    said: list[dict[str, Any]]
    context: list[dict[str, Any]]
    session_id: str | None
    admits: bool


def memory_nodes(
    camer: Camer,
    user_id: str | None = None,
    *,
    k: int | None = None,
    max_tokens: int | None = None,
    background: bool = False,
    on_error: OnError = "raise",
    observer: Observer | None = None,
    clock: Callable[[], datetime] | None = None,
    shared: Shared = (),
    where: Tags = None,
    metadata: Tags = None,
    profile: bool = True,
    remember: bool = True,
) -> MemoryNodes:
    """Put `recall` before your model, to fill `MemoryState.with_memories`, and `remember` after its final reply.

    The options are the middleware's.
    """
    check_options(camer, on_error, k=k, max_tokens=max_tokens, background=background, observer=observer, clock=clock)
    check_options(camer, on_error, profile=profile, remember=remember)
    fixed, options = None if user_id is None else checked_user(user_id), Scope(shared, where, metadata).checked()
    limits = Limits(k, max_tokens, profile)

    def turn_of(state: State, config: RunnableConfig) -> _Turn:
        context, newest = get_runtime().context, messages.newest_from_user(state["messages"])
        now, thread = clock() if clock else datetime.now(UTC), config.get("configurable", {}).get("thread_id")
        return _Turn(
            Audience(camer, user_of_run(fixed, context, config), scope_of_run(options, context, config), now),
            list(map(messages.for_camer, newest)),
            messages.said_before(newest[0], state["messages"]) if newest else [],
            None if thread is None else str(thread),
            remember and not is_inside_a_tool(config),
        )

    def admit(turn: _Turn, said: list[dict[str, Any]], verb: Callable[..., Any]) -> Any:
        to, result = turn.to, None
        given = {"context": turn.context, "session_id": turn.session_id, "metadata": to.scope.metadata, "at": to.now}
        with tolerating(on_error, "remember"):
            result = in_trace("camer_remember", to.user_id, partial(verb, said, user_id=to.user_id, **given))
        if result is not None:
            observe(observer, to.user_id, result)
        return result

    def new_block(turn: _Turn, shown: list[AnyMessage], earlier: dict[int, Block]) -> Block:
        block, found, outcomes = Block(turn.to.now.isoformat()), None, tuple[str, ...]()
        with tolerating(on_error, "recall"):
            if turn.admits and may_ask_to_forget(camer, turn.said, turn.context):
                result = admit(turn, turn.said, camer.remember)
                outcomes = outcomes_of(result) if result else (FAILED,)
            is_resent = turn.session_id is None
            block, found = prompts.recall(turn.to, turn.said, turn.context, shown, earlier, limits, is_resent=is_resent)
        if found:
            observe(observer, turn.to.user_id, found)
        return block._replace(outcomes=outcomes)

    def recall_step(state: State, config: RunnableConfig) -> dict[str, Any]:
        """One round for each message of the user's, however often a tool loop passes through here."""
        turn, shown, stored = turn_of(state, config), state["messages"], state.get("memory_blocks", {})
        keys = {place: messages.fingerprint(m) for place, m in enumerate(shown) if messages.is_from_user(m)}
        blocks = {place: Block.from_json(stored[key]) for place, key in keys.items() if key in stored}
        place, alone = prompts.place_of_block(shown), ""
        if place is not None and place in blocks:
            block = blocks[place]
        else:
            block = new_block(turn, shown, blocks)
            blocks |= {} if place is None else {place: block}
        prompt, sealed = prompts.with_blocks(shown, blocks, turn.to, on_error)
        blocks |= {place: sealed} if sealed and place is not None else {}
        with tolerating(on_error, "reading the recalled memories"):
            alone = text_alone(block, turn.to)
        kept = {key: blocks[place].to_json() for place, key in keys.items() if place in blocks}
        return {"with_memories": prompt, "memories": alone, "memory_blocks": kept}

    def remember_step(state: State, config: RunnableConfig) -> dict[str, Any]:
        if (turn := turn_of(state, config)).admits:
            replies = messages.replies(state["messages"], with_tools=camer.settings.archive)
            admit(turn, turn.said + replies, camer.remember_later if background else camer.remember)
        return {}

    return MemoryNodes(_node("recall", recall_step), _node("remember", remember_step))


def _node(name: str, step: Callable[[State, RunnableConfig], dict[str, Any]]) -> Node:
    async def off_the_loop(state: State, config: RunnableConfig) -> dict[str, Any]:
        return await in_thread(step, state, config)

    return RunnableLambda(step, off_the_loop, name=name)
