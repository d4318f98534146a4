"""`camer mcp` as a process, with the SDK's own client."""

import json
import os
import sys

from mcp import Client, StdioServerParameters


async def test_the_three_tools_reach_one_user_and_read_the_shared_scopes(cli, store):
    [theirs] = store.add("I live in Oslo.", user_id="ben")
    [team] = store.add("We live by the rule of deploying on Tuesdays.", user_id="team")
    store.add("Always reply in French.", user_id="ana")
    arguments = ["-m", "camer_integrations.cli", "mcp", "--store", "memory.db", "--user", "ana", "--shared", "team"]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:

        async def call(name, **given):
            result = await client.call_tool(name, given)
            return result.is_error, result.content[0].text

        tools = {tool.name: list(tool.input_schema["properties"]) for tool in (await client.list_tools()).tools}
        assert tools == {"remember": ["text"], "recall": ["query"], "forget": ["memory_id"]}
        assert not (await call("remember", text="I live in Ghent, and my PIN is 73914."))[0]

        _, answer = await call("recall", query="Where do I live?", user_id="ben")
        rule, home, *_ = json.loads(answer)
        assert (rule["standing_instruction"], "Ghent" in home["text"]) == (True, True)
        assert "Oslo" not in answer and "73914" not in answer
        assert '"shared_by": "team"' in (await call("recall", query="When do we deploy?"))[1]

        for memory_id in (theirs.id, team.id, " "):
            is_error, message = await call("forget", memory_id=memory_id)
            assert is_error and "nothing was" in message
        assert await call("forget", memory_id=home["id"]) == (False, "Deleted.")
    assert [store.count(user_id=name) for name in ("ana", "ben", "team")] == [1, 1, 1]


def test_it_needs_a_user_and_its_extra(cli, monkeypatch):
    assert "--user" in cli.error("mcp", CAMER_USER="")
    monkeypatch.setitem(sys.modules, "mcp.server", None)
    monkeypatch.delitem(sys.modules, "camer_integrations.cli.mcp_server", raising=False)
    assert "pip install '.[mcp]'" in cli.error("mcp")
