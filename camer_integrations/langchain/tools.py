"""`memory_tools`: let the model search, save and forget. It never chooses the user."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, ToolException
from pydantic import Field, create_model

from camer_integrations import Camer
from camer_integrations.adapter_core.options import OnError, Scope, Shared, Tags, check_options
from camer_integrations.adapter_core.tools import Tool, ToolFailure, ToolUser, tools_of
from camer_integrations.engine.async_calls import in_thread
from camer_integrations.langchain import messages
from camer_integrations.langchain.notes import current_turn_notes
from camer_integrations.langchain.options import checked_user, scope_of_run, user_of_run

# LangGraph fills in any parameter named `runtime`. Its own type, ToolRuntime, is not in langchain-core.
_Runtime = Annotated[Any, InjectedToolArg]


def memory_tools(
    camer: Camer,
    user_id: str | None = None,
    *,
    k: int | None = None,
    on_error: OnError = "raise",
    shared: Shared = (),
    where: Tags = None,
    metadata: Tags = None,
    manage: bool = False,
) -> list[BaseTool]:
    """`search_memory`, `save_memory` and `forget_memory`, in that order.

    `manage` adds `read_profile`, `list_memories` and `correct_memory`. The other options are the middleware's.
    """
    check_options(camer, on_error, k=k, manage=manage)
    fixed_user_id, options = (
        None if user_id is None else checked_user(user_id),
        Scope(shared, where, metadata).checked(),
    )

    def user_of(runtime: object, config: RunnableConfig) -> ToolUser:
        context, notes = getattr(runtime, "context", None), current_turn_notes(getattr(runtime, "state", None))
        user = user_of_run(fixed_user_id, context, config, notes["user_id"] if notes else None)
        # Use the middleware's value for each part of the scope that the tools were not given. Do the same for a
        # part that is a function when there is no context to call it with, as in a resumed run.
        middleware_scope = Scope(*notes.get("scope", ())) if notes and notes["user_id"] == user else None
        parts = zip(options, middleware_scope, strict=True) if middleware_scope else ()
        scope = Scope(
            *(saved if not given or (callable(given) and context is None) else given for given, saved in parts)
        )
        return ToolUser(camer, user, scope_of_run(scope if middleware_scope else options, context, config), k, on_error)

    return [_tool(tool, user_of) for tool in tools_of(manage=manage)]


def _tool(tool: Tool, user_of: Callable[[object, RunnableConfig], ToolUser]) -> BaseTool:
    def run(config: RunnableConfig, runtime: _Runtime = None, **arguments: str) -> str:
        state = getattr(runtime, "state", None)
        context = messages.context_before(None, state.get("messages", [])) if isinstance(state, Mapping) else []
        try:
            return user_of(runtime, config).call(tool, arguments, context)
        except ToolFailure as failure:
            raise ToolException(str(failure)) from None

    async def arun(config: RunnableConfig, runtime: _Runtime = None, **arguments: str) -> str:
        return await in_thread(run, config, runtime, **arguments)

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=create_model(tool.name, __doc__=tool.description, **tool.fields(Field)),
        func=run,
        coroutine=arun,
        handle_tool_error=True,
    )
