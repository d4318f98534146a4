"""One user's memory as MCP tools."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from camer_integrations import Camer, CamerError
from camer_integrations.adapter_core.options import Scope
from camer_integrations.adapter_core.tools import (
    CORRECT,
    FORGET,
    LIST,
    PROFILE,
    SAVE,
    SEARCH,
    ToolFailure,
    ToolUser,
    memories_as_json,
)
from camer_integrations.common import validation

_INSTRUCTIONS = (
    "Long-term memory of this user. Call profile at the start of a conversation, recall before you answer anything "
    "that may depend on what they said earlier, and remember when they tell you something that will matter another day."
)

_MemoryId = Annotated[str, Field(description="An id that another of these tools returned.")]


def server_for(camer: Camer, user_id: str, scope: Scope) -> MCPServer[None]:
    user = ToolUser(camer, validation.name(user_id, "user"), scope.resolved())
    server = MCPServer[None](
        "camer", instructions=_INSTRUCTIONS, version=version("camer-integrations"), log_level="WARNING"
    )

    def remember(text: Annotated[str, Field(description=SAVE.parameters["text"])]) -> str:
        with _as_tool_errors():
            return user.call(SAVE, {"text": text})

    def recall(query: Annotated[str, Field(description=SEARCH.parameters["query"])]) -> str:
        """Call `recall`, not `search`: MCP has no middleware to update weights or show standing instructions."""
        with _as_tool_errors():
            found = camer.recall(
                validation.memory_text(query, "query"), user_id=user_id, k=None, **user.scope.read_options
            )
            standing = {rule.id: (rule, owner) for rule, owner in user.pair_with_scopes(found.standing)}
        rows = {hit.memory.id: (hit.memory, hit.user_id if hit.user_id != user_id else None) for hit in found.hits}
        return memories_as_json((standing | rows).values())

    def forget(memory_id: _MemoryId) -> str:
        with _as_tool_errors():
            return user.call(FORGET, {"memory_id": memory_id})

    def profile() -> str:
        with _as_tool_errors():
            return user.call(PROFILE, {})

    def list_memories(after: Annotated[str, Field(description=LIST.parameters["after"])] = "") -> str:
        with _as_tool_errors():
            return user.call(LIST, {"after": after})

    def correct(memory_id: _MemoryId, text: Annotated[str, Field(description=CORRECT.parameters["text"])]) -> str:
        with _as_tool_errors():
            return user.call(CORRECT, {"memory_id": memory_id, "text": text})

    functions: list[Callable[..., str]] = [remember, recall, forget, profile, list_memories, correct]
    for function, tool in zip(functions, (SAVE, SEARCH, FORGET, PROFILE, LIST, CORRECT), strict=True):
        hints = ToolAnnotations(
            read_only_hint=tool in (PROFILE, LIST), destructive_hint=tool in (FORGET, CORRECT), open_world_hint=False
        )
        description = tool.description.replace(SEARCH.name, "recall").replace(SAVE.name, "remember")
        server.add_tool(function, description=description, annotations=hints, structured_output=False)
    return server


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    """Raise a failure as `ToolError`, whose message the MCP server passes on to the model."""
    try:
        yield
    except (ToolFailure, CamerError) as error:
        raise ToolError(str(error)) from error
