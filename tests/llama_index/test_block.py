"""`CamerBlock` in LlamaIndex's own `Memory`, the tools, scopes and tracing."""

import pytest
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.chat_engine import ContextChatEngine
from llama_index.core.memory import Memory, StaticMemoryBlock
from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.span_handlers import SimpleSpanHandler

from camer_integrations import Recalled, Remembered
from camer_integrations.llama_index import CamerBlock, CamerRetriever, memory_tools
from tests.helpers import day
from tests.llama_index.scripted import FACT, QUESTION, Handbook, ScriptedLLM, assistant, call, stored, text_of, user


async def ask(llm, text, *blocks, tools=()):
    memory = Memory.from_defaults(memory_blocks=list(blocks))
    await FunctionAgent(llm=llm, tools=list(tools), streaming=False).run(text, memory=memory)
    return text_of(llm.prompts[-1])


async def test_it_carries_a_short_chat_into_the_next_beside_another_block(camer, llm):
    house = StaticMemoryBlock(name="house", static_content="Be brief.")
    await ask(llm, FACT, CamerBlock(camer=camer, user_id="ana"), house)
    prompts = [await ask(llm, QUESTION, CamerBlock(camer=camer, user_id=name), house) for name in ("ana", "ben")]
    assert [(FACT in prompt, "Be brief." in prompt) for prompt in prompts] == [(True, True), (False, True)]
    assert stored(camer) == [FACT]


async def test_a_tool_loop_is_one_round_and_the_tools_reach_one_user(camer, llm, rounds):
    [theirs] = camer.add(FACT, user_id="ben")
    llm.replies = [
        call("save_memory", text="I keep bees."),
        call("search_memory", query="Do I keep bees?"),
        call("forget_memory", memory_id=theirs.id),
    ]
    prompt = await ask(llm, "Hello!", CamerBlock(camer=camer, user_id="ana"), tools=memory_tools(camer, user_id="ana"))
    assert (prompt.count('"text": "I keep bees."'), "nothing was deleted" in prompt) == (2, True)
    assert (rounds, stored(camer), stored(camer, "ben")) == (["Hello!"], ["I keep bees."], [FACT])


def test_the_memory_takes_scopes_a_clock_and_an_observer(camer, new_memory):
    camer.add("We deploy on Tuesdays.", user_id="team")
    camer.add("I deploy with Ansible.", user_id="ana", metadata={"project": "b"})
    seen, project = [], {"project": "a"}
    options = {"clock": lambda: day(0), "observer": lambda _, result: seen.append(type(result))}
    memory = new_memory(where=project, metadata=project, **options)
    memory.put(user("I deploy with Helm."))
    assert "Ansible" not in text_of(memory.get())
    memory.put(assistant("Noted."))
    [new] = camer.memories(user_id="ana", where=project)
    assert (new.said_at, seen) == (day(0), [Recalled, Remembered])
    assert 'from "team"' in text_of(new_memory(shared=["team"]).get("When do we deploy?"))
    [node, *_] = CamerRetriever(camer=camer, user_id="ben", shared=["team"]).retrieve("When do we deploy?")
    assert node.metadata["user_id"] == "team"


def test_a_follow_up_recalls_its_topic(camer, new_memory):
    camer.add("My budget for a laptop is 900 euros.", user_id="ana")
    memory = new_memory(chat_history=[user("which laptop should i buy"), assistant("The Aero or the Zen.")])
    assert "900 euros" in text_of(memory.get("so which would you go for"))


def test_recall_and_admission_are_spans(new_memory, monkeypatch):
    handler, memory = SimpleSpanHandler(), new_memory()
    monkeypatch.setattr(get_dispatcher(), "span_handlers", [handler])
    memory.put(user(FACT))
    memory.get()
    memory.put(assistant("Noted."))
    assert [span.id_.partition("-")[0] for span in handler.completed_spans] == ["camer_recall", "camer_remember"]


def test_the_core_takes_its_message_objects(camer):
    camer.remember([user("Leeds.")], context=[assistant("Where do you live?")], user_id="ana")
    assert [(m.context, m.text) for m in camer.memories(user_id="ana")] == [("Where do you live?", "Leeds.")]


async def test_it_reaches_a_react_agent_and_a_context_engine(camer, llm):
    def memory():
        return Memory.from_defaults(memory_blocks=[CamerBlock(camer=camer, user_id="ana")])

    camer.add(FACT, user_id="ana")
    await ReActAgent(llm=llm, streaming=False).run(QUESTION, memory=memory())
    await ContextChatEngine.from_defaults(Handbook(), llm=llm, memory=memory()).achat(QUESTION)
    assert [text_of(prompt).count(FACT) for prompt in llm.prompts] == [1, 1]


async def test_its_text_stays_out_of_the_stored_history(camer, llm):
    camer.add(FACT, user_id="ana")
    memory = Memory.from_defaults(memory_blocks=[CamerBlock(camer=camer, user_id="ana")])
    await FunctionAgent(llm=llm, streaming=False).run(QUESTION, memory=memory)
    assert FACT in text_of(llm.prompts[0]) and FACT not in text_of(await memory.aget_all())


@pytest.mark.parametrize("as_block", [False, True])
async def test_an_agent_inside_a_tool_call_recalls_and_does_not_admit(camer, llm, new_memory, as_block):
    camer.add(FACT, user_id="ana")
    helper = FunctionAgent(llm=ScriptedLLM(), streaming=False)
    memory = Memory.from_defaults(memory_blocks=[CamerBlock(camer=camer, user_id="ana")]) if as_block else new_memory()

    async def delegate():
        """Ask a helper."""
        return str(await helper.run(f"I live in Oslo. {QUESTION}", memory=memory))

    llm.replies = [call("delegate")]
    await FunctionAgent(llm=llm, tools=[delegate], streaming=False).run("I keep bees.", memory=new_memory())
    assert FACT in text_of(helper.llm.prompts[0]) and stored(camer) == [FACT, "I keep bees."]


def test_an_outdated_node_comes_with_its_mark_and_its_successor(camer):
    old, new = camer.add(["I live in Ghent.", "We moved to Leeds."], user_id="ana")
    camer.update(old.id, user_id="ana", outdated_by=new.id)
    nodes = CamerRetriever(camer=camer, user_id="ana").retrieve("Do I live in Ghent?")
    assert {node.text for node in nodes} == {"I live in Ghent. (outdated)", new.text}
    listing = memory_tools(camer, "ana", manage=True)[4]
    assert ("Leeds" in str(listing()), "Ghent" in str(listing())) == (True, False)
