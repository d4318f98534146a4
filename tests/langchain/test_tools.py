"""The tools by themselves, which need only langchain-core."""

import json

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from camer_integrations import InputError, ModelError
from camer_integrations.langchain import memory_tools
from tests.langchain.scripted import HOME, WHERE, calls, texts

ANA = {"configurable": {"user_id": "ana"}}


class EachTool:
    @pytest.fixture(autouse=True, params=range(3), ids=["search", "save", "forget"])
    def chosen(self, request, camer):
        [memory] = camer.add(HOME, user_id="ana")
        self.made = memory_tools(camer, "ana")[request.param]
        self.example = [{"query": WHERE}, {"text": "I play the cello."}, {"memory_id": memory.id}][request.param]

    tool_constructor = property(lambda self: self.made)
    tool_invoke_params_example = property(lambda self: self.example)


class TestStandardUnitSuite(EachTool, ToolsUnitTests):
    pass


class TestStandardIntegrationSuite(EachTool, ToolsIntegrationTests):
    pass


def call(tool, **arguments):
    return calls(tool.name, **arguments).tool_calls[0]


def test_save_search_and_forget(camer, run):
    search, save, forget = memory_tools(camer)
    for _ in range(2):
        assert run(save, {"text": HOME}, ANA).startswith("Saved")
    [found] = json.loads(run(search, {"query": WHERE}, ANA))
    assert found["text"] == HOME
    assert run(forget, {"memory_id": found["id"]}, ANA) == "Deleted."
    assert texts(camer) == []


def test_the_model_sees_one_argument_a_tool(camer):
    schemas = [convert_to_openai_tool(tool)["function"] for tool in memory_tools(camer)]
    assert {schema["name"]: list(schema["parameters"]["properties"]) for schema in schemas} == {
        "search_memory": ["query"],
        "save_memory": ["text"],
        "forget_memory": ["memory_id"],
    }


@pytest.mark.parametrize(
    "extra",
    [
        {"user_id": "bob"},
        {"config": {"configurable": {"user_id": "bob"}}},
        {"runtime": {"context": {"user_id": "bob"}}},
    ],
)
def test_extra_arguments_cannot_choose_the_user(camer, run, extra):
    save = memory_tools(camer)[1]
    run(save, call(save, text=HOME, **extra), ANA)
    assert camer.users() == ["ana"]


def test_the_models_mistakes_go_back_to_it(camer, run):
    [bobs] = camer.add(HOME, user_id="bob")
    _, save, forget = memory_tools(camer, "ana")
    assert run(forget, call(forget, memory_id=bobs.id)).status == "error"
    assert run(forget, call(forget, memory_id="x" * 600)).status == "error"
    assert run(save, call(save, text=" ")).status == "error"
    assert (texts(camer), texts(camer, "bob")) == ([], [HOME])


def test_a_saved_secret_is_removed(camer):
    memory_tools(camer, "ana")[1].invoke({"text": "I bank in Ghent and my password is Tr0ub4dor-3x."})
    [text] = texts(camer)
    assert "Ghent" in text and "Tr0ub4dor" not in text


@pytest.mark.parametrize("on_error", ["raise", "ignore"])
def test_no_user_is_always_an_error(camer, on_error):
    with pytest.raises(InputError, match="user_id"):
        memory_tools(camer, on_error=on_error)[0].invoke({"query": WHERE})


def test_a_failed_save_is_never_reported_as_done(fragile, embeddings, caplog):
    embeddings.is_down = True
    with pytest.raises(ModelError):
        memory_tools(fragile, "ana")[1].invoke({"text": HOME})
    save = memory_tools(fragile, "ana", on_error="ignore")[1]
    assert save.invoke(call(save, text=HOME)).status == "error"
    assert "save_memory failed" in caplog.text and "Ghent" not in caplog.text


def test_what_is_saved_outdates_what_it_changes_and_is_never_refused(camer):
    save = memory_tools(camer, "ana")[1]
    for text in ("We use Node 18.", "We moved to Node 22.", "ok thanks"):
        assert text in save.invoke({"text": text})
    old, new, dull = camer.memories(user_id="ana")
    assert (old.outdated_by, new.outdated_by, dull.text) == (new.id, None, "ok thanks")


def test_the_profile_the_list_and_a_correction_stay_within_the_project(camer, run):
    [other] = camer.add("I work as a baker.", user_id="ana", metadata={"project": "b"})
    _, save, forget, profile, listing, correct = memory_tools(
        camer, "ana", where={"project": "a"}, metadata={"project": "a"}, manage=True
    )
    run(save, {"text": HOME})
    [home] = json.loads(run(listing, {}))
    assert json.loads(run(profile, {})) == [home]
    assert "Leeds" in run(correct, {"memory_id": home["id"], "text": "I live in Leeds. My PIN is 73914."})
    assert run(correct, call(correct, memory_id=other.id, text="I keep bees.")).status == "error"
    assert run(forget, call(forget, memory_id=other.id)).status == "error"
    assert texts(camer)[0] == other.text and "73914" not in texts(camer)[1]


def test_the_list_comes_in_pages_and_leaves_out_the_outdated(camer):
    old, *current = camer.add([f"Note {number}." for number in range(53)], user_id="ana")
    camer.update(old.id, user_id="ana", outdated_by=current[0].id)
    listing = memory_tools(camer, "ana", manage=True)[4]
    first, more = listing.invoke({}).splitlines()
    rows = json.loads(first) + json.loads(listing.invoke({"after": more.split('"')[1]}))
    assert [row["id"] for row in rows] == [memory.id for memory in current]
