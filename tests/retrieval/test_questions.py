"""Questions as people ask them."""

import pytest

from camer_integrations import Camer
from camer_integrations.testing import FakeEmbedder
from tests.helpers import assistant, day, found, tell, user

BACKGROUND = ["I keep bees.", "I play the tuba.", "My brother sails.", "I wear size 9 shoes.", "I collect stamps."]


@pytest.fixture
def camer(camer):
    camer.add(BACKGROUND, user_id="ana", at=day(-90))
    return camer


def test_a_follow_up_finds_its_topic_and_a_change_of_subject_does_not(camer):
    camer.add("My budget for a laptop is 900 euros.", user_id="ana", at=day(-9))
    context = [user("which laptop should i buy for photo editing"), assistant("The Aero or the Zen would both do.")]
    assert "laptop" in found(camer, "so which would you go for", context=context)[0]
    assert found(camer, "Who wrote Middlemarch?", context=context) == []


def test_next_week_means_the_coming_one(camer):
    camer.remember("I have a dentist appointment next week.", user_id="ana", at=day(-60))
    camer.remember("My driving test is on 12 March.", user_id="ana", at=day(-20))
    assert found(camer, "what have i got on next week", at=day(0))[0] == "My driving test is on 12 March."
    assert found(camer, "anything on tmrw", at=day(6))[0] == "My driving test is on 12 March."


def test_use_to_is_not_used_to(camer):
    tell(camer, "I track my runs with Strava.", "I now track my runs with Garmin instead.")
    assert "Garmin" in found(camer, "What do I use to track my runs?")[0]


@pytest.mark.parametrize(
    ("fact", "request_"),
    [("I'm sober.", "What wine should I get for dinner tonight?"), ("We use Tailwind.", "make this button look nicer")],
)
def test_a_request_finds_a_need_that_it_does_not_name(camer, fact, request_):
    camer.add(fact, user_id="ana")
    assert fact in found(camer, request_)
    assert found(camer, "How far away is the Moon?") == []


@pytest.mark.parametrize("pages", [1, 200])
def test_a_question_in_the_middle_of_a_long_query_is_read(camer, pages):
    filler = " ".join(f"Clause {n} of the tariff applies to freight weighed at the depot." for n in range(40 * pages))
    assert "I play the tuba." in found(camer, f"{filler} Which tuba mouthpiece suits me? {filler}")


def test_with_no_k_a_list_gets_many_hits_and_a_single_fact_few(camer):
    towns = ["Riga", "Rome", "Reno", "Porto", "Quito", "Hanoi", "Cairo", "Osaka", "Perth"]
    tell(camer, *(f"I visited {town} on holiday." for town in towns))
    assert len(found(camer, "Which cities have I visited on holiday?", k=None)) >= len(towns)
    assert len(found(camer, "What is my shoe size?", k=None)) < 5
    assert 0 < camer.search("Which cities have I visited?", user_id="ana", k=None, max_tokens=80).tokens <= 80


def test_a_message_with_no_text_is_sent_to_no_embedder():
    sent = []
    with Camer(":memory:", embedder=lambda texts: sent.extend(texts) or FakeEmbedder()(texts)) as camer:
        camer.add("Always reply in French.", user_id="ana", kind="instruction")
        sent.clear()
        image = [user([{"type": "image_url", "image_url": {"url": "data:,"}}])]
        assert camer.remember(image, user_id="ana").decisions[0].code == "empty"
        assert ("French" in camer.recall("", user_id="ana").text, sent) == (True, [])


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("I attended a pottery workshop in the old mill.", "How many weeks ago did I attend the pottery workshop?"),
        ("I took a ten-day break from social media.", "How many days did my break from social media last?"),
        ("I went to two jazz events in the park.", "Have I ever attended any jazz events?"),
    ],
)
def test_a_question_that_only_sounds_like_a_lookup_is_searched(camer, fact, question):
    camer.add(fact, user_id="ana", at=day(-40))
    camer.add("My driving test is on 12 March.", user_id="ana", at=day(-1))
    assert found(camer, question, at=day(0))[0] == fact


def test_a_topic_counts_for_less_the_more_memories_have_it(camer):
    def bonus():
        hits = camer.search("What pets do I have?", user_id="ana", k=99).hits
        return next(hit.signals["topic"] for hit in hits if "Miso" in hit.memory.text)

    camer.add("I have a cat called Miso.", user_id="ana")
    alone = bonus()
    camer.add([f"I have a dog called Rex number {number}." for number in range(30)], user_id="ana")
    assert 0 < bonus() < alone / 2
