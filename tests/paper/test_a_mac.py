"""Admission under `Settings.paper()`, against A-MAC's published definitions."""

import math
from dataclasses import astuple
from datetime import UTC, datetime, timedelta

import pytest

from camer_integrations import Camer, Settings

NOW = datetime(2025, 3, 1, tzinfo=UTC)


@pytest.fixture
def ratings():
    """The LLM's next replies."""
    return []


@pytest.fixture
def paper(ratings):
    with Camer(":memory:", settings=Settings.paper(), llm=lambda _: f"1: {ratings.pop(0) if ratings else 6}") as camer:
        yield camer


def decision(camer, text, **options):
    [made] = camer.remember(text, user_id="ana", **options).decisions
    return made


def test_the_score_is_the_published_sum_of_the_five_factors(paper):
    paper.add("I collect old maps.", user_id="ana")
    text = "I love hiking in the mountains."
    cosine = paper.search(text, user_id="ana").hits[0].cosine
    made = decision(paper, [{"role": "user", "content": text, "at": NOW - timedelta(hours=48)}], at=NOW)
    expected = [6 / 9, 1, 1 - cosine, math.exp(-0.48), 0.9]
    assert astuple(made.factors) == pytest.approx(expected, abs=1e-5)
    assert made.score == pytest.approx(0.1 * sum(expected[:4]) + 0.6 * expected[4], abs=1e-5)
    assert (made.action, made.scorer, paper.settings.policy.threshold) == ("admitted", "llm", 0.55)


@pytest.mark.parametrize(
    ("text", "prior", "action"),
    [
        ("I prefer tea to coffee.", 0.9, "admitted"),
        ("My name is Ana.", 0.9, "admitted"),
        ("The office is in Ghent.", 0.7, "admitted"),
        ("I will visit Oslo next spring.", 0.5, "admitted"),
        ("Sounds good to me.", 0.5, "admitted"),
        ("I'm feeling tired right now.", 0.2, "rejected"),
    ],
)
def test_the_type_prior_is_by_rule(paper, text, prior, action):
    made = decision(paper, text)
    assert (made.factors.type_prior, made.action) == (prior, action)


def test_confidence_is_the_best_rouge_l_against_a_turn(paper):
    message = "I love green tea. My old bicycle needs two new tyres."
    alone = paper.assess(message, user_id="ana").decisions[0]
    assert alone.factors.confidence == pytest.approx(2 * 4 / (4 + 11))
    context = [{"role": "user", "content": "I really love tea."}]
    supported = paper.assess(message, context=context, user_id="ana").decisions[0]
    assert supported.factors.confidence == pytest.approx(2 * 3 / (4 + 4))


def test_the_one_llm_call_sees_the_last_five_turns():
    prompts = []
    context = [{"role": "user", "content": f"Turn number {number}."} for number in range(1, 8)]
    with Camer(":memory:", settings=Settings.paper(), llm=lambda prompt: prompts.append(prompt) or "1: 5") as camer:
        decision(camer, "I love hiking.", context=context)
    [prompt] = prompts
    assert [number for number in range(1, 8) if f"Turn number {number}." in prompt] == [3, 4, 5, 6, 7]


OLD, NEW = "I love running 5 kilometres before breakfast.", "I love running 8 kilometres before breakfast."


@pytest.mark.parametrize(("scores", "action", "kept"), [([0, 9], "merged", NEW), ([9, 9], "rejected", OLD)])
def test_a_conflict_is_merged_only_if_the_candidate_scores_higher(paper, ratings, scores, action, kept):
    ratings += scores
    old, new = decision(paper, OLD), decision(paper, NEW)
    assert 1 - new.factors.novelty > paper.settings.merge_similarity
    assert (new.action, new.score > old.score) == (action, action == "merged")
    assert [(memory.id, memory.text) for memory in paper.memories(user_id="ana")] == [(old.memory_id, kept)]


def test_the_similarity_of_a_conflict_is_a_setting():
    with Camer(":memory:", settings=Settings.paper(merge_similarity=0.999)) as camer:
        assert [decision(camer, text).action for text in (OLD, NEW)] == ["admitted", "admitted"]
