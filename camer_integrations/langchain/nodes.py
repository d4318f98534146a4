"""`memory_nodes`: recall and admission as two nodes of a `StateGraph` that you build yourself."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, NamedTuple, NotRequired

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.channels import UntrackedValue
from langgraph.graph import MessagesState
from langgraph.runtime import get_runtime

from camer_integrations import Camer
from camer_integrations.adapting.options import Observer, OnError, Scope, Shared, Tags, check_options, tolerating
from camer_integrations.adapting.results import observe
from camer_integrations.background import in_thread
from camer_integrations.langchain import messages
from camer_integrations.langchain.options import checked_user, in_trace, scope_of_run, user_of_run

State = Mapping[str, Any]
Node = Runnable[State, dict[str, Any]]


class MemoryState(MessagesState):
    memories: NotRequired[Annotated[str, UntrackedValue]]
    """The prompt block. No checkpoint keeps it, so a forgotten memory does not live on there."""


class MemoryNodes(NamedTuple):
    recall: Node
    remember: Node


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
) -> MemoryNodes:
    """Put `recall` before your model, to fill `MemoryState.memories`, and `remember` after its final reply.

    The options are the middleware's.
    """
    check_options(camer, on_error, k=k, max_tokens=max_tokens, background=background, observer=observer, clock=clock)
    fixed, options = None if user_id is None else checked_user(user_id), Scope(shared, where, metadata).checked()

    def turn(state: State, config: RunnableConfig) -> tuple[list[dict[str, Any]], Scope, dict[str, Any]]:
        context, newest = get_runtime().context, messages.newest_from_user(state["messages"])
        given = {
            "user_id": user_of_run(fixed, context, config),
            "context": messages.said_before(newest[0], state["messages"]) if newest else [],
            "at": clock() if clock else datetime.now(UTC),
        }
        return list(map(messages.for_camer, newest)), scope_of_run(options, context, config), given

    def run(name: str, verb: Callable[..., Any], said: object, **given: Any) -> Any:
        result = None
        with tolerating(on_error, name):
            result = in_trace(f"camer_{name}", given["user_id"], partial(verb, said, **given))
        if result is not None:
            observe(observer, given["user_id"], result)
        return result

    def recall(state: State, config: RunnableConfig) -> dict[str, Any]:
        said, scope, given = turn(state, config)
        given |= {"k": k, "max_tokens": max_tokens, "exclude_sources": [m.id for m in state["messages"] if m.id]}
        found = run("recall", camer.recall, "\n".join(m["content"] for m in said), **given, **scope.reading)
        return {"memories": found.text if found else ""}

    def remember(state: State, config: RunnableConfig) -> dict[str, Any]:
        said, scope, given = turn(state, config)
        said += messages.replies(state["messages"], with_tools=camer.settings.archive)
        thread = config.get("configurable", {}).get("thread_id")
        given |= {"session_id": None if thread is None else str(thread), "metadata": scope.metadata}
        run("remember", camer.remember_later if background else camer.remember, said, **given)
        return {}

    return MemoryNodes(_node(recall), _node(remember))


def _node(step: Callable[[State, RunnableConfig], dict[str, Any]]) -> Node:
    async def off_the_loop(state: State, config: RunnableConfig) -> dict[str, Any]:
        return await in_thread(step, state, config)

    return RunnableLambda(step, off_the_loop, name=step.__name__)
