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
from camer_integrations.adapter_core.layout import full_block_text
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
    """The messages with each turn's memories added. It is not checkpointed, so no forgotten memory survives in it."""
    memories: NotRequired[Annotated[str, UntrackedValue]]
    """This turn's memories as one text, for a prompt that you lay out yourself. It is not checkpointed either."""
    memory_blocks: NotRequired[dict[str, str]]
    """Each user message's block as JSON, keyed by the message's fingerprint. It has memory ids, but no memory text."""


class MemoryNodes(NamedTuple):
    recall: Node
    remember: Node


class _Turn(NamedTuple):
    """What both nodes need to know about the current turn. `said` is the user's newest messages."""

    audience: Audience
    said: list[dict[str, Any]]
    context: list[dict[str, Any]]
    session_id: str | None
    should_admit: bool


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
    fixed_user_id, options = (
        None if user_id is None else checked_user(user_id),
        Scope(shared, where, metadata).checked(),
    )
    limits = Limits(k, max_tokens, profile)

    def turn_of(state: State, config: RunnableConfig) -> _Turn:
        context, newest = get_runtime().context, messages.newest_from_user(state["messages"])
        now, thread = clock() if clock else datetime.now(UTC), config.get("configurable", {}).get("thread_id")
        return _Turn(
            Audience(camer, user_of_run(fixed_user_id, context, config), scope_of_run(options, context, config), now),
            list(map(messages.for_camer, newest)),
            messages.context_before(newest[0], state["messages"]) if newest else [],
            None if thread is None else str(thread),
            remember and not is_inside_a_tool(config),
        )

    def admit(turn: _Turn, said: list[dict[str, Any]], remember_call: Callable[..., Any]) -> Any:
        audience, result = turn.audience, None
        given = {
            "context": turn.context,
            "session_id": turn.session_id,
            "metadata": audience.scope.metadata,
            "at": audience.now,
        }
        with tolerating(on_error, "remember"):
            result = in_trace(
                "camer_remember", audience.user_id, partial(remember_call, said, user_id=audience.user_id, **given)
            )
        if result is not None:
            observe(observer, audience.user_id, result)
        return result

    def new_block(turn: _Turn, shown: list[AnyMessage], earlier: dict[int, Block]) -> Block:
        """Obey any request to forget, and then recall."""
        block, found, outcomes = Block(turn.audience.now.isoformat()), None, tuple[str, ...]()
        with tolerating(on_error, "recall"):
            if turn.should_admit and may_ask_to_forget(camer, turn.said, turn.context):
                result = admit(turn, turn.said, camer.remember)
                outcomes = outcomes_of(result) if result else (FAILED,)
            is_resent = turn.session_id is None
            block, found = prompts.recall(
                turn.audience, turn.said, turn.context, shown, earlier, limits, is_resent=is_resent
            )
        if found:
            observe(observer, turn.audience.user_id, found)
        return block._replace(outcomes=outcomes)

    def recall_step(state: State, config: RunnableConfig) -> dict[str, Any]:
        """Recall once for each user message, however often a tool loop passes through this node."""
        turn, shown, stored = turn_of(state, config), state["messages"], state.get("memory_blocks", {})
        keys = {position: messages.fingerprint(m) for position, m in enumerate(shown) if messages.is_from_user(m)}
        blocks = {position: Block.from_json(stored[key]) for position, key in keys.items() if key in stored}
        position, block_text = prompts.block_position(shown), ""
        if position is not None and position in blocks:
            block = blocks[position]
        else:
            block = new_block(turn, shown, blocks)
            blocks |= {} if position is None else {position: block}
        prompt, newest_block = prompts.with_blocks(shown, blocks, turn.audience, on_error)
        blocks |= {position: newest_block} if newest_block and position is not None else {}
        with tolerating(on_error, "reading the recalled memories"):
            block_text = full_block_text(block, turn.audience)
        kept = {key: blocks[position].to_json() for position, key in keys.items() if position in blocks}
        return {"with_memories": prompt, "memories": block_text, "memory_blocks": kept}

    def remember_step(state: State, config: RunnableConfig) -> dict[str, Any]:
        if (turn := turn_of(state, config)).should_admit:
            replies = messages.replies(state["messages"], with_tools=camer.settings.archive)
            admit(turn, turn.said + replies, camer.remember_later if background else camer.remember)
        return {}

    return MemoryNodes(_node("recall", recall_step), _node("remember", remember_step))


def _node(name: str, step: Callable[[State, RunnableConfig], dict[str, Any]]) -> Node:
    async def async_step(state: State, config: RunnableConfig) -> dict[str, Any]:
        return await in_thread(step, state, config)

    return RunnableLambda(step, async_step, name=name)
