"""One user's memory as MCP tools."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from camer_integrations import Camer, CamerError, inputs
from camer_integrations.adapting.options import Scope
from camer_integrations.adapting.tools import FORGET, SAVE, SEARCH, ToolFailure, ToolUser, listed

_INSTRUCTIONS = (
    "Long-term memory of this user. Call recall before you answer anything that may depend on what they said "
    "earlier, and remember when they tell you something that will matter another day."
)


def server_for(camer: Camer, user_id: str, shared: Sequence[str]) -> MCPServer[None]:
    user = ToolUser(camer, inputs.name(user_id, "user"), Scope(shared).resolved())
    server = MCPServer[None](
        "camer", instructions=_INSTRUCTIONS, version=version("camer-integrations"), log_level="WARNING"
    )

    def remember(text: Annotated[str, Field(description=SAVE.parameter_description)]) -> str:
        with _told_to_the_model():
            return user.call(SAVE, text)

    def recall(query: Annotated[str, Field(description=SEARCH.parameter_description)]) -> str:
        """No middleware runs the rounds here, or shows the standing instructions, so this tool does both."""
        with _told_to_the_model():
            found = camer.recall(inputs.memory_text(query, "query"), user_id=user_id, k=None, shared=shared)
            own = {memory.id for memory in camer.get((rule.id for rule in found.standing), user_id=user_id)}
        rows = {hit.memory.id: (hit.memory, hit.user_id if hit.user_id != user_id else None) for hit in found.hits}
        rules = {rule.id: (rule, None if rule.id in own else "a shared scope") for rule in found.standing}
        return listed((rules | rows).values())

    def forget(memory_id: Annotated[str, Field(description="An id that recall returned.")]) -> str:
        with _told_to_the_model():
            return user.call(FORGET, memory_id)

    for function, tool in ((remember, SAVE), (recall, SEARCH), (forget, FORGET)):
        server.add_tool(
            function,
            description=tool.description.replace(SEARCH.name, "recall"),
            annotations=ToolAnnotations(destructive_hint=tool is FORGET, open_world_hint=False),
            structured_output=False,
        )
    return server


@contextmanager
def _told_to_the_model() -> Iterator[None]:
    try:
        yield
    except (ToolFailure, CamerError) as error:
        raise ToolError(str(error)) from error
