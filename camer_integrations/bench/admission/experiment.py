"""Replay each dialogue under both presets, then fit and ablate on the factors that the engine gave."""

import time
from dataclasses import asdict, astuple, dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from camer_integrations.bench import locomo, output
from camer_integrations.bench.admission.judge import judge_dialogue
from camer_integrations.bench.admission.measures import at_held_out_thresholds, auc, f1, measures
from camer_integrations.bench.locomo import Dialogue
from camer_integrations.bench.memoised import USER
from camer_integrations.engine.camer import Camer
from camer_integrations.errors import InputError
from camer_integrations.models.embedders import PAPER_MODEL, load_embedder
from camer_integrations.models.llms import LLM, load_llm
from camer_integrations.policy import Policy
from camer_integrations.policy_fitting import THRESHOLDS, WEIGHTS, Turns, best_policy, f1_curve
from camer_integrations.records import Decision
from camer_integrations.settings import Settings
from camer_integrations.state.entries import FACTOR_NAMES
from camer_integrations.state.weights import Floats, Mask

PAPER, DEFAULT = "A-MAC", "Camer's default"
_FOLDS = 5


@dataclass(frozen=True, slots=True)
class Replay:
    """What one preset decided for every turn of every dialogue, and how long each turn took."""

    policy: Policy
    decisions: list[list[Decision]]
    seconds: list[float]
    turns: Turns

    @property
    def admitted(self) -> Mask:
        return np.array(
            [any(decision.action != "rejected" for decision in turn_decisions) for turn_decisions in self.decisions]
        )

    @property
    def scores(self) -> Floats:
        return self.turns.scores(_weights(self.policy))


class Outcome(NamedTuple):
    """One method's result for each turn: whether it was admitted and, if known, its score and the time taken."""

    admitted: Mask
    scores: Floats | None = None
    seconds: list[float] | None = None


def run(dialogues: list[Dialogue], llm: str | None, seed: int) -> dict[str, Any]:
    if len(dialogues) < 2:
        raise InputError("Cross-validation is split by dialogue, so the file needs at least two.")
    chance = np.random.default_rng(seed)
    labels = np.concatenate([dialogue.labels for dialogue in dialogues])
    dialogue_of = np.repeat(np.arange(len(dialogues)), [len(dialogue.turns) for dialogue in dialogues])
    fold_of = chance.permutation(len(dialogues)) % _FOLDS
    folds = [fold_of[dialogue_of] == fold for fold in np.unique(fold_of)]

    outcomes, unusable = {}, {}
    # The judge runs first because it raises if the LLM cannot be reached, whereas the replays would fall back on the
    # local scorer.
    if judge := load_llm(llm, Settings().llm_timeout):
        outcomes["LLM-only judge"], unusable["LLM-only judge"] = _run_judge(dialogues, judge)
    presets = {PAPER: Settings.paper(), DEFAULT: Settings()}
    replays = {name: _replay(dialogues, name, settings, llm) for name, settings in presets.items()}
    fitted, ablations = {}, {}
    for name in output.track(replays, "Fitting policies"):
        replay = replays[name]
        outcomes[name] = Outcome(replay.admitted, replay.scores, replay.seconds)
        outcomes[f"{name}, refitted"], fitted[name] = cross_validate(replay, folds)
        ablations[name] = _ablations(replay, folds, outcomes[f"{name}, refitted"])
        unusable[name] = sum(
            decision.scorer == "fallback" for turn_decisions in replay.decisions for decision in turn_decisions
        )
    outcomes |= _baselines(replays[PAPER].turns, folds, chance)

    return {
        "data": locomo.summary(dialogues),
        "seed": seed,
        "llm": llm,
        "unusable LLM replies": unusable,
        "methods": {
            name: measures(outcome.admitted, labels, outcome.scores)
            | {"ms a turn": outcome.seconds and 1000 * float(np.mean(outcome.seconds))}
            for name, outcome in outcomes.items()
        },
        "policies": {name: [asdict(policy) for policy in policies] for name, policies in fitted.items()},
        "ablations": ablations,
        "thresholds": THRESHOLDS.tolist(),
        "F1 by threshold": {name: f1_curve(replay.scores, labels).tolist() for name, replay in replays.items()},
        "dialogues": [
            {"name": dialogue.name, "fold": int(fold_of[i]) + 1}
            | {name: measures(o.admitted[dialogue_of == i], labels[dialogue_of == i]) for name, o in outcomes.items()}
            for i, dialogue in enumerate(dialogues)
        ],
    }


def _replay(dialogues: list[Dialogue], name: str, settings: Settings, llm: str | None) -> Replay:
    decisions, seconds = [], []
    for dialogue in output.track(dialogues, f"Replaying with {name}"):
        # Keywords are used by CAMeR's gate and not by admission. Using tf-idf keeps KeyBERT's time out of A-MAC's
        # timings.
        with Camer(":memory:", settings=settings, llm=llm, keywords="tf-idf") as camer:
            camer.search("Load the models before the clock starts.", user_id=USER)
            for place in range(len(dialogue.turns)):
                start = time.perf_counter()
                decisions.append(dialogue.remember(place, camer))
                seconds.append(time.perf_counter() - start)
    labels = [label for dialogue in dialogues for label in dialogue.labels]
    return Replay(settings.policy, decisions, seconds, Turns.of(decisions, labels))


def _run_judge(dialogues: list[Dialogue], llm: LLM) -> tuple[Outcome, int]:
    """Run the LLM-only judge. Return its outcome and the number of unusable replies."""
    embedder = load_embedder(PAPER_MODEL)
    verdicts = []
    for dialogue in output.track(dialogues, "Asking the LLM alone"):
        verdicts.append(judge_dialogue(dialogue, llm, embedder))
    outcome = Outcome(np.concatenate([v.kept for v in verdicts]), seconds=[s for v in verdicts for s in v.seconds])
    return outcome, sum(v.unusable for v in verdicts)


def _weights(policy: Policy) -> Floats:
    return np.array(astuple(policy)[: len(FACTOR_NAMES)])


def cross_validate(replay: Replay, folds: list[Mask], grid: Floats = WEIGHTS) -> tuple[Outcome, list[Policy]]:
    """Each fold is judged by the policy fitted on the others. Its scores are margins over that policy's threshold."""
    margins, policies = np.zeros(len(replay.decisions)), []
    for held_out in folds:
        training = Turns.of(compress(replay.decisions, ~held_out), replay.turns.labels[~held_out])
        policies.append(policy := best_policy(training, replay.policy, grid))
        margins[held_out] = replay.turns.scores(_weights(policy))[held_out] - policy.threshold
    return Outcome(margins >= 0, margins), policies


def _ablations(replay: Replay, folds: list[Mask], refitted: Outcome) -> dict[str, dict[str, float | None]]:
    """Measure each factor: its AUC alone, and the change in F1 without it, both before and after refitting."""
    turns, threshold = replay.turns, replay.policy.threshold
    ablations = {}
    for place, factor in enumerate(FACTOR_NAMES):
        only = np.eye(len(FACTOR_NAMES))[place]
        rest = _weights(replay.policy) * (1 - only)
        removed = turns.scores(rest / rest.sum()) >= threshold
        without = cross_validate(replay, folds, WEIGHTS[WEIGHTS[:, place] == 0])[0].admitted
        ablations[factor] = {
            "AUC alone": auc(turns.scores(only), turns.labels),
            "F1 change, removed": f1(removed, turns.labels) - f1(replay.scores >= threshold, turns.labels),
            "F1 change, refitted without": f1(without, turns.labels) - f1(refitted.admitted, turns.labels),
        }
    return ablations


def _baselines(turns: Turns, folds: list[Mask], chance: np.random.Generator) -> dict[str, Outcome]:
    """Compute the baselines from A-MAC's factors.

    Where a baseline calls for importance, utility is used. For relevance, the cosine to the nearest memory is used.
    """
    utility, _, novelty, recency, _ = turns.factors.T
    relevance = np.where(turns.factors.any(axis=1), 1 - novelty, 0)  # a refused candidate has no factors
    mixes = {
        "Equal weights": turns.factors.mean(axis=1),
        "MemGPT-style": 0.4 * recency + 0.6 * utility,
        "MemoryBank-style": (recency + relevance + utility) / 3,
    }
    coins = chance.random(len(turns.labels))
    outcomes = {"Admit all": Outcome(np.ones_like(turns.labels)), "Random": Outcome(coins >= 0.5, coins)}
    for name, mix in mixes.items():
        scores = np.maximum.reduceat(mix, turns.first_rows)
        outcomes[name] = Outcome(at_held_out_thresholds(scores, turns.labels, folds), scores)
    return outcomes
