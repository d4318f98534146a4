"""`camer mcp` as a process, with the SDK's own client."""

import json
import os
import re
import sys

from mcp import Client, StdioServerParameters


async def test_the_tools_reach_one_user_and_read_the_shared_scopes(cli, store):
    [theirs] = store.add("I live in Oslo.", user_id="ben")
    [team] = store.add("We live by the rule of deploying on Tuesdays.", user_id="team")
    store.add("Always reply in French.", user_id="ana")
    arguments = ["-m", "camer_integrations.cli", "mcp", "--store", "memory.db", "--user", "ana", "--shared", "team"]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:

        async def call(name, **given):
            result = await client.call_tool(name, given)
            return result.is_error, result.content[0].text

        tools = {tool.name: list(tool.input_schema["properties"]) for tool in (await client.list_tools()).tools}
        assert tools == {
            "remember": ["text"],
            "recall": ["query"],
            "forget": ["memory_id"],
            "profile": [],
            "list_memories": ["after"],
            "correct": ["memory_id", "text"],
        }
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


async def test_a_project_s_server_tags_compares_lists_and_corrects_only_its_own(cli, store):
    [other] = store.add("We use Node 18.", user_id="ana", metadata={"project": "ledger"})
    arguments = ["-m", "camer_integrations.cli", "mcp", "--store", "memory.db", "--user", "ana"]
    arguments += ["--where", "project=shop", "--metadata", "project=shop"]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:

        async def call(name, **given):
            return (await client.call_tool(name, given)).content[0].text

        for text in ("We use Node 18.", "We moved to Node 22.", "My name is Anna."):
            await call("remember", text=text)
        node, name = json.loads(await call("list_memories"))
        assert node["text"] == "We moved to Node 22."
        assert other.id not in await call("recall", query="Which Node do we use?")
        await call("correct", memory_id=name["id"], text="My name is Ana.")
        assert "My name is Ana." in await call("profile")
        assert "nothing was changed" in await call("correct", memory_id=other.id, text="We use Deno.")
    assert [m.text for m in store.memories(user_id="ana", where={"project": "ledger"}, current=True)] == [other.text]


def test_the_commands_take_the_same_options(cli, store):
    cli.ok("remember", "I live in Ghent.", "--metadata", "project=shop")
    cli.ok("remember", "I live in Oslo.", "--as-is", "--metadata", '{"project": "ledger", "year": 2025}')
    for command in (["list"], ["search", "Where do I live?"], ["profile"]):
        for where, town in (("project=shop", "Ghent"), ('{"year": {"$gte": 2024}}', "Oslo")):
            assert re.findall("Ghent|Oslo", cli.ok(*command, "--where", where)) == [town]
    for bad in ("shop", "project=", "{oops", '{"a": {"$regex": 1}}'):
        assert "where" in cli.error("list", "--where", bad)


def test_it_needs_a_user_and_its_extra(cli, monkeypatch):
    assert "--user" in cli.error("mcp", CAMER_USER="")
    monkeypatch.setitem(sys.modules, "mcp.server", None)
    monkeypatch.delitem(sys.modules, "camer_integrations.cli.mcp_server", raising=False)
    assert "pip install '.[mcp]'" in cli.error("mcp")
