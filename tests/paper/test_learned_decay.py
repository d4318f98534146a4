import sys

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

from camer_integrations import Camer, InputError, LearnedDecay, MissingExtraError, ModelError, Settings
from camer_integrations.retention import learned

STATES = np.random.default_rng(0).uniform([0, 0, 1], [1, 1, 20], (280, 3))
DOG, TAX, ASKED = "I have a greyhound called Pepper.", "I file a tax return in April.", "Tell me about my greyhound."


@pytest.fixture(scope="module")
def model():
    return LearnedDecay(STATES)


def test_it_is_the_papers_network(model):
    assert [tuple(p.shape) for p in model._network.parameters()] == [(16, 3), (16,), (1, 16), (1,)]  # 81 in all
    first, first_bias, second, second_bias = (p.numpy() for p in model._network.parameters())
    output = np.maximum(STATES @ first.T + first_bias, 0) @ second[0] + second_bias
    assert model.rates(*STATES.T) == pytest.approx(0.80 + 0.19 / (1 + np.exp(-output)))


def test_it_learns_the_pseudo_labels_or_your_own(model):
    labels = learned.pseudo_labels(STATES)
    assert np.abs(model.rates(*STATES.T) - labels).mean() < 0.01
    opposite = LearnedDecay(STATES, 0.80 + 0.99 - labels)
    assert spearmanr(opposite.rates(*STATES.T), labels).statistic < -0.9


def test_each_stage_does_its_part(monkeypatch):
    def trained(regression, ranking):
        monkeypatch.setattr(learned, "_REGRESSION_EPOCHS", regression)
        monkeypatch.setattr(learned, "_RANKING_EPOCHS", ranking)
        rates, labels = LearnedDecay(STATES).rates(*STATES.T), learned.pseudo_labels(STATES)
        return np.square(rates - labels).mean(), spearmanr(rates, labels).statistic

    (error, order), (regressed, _), (_, ranked) = trained(0, 0), trained(200, 0), trained(0, 100)
    assert regressed < error / 5
    assert ranked > order + 0.05


def test_a_seed_repeats_it_and_torchs_own_state_is_left_alone(model):
    before = torch.get_rng_state()
    with torch.no_grad():
        again, other = LearnedDecay(STATES), LearnedDecay(STATES, seed=1)
    assert again.rates(*STATES.T).tolist() == model.rates(*STATES.T).tolist() != other.rates(*STATES.T).tolist()
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("preset", [Settings, Settings.paper])
@pytest.mark.parametrize("per_memory", [True, False])
def test_the_engine_decays_by_it(model, preset, per_memory):
    settings = preset(learned_decay=LearnedDecay(STATES, per_memory=per_memory), stack="light")
    weights, activations, last_active = np.ones(2), np.zeros(2), np.zeros(2)
    with Camer(":memory:", settings=settings) as camer:
        camer.add([DOG, TAX], user_id="ana")
        for number in range(1, 9):
            activated = np.array([number % 3 == 0, False])
            camer.recall(ASKED if activated[0] else "Why do volcanoes erupt?", user_id="ana")
            states = np.array([weights, activations / number, number - last_active])
            rates = model.rates(*(states if per_memory else states.mean(axis=1, keepdims=True)))
            weights = np.minimum(weights * rates + 0.2 * activated, 1)
            activations, last_active = activations + activated, np.where(activated, number, last_active)
            assert [memory.weight for memory in camer.memories(user_id="ana")] == pytest.approx(weights)


def test_pinned_and_long_term_memories_keep_their_own_rates(model):
    with Camer(":memory:", settings=Settings(learned_decay=model, reinforcement=1, long_term_rate=1)) as camer:
        camer.add(DOG, user_id="ana")
        camer.add(TAX, user_id="ana", pinned=True)
        for query in (ASKED, "Why do volcanoes erupt?", "Why do volcanoes erupt?"):
            camer.recall(query, user_id="ana")
        assert [memory.weight for memory in camer.memories(user_id="ana")] == pytest.approx([0.995**2, 1])


def test_a_model_that_gives_no_valid_rate_changes_nothing():
    class Broken:
        def rates(self, weights, frequencies, gaps):
            return weights * np.nan

    with Camer(":memory:", settings=Settings(learned_decay=Broken())) as camer:
        camer.add(DOG, user_id="ana")
        with pytest.raises(ModelError, match="a rate above 0"):
            camer.recall(ASKED, user_id="ana")
        assert camer.memories(user_id="ana")[0].weight == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"states": []}, "two or more rows"),
        ({"states": STATES[:, :2]}, "two or more rows"),
        ({"states": "memories"}, "array of numbers"),
        ({"states": STATES[:, ::-1]}, "from 0 to 1"),
        ({"states": STATES * np.nan}, "from 0 to 1"),
        ({"targets": [0.9]}, "each of the 280 states"),
        ({"targets": np.ones(280)}, "from 0.80 to 0.99"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"per_memory": "no"}, "per_memory cannot be 'no'"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        LearnedDecay(**{"states": STATES} | arguments)


def test_without_torch_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r"\[paper\]"):
        LearnedDecay(STATES)
