"""The paper's ablations and baselines, as settings of the engine."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from camer_integrations.common.validation import MAX_K
from camer_integrations.settings import DecayModel, Settings
from camer_integrations.state.weights import Floats

PRIMARY, EMBEDDING_ONLY, NO_GATE = "CAMeR (-MLP)", "Embedding-only gate", "Uniform+NoGate"
DECAY_ONLY, DEFAULT, FULL_HISTORY, NO_MEMORY = "Decay only", "Camer's default", "Full history", "No memory"


@dataclass(frozen=True, slots=True)
class Condition:
    """One variant to compare. Each recall asks for `k` hits, and a weight below `delete_below` deletes a memory."""

    settings: Settings
    k: int = 5
    delete_below: float = 0.0
    stores: bool = True


class Oblivion:
    """w *= exp(-0.01 Δt) in every round, where Δt is the rounds since the memory was last matched."""

    def rates(self, weights: Floats, frequencies: Floats, gaps: Floats) -> Floats:
        return np.exp(-0.01 * gaps)


@dataclass(slots=True)
class Ebbinghaus:
    """SuperLocalMemory's exp(-t / S), where S starts at 5 and gains 2 with each review."""

    round: int = 0
    """The current round, which the caller must set. It turns the engine's reviews per round into a total."""

    def rates(self, weights: Floats, frequencies: Floats, gaps: Floats) -> Floats:
        return np.exp(-1 / (5 + 2 * frequencies * self.round))


def conditions(per_memory: DecayModel, shared: DecayModel) -> dict[str, Condition]:
    def baseline(**changes: Any) -> Settings:
        return Settings.paper(gate_cosine_share=1, long_term_rate=0, **changes)

    return {
        PRIMARY: Condition(Settings.paper()),
        EMBEDDING_ONLY: Condition(Settings.paper(gate_cosine_share=1)),
        NO_GATE: Condition(Settings.paper(gate_threshold=-1)),
        "CAMeR-Full (MLP)": Condition(Settings.paper(learned_decay=per_memory)),
        "-KG / -Jaccard (MLP)": Condition(Settings.paper(learned_decay=per_memory, gate_cosine_share=1)),
        "Jaccard-Only (MLP)": Condition(Settings.paper(learned_decay=per_memory, gate_cosine_share=0)),
        "Global-MLP": Condition(Settings.paper(learned_decay=shared)),
        "-LongTerm (MLP)": Condition(Settings.paper(learned_decay=per_memory, long_term_rate=0)),
        DEFAULT: Condition(Settings()),
        "Memory-R1": Condition(baseline(reinforcement=0.15), delete_below=0.05),
        "Oblivion": Condition(baseline(learned_decay=Oblivion())),
        # The paper's prose reads Oblivion's formula differently, as a total decay of exp(-0.01 * 100) after 100 rounds.
        "Oblivion, one step": Condition(baseline(decay=float(np.exp(-0.01)))),
        "SuperLocalMemory": Condition(baseline(learned_decay=Ebbinghaus(), reinforcement=1)),
        # Two controls that the paper lacks: what the keywords add to the gate, and what the order of arrival does.
        "Gate without its keyword term": Condition(Settings.paper(gate_cosine_share=1, gate_threshold=0.25 / 0.6)),
        DECAY_ONLY: Condition(Settings.paper(gate_threshold=1)),
        FULL_HISTORY: Condition(Settings.paper(gate_threshold=1, decay=1), k=MAX_K),
        NO_MEMORY: Condition(Settings.paper(), stores=False),
    }
