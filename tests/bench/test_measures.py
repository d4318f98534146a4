"""The benchmarks' arithmetic, against values worked out independently."""

import math
from collections import Counter

import numpy as np
import pytest

from camer_integrations import Decision, Factors, Policy, Settings
from camer_integrations.bench.admission.experiment import Replay, cross_validate
from camer_integrations.bench.admission.measures import at_held_out_thresholds, measures
from camer_integrations.bench.estimates import estimate, shown
from camer_integrations.bench.locomo import Question
from camer_integrations.bench.memoised import MemoisedStack
from camer_integrations.bench.recall.baselines import bm25_scores
from camer_integrations.bench.recall.evidence import evidence_recall
from camer_integrations.bench.retention.conditions import Condition, conditions
from camer_integrations.bench.retention.schedule import Cluster, Round, clusters_of, schedule
from camer_integrations.bench.retention.trial import figures, run_trial
from camer_integrations.policy_fitting import Turns
from camer_integrations.state.entries import Entry

DOGS = Cluster("Dogs", 1, ["User has a greyhound called Pepper."], ["Tell me about my greyhound Pepper."])
TAXES = Cluster("Taxes", 0, ["User files a tax return in April."], [])
IDLE = Round([], "Why do volcanoes erupt?", DOGS)
# Nothing is stored in round 1; both memories arrive in round 2; the greyhound is asked about in round 4 of 6.
ROUNDS = [
    IDLE,
    IDLE._replace(arrivals=[(cluster.memories[0], cluster) for cluster in (DOGS, TAXES)]),
    IDLE,
    IDLE._replace(query=DOGS.queries[0]),
    IDLE,
    IDLE,
]


@pytest.fixture(scope="module")
def stack():
    return MemoisedStack(Settings())


@pytest.mark.parametrize(
    ("name", "asked", "ignored"),
    [
        ("CAMeR (-MLP)", 0.99**2, 0.99**5),
        ("Memory-R1", 0.99**2, 0.99**5),
        ("Oblivion", math.exp(-0.01 * (1 + 2)), math.exp(-0.01 * (1 + 2 + 3 + 4 + 5))),
        ("Oblivion, one step", math.exp(-0.02), math.exp(-0.05)),
        ("SuperLocalMemory", math.exp(-2 / 7), math.exp(-5 / 5)),
        ("Decay only", 0.99**5, 0.99**5),
        ("Full history", 1, 1),
    ],
)
def test_each_condition_follows_its_formula(stack, name, asked, ignored):
    found = figures(run_trial(conditions(None, None)[name], ROUNDS, stack), [DOGS, TAXES])
    assert (found["weight of Dogs"], found["weight of Taxes"]) == pytest.approx((asked, ignored))
    assert found["gap by cluster"] == pytest.approx(asked - ignored)


def test_the_figures_of_a_trial(stack):
    found = figures(run_trial(Condition(Settings.paper()), ROUNDS, stack), [DOGS, TAXES])
    gaps = [1 - 0.99**3, 0.99 - 0.99**4, 0.99**2 - 0.99**5]
    assert (found["scissors gap"], found["decay divergence"]) == pytest.approx((gaps[-1], sum(gaps) / 3))
    assert (found["rho"], found["gate precision"], found["precision"]) == pytest.approx((1, 1, 5 * 0.5 / 6))


def test_a_memory_below_the_deletion_threshold_goes(stack):
    trial = run_trial(Condition(Settings.paper(), delete_below=0.965), ROUNDS, stack)
    assert [len(pool) for pool in trial.pools] == [0, 2, 2, 2, 1, 1]


def test_the_training_states_are_what_the_engine_gives_a_decay_model(stack):
    given = set()

    class Recorder:
        def rates(self, weights, frequencies, gaps):
            given.update(zip(weights, frequencies, gaps, strict=True))
            return np.full(len(weights), 0.99)

    states = run_trial(Condition(Settings.paper(learned_decay=Recorder())), schedule("small", 0), stack).states()
    assert len(states) == 14 * 20
    assert set(states) == given


def test_the_sets_have_the_papers_structure():
    large = clusters_of("large")
    assert [len(set(cluster.memories)) for cluster in large] == [10, 10, 10, 10, 10, 10, 8, 8]
    assert [cluster.share for cluster in large] == [37, 19, 19, 16, 11, 9, 7, 0]
    topics = Counter()
    for seed in range(20):
        for number, round_ in enumerate(schedule("large", seed), 1):
            assert all(cluster.window[0] <= number <= cluster.window[1] for _, cluster in round_.arrivals)
            topics[round_.topic] += 1
    assert [topics[cluster] / 2000 for cluster in large] == pytest.approx([c.share / 118 for c in large], abs=0.03)
    assert schedule("large", 1) == schedule("large", 1) != schedule("large", 2)


def test_an_interval_is_students():
    figure = estimate([1, 2, None, 3])
    assert figure == {"mean": 2, "margin": pytest.approx(4.3027 / math.sqrt(3), abs=1e-4), "n": 3}
    assert shown(figure, runs=4) == "2.000 ±2.484 (3)"


def test_precision_recall_f1_and_auc():
    scores, labels = np.array([0.9, 0.6, 0.6, 0.7, 0.1]), np.array([True, True, False, False, False])
    expected = {"admitted": 0.8, "precision": 0.5, "recall": 1, "F1": 2 / 3, "AUC": 4.5 / 6}
    assert measures(scores > 0.5, labels, scores) == pytest.approx(expected)


def test_nothing_is_fitted_on_the_fold_that_judges_it():
    """The two folds want opposite things, so whatever fits one is wrong on the other."""
    labels, first = np.array([True, False, True, False]), np.array([True, True, False, False])
    admitted = at_held_out_thresholds(np.array([0.3, 0.2, 0.9, 0.8]), labels, [first, ~first])
    assert admitted.tolist() == [False, False, True, True]

    def decided(utility):
        factors = Factors(utility=utility, confidence=0, novelty=0, recency=0, type_prior=1 - utility)
        return [
            Decision(action="rejected", code="low_score", text="", score=0, factors=factors, reason="", kind="fact")
        ]

    decisions = [decided(utility) for utility in (1, 0, 0, 1)]
    outcome, _ = cross_validate(Replay(Policy(), decisions, [], Turns.of(decisions, labels)), [first, ~first])
    assert outcome.admitted.tolist() == (~labels).tolist()


def test_bm25():
    [scores] = bm25_scores(["cats chase cats", "dogs", "the dogs chase"], ["Is it a cat?"])
    assert scores == pytest.approx([math.log(1 + 2.5 / 1.5) * 2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 2)), 0, 0])


def test_recall_counts_turns_not_memories():
    sources = [["a"], ["a"], ["b", "c"], ["d"]]
    ranked = [Entry("", "", "2024-01-01", 0, source_ids=ids).to_memory(1, 0, False) for ids in sources]
    assert [evidence_recall(Question("", frozenset("cd")), ranked, k) for k in (2, 3, 4)] == [0, 0.5, 1]
