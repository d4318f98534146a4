import pytest

from camer_integrations import Camer, ModelError, Settings
from tests.helpers import day, found, tell, user

FACTS = ["I keep bees.", "I play the tuba.", "I work as a vet.", "My brother sails.", "I'm allergic to walnuts."]


@pytest.fixture
def camer(camer):
    camer.add(FACTS, user_id="ana", at=day(-30))
    return camer


def test_a_hit_shows_the_gate(camer):
    hit = camer.search("Do I play the tuba well?", user_id="ana").hits[0]
    assert (hit.memory.text, hit.jaccard, hit.activated) == ("I play the tuba.", 1.0, True)
    assert hit.gate == pytest.approx(0.6 * hit.cosine + 0.4 * hit.jaccard)


@pytest.mark.parametrize("query", ["Prove that the square root of 2 is irrational.", "Who wrote Middlemarch?", ""])
def test_an_unrelated_query_finds_nothing(camer, query):
    result = camer.search(query, user_id="ana")
    assert (result.hits, result.text, result.tokens) == ([], "", 0)


def test_a_request_finds_the_constraint_that_it_must_respect(camer):
    assert "I'm allergic to walnuts." in found(camer, "What cake should I bake for Sunday?")


def test_a_changed_fact_ranks_first_by_when_it_was_said(camer):
    camer.remember("We've relocated to Bergen.", user_id="ana", at=day(9))
    camer.remember("I live in Oslo.", user_id="ana", at=day(1))
    camer.remember("My sister lives in Lima.", user_id="ana", at=day(20))
    result = camer.search("Where do I live?", user_id="ana")
    assert [hit.memory.text for hit in result.hits[:2]] == ["We've relocated to Bergen.", "I live in Oslo."]
    assert all(hit.score == pytest.approx(sum(hit.signals.values()), abs=1e-5) for hit in result.hits)
    assert all(hit.cosine == hit.signals["cosine"] for hit in result.hits)
    assert found(camer, "Where do I live?", k=1) == ["We've relocated to Bergen."]


def test_identifiers_are_found_exactly(camer):
    camer.add([f"Ticket AB-{number} is open." for number in (70412, 70421, 70142)], user_id="ana")
    for number in (70412, 70421, 70142):
        assert found(camer, f"ab-{number}")[0] == f"Ticket AB-{number} is open."


def test_a_question_that_names_a_time_favours_it(camer):
    for at, place in [(0, "Riga"), (130, "Rome"), (250, "Reno")]:
        camer.remember(f"I visited {place} last week.", user_id="ana", at=day(at))
    for when, place in [("in February", "Riga"), ("last summer", "Rome"), ("in November 2025", "Reno")]:
        assert place in found(camer, f"Which city did I visit {when}?", at=day(280))[0]


def test_a_named_speaker_is_favoured(camer):
    tell(camer, [user("I drive a Volvo.", name="Ines")], [user("I drive a Fiat.", name="Omar")])
    assert found(camer, "What does Ines drive?")[0] == "I drive a Volvo."
    assert found(camer, "What is Omar's car?")[0] == "I drive a Fiat."


def test_where_needs_every_value_to_be_equal(camer):
    camer.add("I keep ants.", user_id="ana", metadata={"app": "a", "n": 1})
    camer.add("I keep moths.", user_id="ana", metadata={"app": "a", "n": True})
    assert found(camer, "What do I keep?", where={"app": "a", "n": 1.0}) == ["I keep ants."]
    assert found(camer, "What do I keep?", where={"app": "b", "n": 1}) == []


def test_what_the_prompt_shows_is_not_recalled(camer):
    tell(camer, [user("I collect stamps.", id="m1")], [user("Always reply in French.", id="m2")])
    assert "stamps" in camer.search("What do I collect?", user_id="ana").text
    text = camer.search("What do I collect?", user_id="ana", exclude_sources=["m1", "m2"]).text
    assert "stamps" not in text
    assert "French" not in text


def test_the_newest_standing_instructions_reach_every_prompt():
    with Camer(":memory:", settings=Settings(standing_limit=2)) as camer:
        tell(camer, "Always reply in French.", "Never use emojis.", "From now on, call me Captain.", "Make it rhyme.")
        result = camer.search("Who wrote Middlemarch?", user_id="ana")
    assert [memory.text for memory in result.standing] == ["From now on, call me Captain.", "Never use emojis."]
    assert result.hits == []


def test_a_lighter_memory_scores_lower(camer):
    before = camer.search("Do I keep bees?", user_id="ana").hits[0].score
    for _ in range(20):
        camer.recall("Who wrote Middlemarch?", user_id="ana")
    assert camer.search("Do I keep bees?", user_id="ana").hits[0].score == pytest.approx(
        before * (0.9 + 0.1 * 0.99**20)
    )


def test_a_cross_encoder_is_fused_with_the_ranking():
    with Camer(":memory:", reranker="cross-encoder/ms-marco-MiniLM-L6-v2") as camer:
        camer.add([*FACTS, "I bought my tuba in Leipzig for 900 euros."], user_id="ana")
        assert "Leipzig" in found(camer, "How much did my tuba cost?")[0]


class Prefers:
    def __init__(self, score):
        self.predict = lambda pairs: [score(text) for _, text in pairs]


def test_a_reranker_changes_the_order_and_its_failure_is_an_error():
    texts = ["I play the tuba.", "I play the tuba in a band.", "I play chess.", "I play darts."]
    with Camer(":memory:") as plain, Camer(":memory:", reranker=Prefers(lambda text: "band" in text)) as reranked:
        for camer in (plain, reranked):
            camer.add(texts, user_id="ana")
        assert [found(camer, texts[0], k=1) for camer in (plain, reranked)] == [texts[:1], texts[1:2]]
    with Camer(":memory:", reranker=Prefers(lambda text: float("nan"))) as camer:
        camer.add(texts, user_id="ana")
        with pytest.raises(ModelError, match="finite"):
            found(camer, texts[0])
