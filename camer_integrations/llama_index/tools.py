"""`memory_tools`: let the model search, save and forget. It never chooses the user."""

from typing import Any

from llama_index.core.bridge.pydantic import Field, create_model
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import FunctionTool

from camer_integrations import Camer
from camer_integrations.adapter_core.options import OnError, Scope, Shared, Tags, check_options, clip_middle
from camer_integrations.adapter_core.tools import Tool, ToolFailure, ToolUser, tools_of
from camer_integrations.common import validation
from camer_integrations.engine.async_calls import in_thread
from camer_integrations.llama_index.messages import for_camer

_CONTEXT_MESSAGES = 6  # recent messages that a search gets as context


def memory_tools(
    camer: Camer,
    user_id: str,
    *,
    k: int | None = None,
    on_error: OnError = "raise",
    shared: Shared = (),
    where: Tags = None,
    metadata: Tags = None,
    memory: BaseMemory | None = None,
    manage: bool = False,
) -> list[FunctionTool]:
    """`search_memory`, `save_memory` and `forget_memory`, in that order.

    The options are `CamerMemory`'s. Given the agent's `memory`, a vague search uses the recent chat as context.
    `manage` adds `read_profile`, `list_memories` and `correct_memory`.
    """
    check_options(camer, on_error, k=k, manage=manage)
    user_id, scope = validation.name(user_id, "user_id"), Scope(shared, where, metadata).checked()

    def function_tool(tool: Tool) -> FunctionTool:
        def run(**arguments: Any) -> str:
            said = map(for_camer, memory.get_all()[-_CONTEXT_MESSAGES:] if memory else [])
            context = [message | {"content": clip_middle(message["content"])} for message in said]
            try:
                return ToolUser(camer, user_id, scope.resolved(), k, on_error).call(tool, arguments, context)
            except ToolFailure as failure:
                return str(failure)

        async def arun(**arguments: Any) -> str:
            return await in_thread(run, **arguments)

        schema = create_model(tool.name, **tool.fields(Field))
        return FunctionTool.from_defaults(run, tool.name, tool.description, fn_schema=schema, async_fn=arun)

    return list(map(function_tool, tools_of(manage=manage)))
