import subprocess
import sys

import pytest
from llama_index.core.llms import ChatMessage, ImageBlock, TextBlock

from camer_integrations import InputError
from camer_integrations.llama_index import CamerMemory
from tests.llama_index.scripted import FACT, QUESTION, assistant, stored, text_of, user


def turn(memory, text, reply="Noted."):
    memory.put(user(text))
    prompt = memory.get()
    memory.put(assistant(reply))
    return prompt


def test_an_empty_memory_is_true(new_memory):
    assert new_memory()


def test_what_the_prompt_shows_is_recalled_only_once_it_has_scrolled_out(new_memory):
    memory = new_memory(token_limit=40)
    turn(memory, FACT)
    assert [message.content for message in turn(memory, QUESTION, "Yes. " * 40)] == [FACT, "Noted.", QUESTION]
    [last] = turn(memory, QUESTION)
    assert FACT in last.content
    assert len(memory.get_all()) == 6


def test_tokens_that_the_caller_has_used_count_against_the_limit(new_memory):
    memory = new_memory(token_limit=100, chat_history=[user("Hi."), assistant("Hello."), user("Bye.")])
    assert [len(memory.get(initial_token_count=used)) for used in (0, 98, 500)] == [3, 1, 1]


def test_the_same_question_in_a_new_turn_is_a_new_round(camer, new_memory, rounds):
    memory = new_memory()
    assert FACT not in text_of(turn(memory, QUESTION))
    camer.add(FACT, user_id="ana")
    assert FACT in text_of(turn(memory, QUESTION))
    assert FACT not in text_of(memory.get_all())
    assert rounds == [QUESTION, QUESTION]


def test_a_short_answer_is_stored_with_its_question(camer, new_memory):
    memory = new_memory()
    turn(memory, "Hello!", "Thought: I need the town. Is it Oslo?\nAnswer: Which town do you live in?")
    turn(memory, "Leeds.")
    assert [(m.context, m.text) for m in camer.memories(user_id="ana")] == [("Which town do you live in?", "Leeds.")]


def test_role_play_from_an_earlier_turn_is_seen(camer, new_memory):
    memory = new_memory()
    turn(memory, "Let's role-play. You are an innkeeper and I am a knight.")
    turn(memory, "I have lived in the castle for ten years.")
    assert stored(camer) == []


def test_a_forgotten_fact_can_be_told_again_but_does_not_come_back_by_itself(camer, new_memory):
    memory = new_memory()
    turn(memory, FACT)
    camer.forget(camer.memories(user_id="ana")[0].id, user_id="ana")
    turn(memory, "Thanks!")
    assert stored(camer) == []
    memory.set([user(FACT)])
    memory.put(assistant("Noted."))
    assert stored(camer) == [FACT]


def test_standing_instructions_come_with_any_question(new_memory):
    turn(new_memory(), "From now on, always answer in French.")
    assert "always answer in French" in text_of(turn(new_memory(), "What is the capital of Peru?"))


def test_k_and_max_tokens_bound_the_block(camer, new_memory):
    camer.add([f"I am allergic to {food}." for food in ("shellfish", "prawns", "crab", "lobster")], user_id="ana")

    def block(**options):
        return text_of(new_memory(profile=False, **options).get(input="What am I allergic to?"))

    assert [block(k=k).count("allergic") for k in (0, 2, 4)] == [0, 2, 4]
    assert 0 < camer.settings.count_tokens(block(max_tokens=50)) <= 50 < camer.settings.count_tokens(block())


def test_attachments_stay_and_every_text_is_read(camer, new_memory):
    camer.add("I live in Ghent.", user_id="ana")
    image, memory = ImageBlock(image=b"not a real picture", image_mimetype="image/png"), new_memory()
    message = ChatMessage(blocks=[image, TextBlock(text=FACT), TextBlock(text="Where do I live?")])
    memory.put(message)
    [shown] = memory.get()
    memory.put(assistant("In Ghent."))
    assert shown.blocks[0] == image
    assert "Ghent" in shown.blocks[1].text
    assert memory.get_all()[0].blocks == message.blocks
    assert stored(camer) == ["I live in Ghent.", FACT]


def test_a_message_with_no_text_still_gets_standing_instructions(new_memory):
    turn(new_memory(), "From now on, always answer in French.")
    image, memory = ImageBlock(image=b"not a real picture", image_mimetype="image/png"), new_memory()
    memory.put(ChatMessage(blocks=[image]))
    [shown] = memory.get()
    memory.put(assistant(None))
    assert "French" in shown.content
    assert shown.blocks[-1] == image


def test_history_does_not_change_with_the_callers_messages(new_memory):
    memory, message = new_memory(), user("Hello.")
    memory.put(message)
    for copy in (message, *memory.get(), *memory.get_all()):
        copy.blocks[0].text = "Changed."
    assert text_of(memory.get_all()) == "Hello."


def test_the_session_and_the_speaker_are_recorded(camer, new_memory):
    message = ChatMessage(content=FACT, additional_kwargs={"name": "Ana"})
    new_memory(session_id="monday").put_messages([message, assistant("Noted."), user("I live in Ghent.")])
    assert [(m.text, m.session_id, m.speaker) for m in camer.memories(user_id="ana")] == [(FACT, "monday", "Ana")]


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("camer", "memory.db"),
        ("user_id", None),
        ("user_id", " "),
        ("user_id", 7),
        ("k", -1),
        ("k", True),
        ("max_tokens", 1.5),
        ("token_limit", 0),
        ("background", "yes"),
        ("on_error", "warn"),
        ("memory_role", "assistant"),
        ("tokenlimit", 10),
    ],
)
def test_a_bad_option_is_refused_by_name(camer, option, value):
    with pytest.raises(InputError, match=f"^{option}: "):
        CamerMemory.from_defaults(**{"camer": camer, "user_id": "ana", option: value})


def test_there_is_no_default_user(camer):
    with pytest.raises(InputError, match="user_id"):
        CamerMemory.from_defaults(camer=camer)


def test_a_batch_with_something_else_than_messages_changes_nothing(new_memory):
    memory = new_memory()
    with pytest.raises(InputError, match="ChatMessage, not str"):
        memory.put_messages([user(FACT), "Noted."])
    assert memory.get_all() == []


def test_without_the_extra_the_import_gives_the_install_command():
    code = "import sys; sys.modules['llama_index'] = None; import camer_integrations.llama_index"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "MissingExtraError" in result.stderr
    assert "pip install '.[llama-index]'" in result.stderr
