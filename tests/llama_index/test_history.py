from concurrent.futures import ThreadPoolExecutor

from hypothesis import given
from hypothesis import strategies as st
from llama_index.core.llms import ChatMessage, ImageBlock

from camer_integrations.llama_index.history import History, HistoryMessage, window
from camer_integrations.llama_index.messages import tokens
from tests.llama_index.scripted import assistant, call, user

texts = st.text("ab", min_size=1, max_size=20)
tool_rounds = st.lists(texts, max_size=2)
turns = st.builds(
    lambda asked, outputs, reply: [
        user(asked),
        *(message for text in outputs for message in (call("lookup"), ChatMessage(role="tool", content=text))),
        assistant(reply),
    ],
    texts,
    tool_rounds,
    texts,
)


@given(st.lists(turns, min_size=1, max_size=6), st.integers(0, 200))
def test_the_window_is_the_most_whole_turns_that_fit_and_at_least_one(conversation, limit):
    tails = [[message for turn in conversation[i:] for message in turn] for i in range(len(conversation))]
    fitting = [tail for tail in tails if sum(tokens(message, len) for message in tail) <= limit]
    shown = window([HistoryMessage(message) for message in tails[0]], limit, len)
    assert [line.message for line in shown] == (fitting[0] if fitting else tails[-1])


def test_tool_arguments_and_attachments_take_room():
    for bulky in (call("lookup", query="a" * 200), ChatMessage(role="assistant", blocks=[ImageBlock(image=b"a")])):
        lines = [HistoryMessage(message) for message in (user("a"), bulky, user("b"))]
        assert window(lines, 100, len) == lines[-1:]


@given(st.lists(turns, min_size=1, max_size=4), st.integers(1, 5))
def test_each_thing_said_is_due_once_however_the_messages_are_batched(conversation, size):
    history, messages = History(), [message for turn in conversation for message in turn]
    exchanges = [history.extend(messages[i : i + size]) for i in range(0, len(messages), size)]
    due = [line.message for exchange in exchanges if exchange for line in exchange.lines]
    assert due == [message for message in messages if message.content]


def test_threads_that_put_at_once_neither_lose_nor_repeat_a_message():
    history = History()
    with ThreadPoolExecutor(8) as threads:
        exchanges = list(threads.map(lambda n: history.extend([user(str(n)), assistant("Noted.")]), range(300)))
    assert [[line.message.content for line in exchange.lines] for exchange in exchanges] == [
        [str(n), "Noted."] for n in range(300)
    ]
