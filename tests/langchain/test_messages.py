from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from camer_integrations.langchain.messages import trimmed
from tests.langchain.scripted import calls


def turn(number, user_messages, tool_calls, is_answered=True):
    said = [HumanMessage(f"turn {number}, part {part}") for part in range(user_messages)]
    for call in (calls() for _ in range(tool_calls)):
        said += [call, ToolMessage("rain", tool_call_id=call.tool_calls[0]["id"])]
    return [*said, AIMessage("OK.")] if is_answered else said


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 3)), min_size=1, max_size=6), st.integers(0, 7))
def test_trimming_keeps_whole_turns_and_what_stands_for_the_rest(shapes, keep_turns):
    opening = [SystemMessage("Be brief."), HumanMessage("So far...", additional_kwargs={"lc_source": "summarization"})]
    *earlier, current = [turn(n, *shape, is_answered=n < len(shapes)) for n, shape in enumerate(shapes, 1)]
    history = [message for part in (opening, *earlier, current) for message in part]
    kept = earlier[max(len(earlier) - keep_turns, 0) :]
    assert trimmed(history, keep_turns) == [message for part in (opening, *kept, current) for message in part]
    assert trimmed(history, None) == history
