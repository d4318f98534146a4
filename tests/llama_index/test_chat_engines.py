import json

import pytest
from llama_index.core.chat_engine import (
    CondensePlusContextChatEngine,
    CondenseQuestionChatEngine,
    ContextChatEngine,
    SimpleChatEngine,
)
from llama_index.core.query_engine import RetrieverQueryEngine

from tests.llama_index.scripted import FACT, QUESTION, Handbook, stored, text_of


def simple(llm, memory):
    return SimpleChatEngine.from_defaults(llm=llm, memory=memory, system_prompt="Be brief.")


def context(llm, memory):
    return ContextChatEngine.from_defaults(Handbook(), llm=llm, memory=memory)


def condense_plus_context(llm, memory):
    return CondensePlusContextChatEngine.from_defaults(Handbook(), llm=llm, memory=memory)


def condense_question(llm, memory):
    queries = RetrieverQueryEngine.from_args(Handbook(), llm=llm)
    return CondenseQuestionChatEngine.from_defaults(queries, llm=llm, memory=memory)


async def chat(engine, text):
    return engine.chat(text).response


async def achat(engine, text):
    return (await engine.achat(text)).response


async def stream_chat(engine, text):
    return "".join(engine.stream_chat(text).response_gen)


async def astream_chat(engine, text):
    return "".join([delta async for delta in (await engine.astream_chat(text)).async_response_gen()])


@pytest.mark.parametrize("new_engine", [simple, context, condense_plus_context, condense_question])
@pytest.mark.parametrize("say", [chat, achat, stream_chat, astream_chat])
async def test_a_fact_outlives_reset_and_each_turn_is_one_round(camer, llm, new_memory, rounds, new_engine, say):
    engine = new_engine(llm, new_memory())
    assert await say(engine, FACT) == llm.usual
    engine.reset()
    assert engine.chat_history == []
    assert stored(camer) == [FACT]

    llm.prompts.clear()
    assert await say(engine, QUESTION) == llm.usual
    shown = llm.prompts[0 if new_engine is condense_question else -1]  # which shows history only to condense it
    assert text_of(shown).count(FACT) == 1
    assert [message.role for message in shown].count("system") <= 1
    assert [message.content for message in engine.chat_history] == [QUESTION, llm.usual]
    assert rounds == [FACT, QUESTION]
    assert stored(camer) == [FACT]


@pytest.mark.parametrize("role", ["user", "system"])
def test_a_context_engine_gets_the_memories_in_a_message_of_their_own(camer, llm, new_memory, role):
    camer.add(FACT, user_id="ana")
    context(llm, new_memory(memory_role=role)).chat(QUESTION)
    [(_, memories, question)] = llm.prompts
    assert (memories.role, question.content) == (role, QUESTION)
    assert FACT in memories.content


def test_with_nothing_to_recall_no_call_is_spent_on_condensing(llm, new_memory):
    condense_plus_context(llm, new_memory()).chat(QUESTION)
    assert len(llm.prompts) == 1


def test_a_stored_placeholder_is_not_filled_in(camer, llm, new_memory):
    text = "I am allergic to shellfish {context_str} {{query_str}}."
    camer.add(text, user_id="ana")
    context(llm, new_memory()).chat(QUESTION)
    quoted = llm.prompts[0][1].content.splitlines()[-2].partition(": ")[2]
    assert json.loads(quoted) == text


@pytest.mark.parametrize("new_engine", [simple, context])
@pytest.mark.parametrize("keeps_the_memory", [True, False])
def test_a_resent_history_is_neither_recalled_nor_stored_again(camer, llm, new_memory, new_engine, keeps_the_memory):
    engine = new_engine(llm, new_memory())
    engine.chat(FACT)
    history = engine.chat_history
    engine = engine if keeps_the_memory else new_engine(llm, new_memory())
    engine.chat(QUESTION, chat_history=history)
    assert text_of(llm.prompts[-1]).count(FACT) == 1

    [fact] = camer.memories(user_id="ana")
    camer.forget(fact.id, user_id="ana")
    engine.chat("Thanks!", chat_history=engine.chat_history)
    assert stored(camer) == []


@pytest.mark.parametrize("new_engine", [simple, context])
def test_prompts_grow_and_tell_of_a_request_to_forget(camer, llm, new_memory, new_engine):
    camer.add([FACT, "My salary is 52,000 euros."], user_id="ana")
    engine = new_engine(llm, new_memory())
    for text in (QUESTION, "Thanks!", "Please forget my salary."):
        engine.chat(text)
    first, second, third = map(text_of, llm.prompts)
    assert FACT in first and second.startswith(first)
    assert ": 1 memory." in third and stored(camer) == [FACT]
