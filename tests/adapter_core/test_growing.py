"""Within a conversation, each prompt begins with the one before."""

from datetime import timedelta
from itertools import pairwise

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from camer_integrations import Camer
from tests.adapter_core.chats import ADAPTERS, Middleware, digest
from tests.helpers import day

# Each has a word that stands nowhere else, late in the text. The last is long, and is shown as an excerpt.
FACTS = {
    "Ghent": "I live in Ghent.",
    "shellfish": "I'm allergic to shellfish.",
    "midwife": "I work as a midwife.",
    "French": "From now on, always answer in French.",
    "Brightsmile": "I have a dentist appointment tomorrow at Brightsmile.",
    "Zebulon": f"{'The minutes list many dull points. ' * 90}The treasurer of my chess club is Zebulon.",
}
QUESTIONS = [
    "Hello!",
    "Where do I live?",
    "What should I cook tonight?",
    "When is my dentist appointment?",
    "Who is the treasurer of my chess club?",
    "What is 17 times 23?",
]
WORDS = st.sampled_from(list(FACTS))
SAY = st.tuples(st.just("say"), st.sampled_from(QUESTIONS), st.integers(0, 2))
CHANGE = st.tuples(st.sampled_from(["forget", "hide", "outdate", "correct", "repeat"]), WORDS)
EVENT = st.tuples(st.sampled_from(["restart", "midnight", "restart", "midnight", "erase"]))
STEPS = st.lists(st.tuples(st.lists(CHANGE | EVENT, max_size=2), SAY), min_size=2, max_size=5)
EVERY_KIND = [
    *(([], ("say", question, 1)) for question in QUESTIONS[3:5]),
    ([("outdate", "Ghent"), ("correct", "midwife"), ("repeat", "shellfish"), ("restart",)], ("say", QUESTIONS[1], 0)),
    ([("midnight",), ("midnight",)], ("say", QUESTIONS[3], 2)),
    ([("forget", "shellfish"), ("hide", "French")], ("say", QUESTIONS[2], 1)),
    ([], ("say", QUESTIONS[0], 0)),
    ([("erase",)], ("say", QUESTIONS[1], 0)),
]


class Life:
    """What happens to the memories outside the conversation."""

    def __init__(self, chat):
        self.chat, self.camer, self.gone, self.count = chat, chat.camer, set(), 0
        added = self.camer.add(list(FACTS.values()), user_id="ana", at=day(0))
        self.ids = {word: memory.id for word, memory in zip(FACTS, added, strict=True)}

    def happen(self, event, word=None):
        self.count += 1
        if event == "restart":
            self.chat.restart()
        elif event == "midnight":
            self.chat.now += timedelta(days=1)
        elif event == "erase":
            self.camer.erase(user_id="ana")
            self.gone |= set(FACTS)
        elif word not in self.gone:
            getattr(self, event)(word)

    def forget(self, word):
        self.camer.forget(self.ids[word], user_id="ana")
        self.gone.add(word)

    def hide(self, word):
        self.camer.update(self.ids[word], user_id="ana", hidden=True)
        self.gone.add(word)

    def outdate(self, word):
        [new] = self.camer.add(f"All that changed on day {self.count}.", user_id="ana", at=self.chat.now)
        self.camer.update(self.ids[word], user_id="ana", outdated_by=new.id)

    def correct(self, word):
        self.camer.update(self.ids[word], f"I misspoke, for time number {self.count}.", user_id="ana")

    def repeat(self, word):
        """Which moves the memory's date. "Tomorrow", said on another day, would be a second memory."""
        [memory] = self.camer.get([self.ids[word]], user_id="ana")
        if not memory.time_note:
            [merged] = self.camer.add(memory.text, user_id="ana", at=day(9 + self.count), compare=True)
            assert (merged.id, merged.said_at) == (memory.id, day(9 + self.count))


def thinking_is_valid(prompt):
    return all(signature == digest(prompt[:place]) for place, sent in enumerate(prompt) for signature in sent.thinking)


@pytest.mark.parametrize("adapter", ADAPTERS)
@settings(max_examples=5, phases=[Phase.explicit, Phase.generate])  # shrinking whole chats takes minutes
@given(steps=STEPS)
@example(steps=EVERY_KIND)
def test_a_prompt_only_grows_until_something_in_it_is_forgotten(adapter, steps):
    with Camer(":memory:") as camer:
        life = Life(chat := adapter(camer))
        chat.say("Where do I live?")
        assert "Ghent" in chat.sent() and "French" in chat.sent()
        for events, (_, question, tool_calls) in steps:
            before, start = chat.sent(), len(chat.prompts)
            for event in events:
                life.happen(*event)
            chat.say(question, tool_calls)

            is_erased = ("erase",) in events
            may_change = is_erased or any(event[0] in ("forget", "hide") for event in events)
            for old, new in pairwise(chat.prompts[start - (not may_change) :]):
                assert new[: len(old)] == old
            assert len(chat.prompts) == start + tool_calls + 1
            assert all(map(thinking_is_valid, chat.prompts[start:]))
            assert may_change or chat.prompts[start][len(chat.prompts[start - 1])].thinking
            for word in FACTS:
                assert chat.sent().count(word) in ((0,) if word in life.gone else (1,) if word in before else (0, 1))


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_the_profile_comes_once_and_a_change_in_that_turn_s_block(camer, adapter):
    _, old = camer.add(["My name is Ana.", "I live in Ghent."], user_id="ana", at=day(-9))
    chat = adapter(camer)
    assert "My name is Ana." in chat.say("Hi!")[0].text
    assert chat.say("What is 17 times 23?")[-1].text == "What is 17 times 23?"
    [new] = camer.add("I live in Leeds.", user_id="ana", at=day(0))
    camer.update(old.id, user_id="ana", outdated_by=new.id)
    news = chat.say("Thanks!")[-1].text
    assert "Leeds" in news and '- 24 February 2025: "I live …" no longer holds.' in news
    chat.now = day(1)
    assert chat.say("Thanks!")[-1].text == "<memory>\nToday is Thursday 6 March 2025.\n</memory>\n\nThanks!"
    assert adapter(camer, profile=False).say("Hi!")[0].text == "Hi!"


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("background", [False, True])
def test_the_model_learns_what_became_of_a_request_to_forget(camer, adapter, background):
    camer.remember("My salary is 52,000 euros.", user_id="ana", at=day(-1))
    chat = adapter(camer, background=background)
    assert "52,000" in chat.say("What is my salary?")[0].text
    chat.say("Please forget my salary.", tool_calls=1)
    for prompt in chat.prompts[-2:]:
        assert ": 1 memory." in prompt[2].text and "52,000" not in repr(prompt)
    assert "nothing was deleted" in chat.say("Please forget what I told you about my boat.")[-1].text
    assert (chat.sent().count(": 1 memory."), camer.memories(user_id="ana")) == (1, [])


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_with_remember_off_it_recalls_and_changes_nothing(camer, adapter):
    camer.add("I live in Ghent.", user_id="ana")
    chat = adapter(camer, remember=False)
    for text in ("I'm allergic to shellfish.", "Please forget where I live.", "Where do I live?"):
        chat.say(text)
    assert "Ghent" in chat.sent()
    assert [memory.text for memory in camer.memories(user_id="ana")] == ["I live in Ghent."]


def test_trimming_keeps_the_profile_at_the_start_and_drops_the_thinking_after_the_cut(camer):
    camer.add("My name is Ana.", user_id="ana")
    chat = Middleware(camer, keep_turns=1)
    for question in QUESTIONS:
        prompt = chat.say(question, tool_calls=1)
        assert "My name is Ana." in prompt[0].text and chat.sent().count("My name is Ana.") == 1
        assert thinking_is_valid(prompt) and prompt[-2].thinking
