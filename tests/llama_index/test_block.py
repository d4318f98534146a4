"""`CamerBlock` in LlamaIndex's own `Memory`, the tools, scopes and tracing."""

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.memory import Memory, StaticMemoryBlock
from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.span_handlers import SimpleSpanHandler

from camer_integrations import Recalled, Remembered
from camer_integrations.llama_index import CamerBlock, CamerRetriever, memory_tools
from tests.helpers import day
from tests.llama_index.scripted import FACT, QUESTION, assistant, call, stored, text_of, user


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
    camer.remember([user("Kuopio.")], context=[assistant("Where do you live?")], user_id="ana")
    assert [(m.context, m.text) for m in camer.memories(user_id="ana")] == [("Where do you live?", "Kuopio.")]
