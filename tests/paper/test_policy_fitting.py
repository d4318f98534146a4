import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camer_integrations import Camer, Decision, Factors, InputError, ModelError, Policy, Settings, fit_policy
from camer_integrations.policy_fitting import Turns, best_policy

# This application wants preferences only, where A-MAC's published policy keeps facts and plans too.
TURNS = [
    ("I love spicy food.", True),
    ("The parcel was late.", False),
    ("I prefer window seats.", True),
    ("I will call the bank.", False),
    ({"role": "user", "content": "I hate early meetings."}, np.True_),
    ("Our printer is broken.", False),
    ("", False),
]
RULES = Settings.paper(stack="light")


def kept(texts, settings):
    with Camer(":memory:", settings=settings) as camer:
        return [camer.remember(text, user_id="ana").decisions[0].action != "rejected" for text in texts]


def test_fit_save_load_and_use(tmp_path):
    policy = fit_policy(iter(TURNS), settings=RULES)
    policy.save(tmp_path / "policy.json")
    assert (loaded := Policy.load(tmp_path / "policy.json")) == policy
    unseen = ["I enjoy long walks.", "I will water the plants."]
    assert kept(unseen, RULES) == [True, True]
    assert kept(unseen, Settings.paper(stack="light", policy=loaded)) == [True, False]


def test_labels_that_only_the_llm_explains_put_weight_on_utility():
    turns = [("I love jazz.", True), ("I love rain.", False), ("I love chess.", True), ("I love soup.", False)]
    ratings = iter([9, 0, 9, 0])
    start = Policy(utility=0, confidence=0, novelty=0, recency=0.4, type_prior=0.6, threshold=0.5)
    chosen = Settings.paper(stack="light", policy=start)
    assert fit_policy(turns, settings=chosen, llm=lambda _: f"1: {next(ratings)}").utility > 0


def test_nothing_is_fitted_on_a_failed_llm():
    with pytest.raises(ModelError, match=r"did not rate turns\[0\]"):
        fit_policy(TURNS, llm=lambda _: "OK.")


factors = st.builds(Factors, **dict.fromkeys(Factors.__slots__, st.sampled_from([0, 0.2, 0.5, 0.7, 0.9, 1])))


@settings(max_examples=15)
@given(st.lists(st.lists(factors, max_size=3), min_size=1, max_size=20), st.integers(0, 10), st.integers(0, 99))
def test_labels_that_a_policy_made_are_fitted_exactly(turns, tenths, hundredths):
    def admits(policy):
        return [any(policy.score(found) >= policy.threshold for found in turn) for turn in turns]

    weights = {"utility": tenths / 10, "confidence": 0, "novelty": 1 - tenths / 10, "recency": 0, "type_prior": 0}
    labels = admits(Policy(**weights, threshold=hundredths / 100 + 0.005))
    decisions = [
        [
            Decision(action="rejected", code="low_score", text="", score=0, factors=found, reason="", kind="fact")
            for found in turn
        ]
        for turn in turns
    ]
    fitted = admits(best_policy(Turns.of(decisions, labels), Policy()))
    assert fitted == labels or not any(labels)


@pytest.mark.parametrize(
    ("turns", "message"),
    [
        ([], "some labelled True and some labelled False"),
        ([("I live in Lyon.", True)], "some labelled True and some labelled False"),
        (["I live in Lyon."], r"turns\[0\] must be a \(message, keep\) pair"),
        ({"I live in Lyon.": True}, "must be a string or a list"),
        ([("I live in Lyon.", "False")], r"The label of turns\[0\] cannot be 'False'"),
        ([("Hi.", False), (7, True)], r"turns\[1\] must be a dict"),
        ([("Hi.", False), ({"role": "assistant", "content": "You live in Lyon."}, True)], "No policy could keep"),
        ([("Hi.", False)] * 10_001, "more than 10,000"),
    ],
    ids=range(8),
)
def test_bad_input(turns, message):
    with pytest.raises(InputError, match=message):
        fit_policy(turns)
