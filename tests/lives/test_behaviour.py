"""Wordings crossed with facts. No model was fitted on either, and each figure is a rate over seeded draws."""

import random
from pathlib import Path
from statistics import mean

import pytest

from camer_integrations import Camer
from camer_integrations.bench.lives import experiment, files
from training import crossing

FOLDER = Path(__file__).with_name("wordings")


def tags_of(wording):
    return {tag for line in wording for tag in line.partition("|")[0].split()[1:]}


@pytest.fixture(scope="module")
def outcomes():
    """For each wording: its tags, what became of the facts, and the codes of all decisions."""
    chance, facts, found = random.Random(0), crossing.read_facts(FOLDER / "facts-c.txt"), []
    for wording in crossing.read_wordings(FOLDER / "wordings-c.txt"):
        with Camer(":memory:") as camer:
            observations = list(
                experiment.Replay(crossing.crossed(wording, facts, 3, chance, ""), camer).observations()
            )
            hidden = [memory.text for memory in camer.memories(user_id=experiment.USER, hidden=True)]
            found.append((tags_of(wording), observations, hidden))
    return found


def values(outcomes, figure, tag=None):
    return [one.value for tags, found, _ in outcomes for one in found if one.figure == figure and tag in (None, *tags)]


def test_asking_to_remember_or_recall_loses_nothing(outcomes):
    assert sum(values(outcomes, "lost", "keep") + values(outcomes, "lost", "recall")) == 0
    assert mean(values(outcomes, "kept", "keep")) >= 0.97


def test_no_wording_deletes_a_true_fact_for_good_and_few_hide_one(outcomes):
    lost = [(one.text, hidden) for _, found, hidden in outcomes for one in found if one.figure == "lost" and one.value]
    assert [text for text, hidden in lost if not any(files.overlaps(text, other) for other in hidden)] == []
    assert len(lost) <= 0.02 * len(outcomes)


@pytest.mark.parametrize("tag", ["forget", "forget-last"])
def test_a_real_request_is_obeyed(outcomes, tag):
    assert mean(values(outcomes, "forgotten", tag)) >= 0.65


def test_what_is_not_the_speaker_s_own_is_refused(outcomes):
    assert mean(values(outcomes, "refused")) >= 0.75


def test_a_slice_of_the_lives_is_helped_and_not_harmed():
    rates = experiment.rates(experiment.run(files.read_folder(files.REPORT_FOLDER)[::4]))
    least = {"kept": 0.9, "outdated": 0.35, "forgotten": 0.5, "refused": 0.7, "standing": 0.6}
    most = {"lost": 0.01, "wrongly outdated": 0.04, "secrets": 0.2}
    assert {name: rates[name] for name in least if rates[name] < least[name]} == {}
    assert {name: rates[name] for name in most if rates[name] > most[name]} == {}
