"""`on_error` and `background`."""

import threading

import pytest
from llama_index.core.chat_engine import SimpleChatEngine

from camer_integrations import Camer, CamerError, InputError, ModelError
from camer_integrations.common.validation import MAX_TEXT
from camer_integrations.llama_index import CamerBlock
from tests.helpers import A_FACT
from tests.llama_index.scripted import FACT, QUESTION, assistant, stored, text_of, user
from tests.llama_index.test_chat_engines import achat, astream_chat, chat, stream_chat


@pytest.fixture(params=[chat, achat])
def say(request):
    return request.param


@pytest.fixture
def new_engine(llm, new_memory):
    return lambda camer, **options: SimpleChatEngine.from_defaults(llm=llm, memory=new_memory(camer=camer, **options))


def outage(embedder):
    """A reply that arrives just as the embedder goes down."""

    def reply(prompt):
        embedder.down = True
        return "OK."

    return reply


async def test_a_failed_recall_raises_before_the_model_is_called(watched, embedder, llm, new_engine, say):
    watched.add(FACT, user_id="ana")
    embedder.down = True
    with pytest.raises(ModelError):
        await say(new_engine(watched), QUESTION)
    assert llm.prompts == []


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # LlamaIndex's writer re-raises
@pytest.mark.parametrize("say", [chat, achat, stream_chat, astream_chat])
async def test_a_failed_admission_raises_and_goes_with_the_next_reply(watched, embedder, llm, new_engine, say):
    engine, llm.replies = new_engine(watched), [outage(embedder)]
    with pytest.raises(ModelError):
        await say(engine, FACT)
    embedder.down = False
    await say(engine, "Thanks!")
    assert stored(watched) == [FACT]


async def test_ignore_answers_without_memory_and_logs_no_text(watched, embedder, llm, new_engine, say, caplog):
    watched.add(FACT, user_id="ana")
    engine, embedder.down = new_engine(watched, on_error="ignore"), True
    assert await say(engine, QUESTION) == llm.usual
    assert text_of(llm.prompts[0]) == QUESTION
    assert [
        (record.levelname, record.getMessage())
        for record in caplog.records
        if "camer_integrations.llama_index" in record.name
    ] == [
        ("WARNING", "Going on without memory: recall failed with ModelError."),
        ("WARNING", "Going on without memory: remember failed with ModelError."),
    ]
    assert "shellfish" not in caplog.text


def test_a_message_that_camer_refuses_does_not_block_later_ones(camer, new_memory):
    memory = new_memory()
    with pytest.raises(InputError, match="limit"):
        memory.put_messages([user("a" * (MAX_TEXT + 1)), assistant("Noted.")])
    memory.put_messages([user(FACT), assistant("Noted.")])
    assert stored(camer) == [FACT]


async def test_a_message_that_camer_refuses_does_not_block_a_camer_block_either(camer):
    block, history = CamerBlock(camer=camer, user_id="ana"), [user("a" * (MAX_TEXT + 1)), assistant("Noted.")]
    with pytest.raises(InputError, match="limit"):
        await block.aget(history)
    await block.aget([*history, user(FACT), assistant("Noted.")])
    assert stored(camer) == [FACT]


async def test_in_the_background_the_reply_does_not_wait_and_the_next_recall_does(llm, new_engine, say):
    replied, waits = threading.Event(), []

    def slow_judge(prompt):
        waits.append(replied.wait(15))
        return A_FACT

    with Camer(":memory:", llm=slow_judge) as camer:
        await say(new_engine(camer, background=True), FACT)
        replied.set()
        await say(new_engine(camer, background=True), QUESTION)
    assert waits[0] is True
    assert FACT in text_of(llm.prompts[1])


async def test_what_failed_in_the_background_is_stored_once_the_outage_ends(watched, embedder, llm, new_engine, say):
    engine, llm.replies = new_engine(watched, background=True), [outage(embedder)]
    await say(engine, FACT)
    assert stored(watched) == []
    with pytest.raises(CamerError, match="failed with ConnectionError"):
        await say(engine, "Hello?")
    embedder.down = False
    await say(engine, "Thanks!")
    assert stored(watched) == [FACT]
