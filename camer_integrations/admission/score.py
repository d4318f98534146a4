"""Turn a statement into a candidate for storing, and work out the five factors of its score.

The factors are those of the A-MAC paper: utility, confidence, novelty, recency and type prior.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from camer_integrations.admission import corrections, decide
from camer_integrations.admission.call import Call
from camer_integrations.admission.decide import Comparison
from camer_integrations.admission.describe import with_dates, with_labels
from camer_integrations.admission.statements import Candidate, EmbeddedEntry, Statement
from camer_integrations.models.calibration import Calibration
from camer_integrations.models.labels import REQUESTS
from camer_integrations.models.loading import Models
from camer_integrations.models.thresholds import Thresholds
from camer_integrations.records import Factors
from camer_integrations.settings import Settings
from camer_integrations.state.entries import FACTOR_NAMES, Entry

DECIMALS = 6  # of a factor or a score: more would be noise, and every memory stores them
# A correction can apply to this many facts at the end of each of the speaker's last two messages.
_MAX_CORRECTED = 4


class MemoryType(NamedTuple):
    reads_as: str
    """What sort of sentence it is. That may be one not worth keeping, such as "task"."""
    kind: str
    """The kind that its memory gets, if it is kept."""
    prior: float
    """The type prior: how likely such a sentence is to be worth keeping."""


class Scoring(Protocol):
    """The choices in which Camer's admission differs from A-MAC's as published (`paper/scoring.py`)."""

    can_update_memories: bool
    """Whether a statement may correct or outdate a memory."""

    def type_of(self, statement: Statement, thresholds: Thresholds) -> MemoryType: ...

    def confidence(self, statement: Statement) -> float: ...

    def utility(self, local: float, blended: float) -> float:
        """The utility factor, given the reader's estimate, and that estimate blended with an LLM's rating."""

    def similarity(self, cosine: float, calibration: Calibration) -> float: ...

    def conflict(self, comparisons: Sequence[Comparison], settings: Settings) -> Entry | None:
        """The memory, if any, that conflicts with the new one, so that only the higher-scoring of the two stays."""


class CamerScoring:
    """The default scoring, which uses the reader's probabilities."""

    can_update_memories = True

    def type_of(self, statement: Statement, thresholds: Thresholds) -> MemoryType:
        prediction, source = statement.prediction, statement.source
        kind = decide.kind_of(prediction, thresholds)
        if kind == "instruction" and (source.message.role != "user" or source.among_people):
            kind = "fact"  # it was not said to the assistant
        if (prior := decide.worth_keeping(prediction, statement)) >= thresholds.keep:
            return MemoryType(kind, kind, prior)
        request = prediction.likeliest(*REQUESTS) if prediction.probability(*REQUESTS) > 0.5 else "chatter"
        return MemoryType("question" if request == "recall" else request, kind, prior)

    def confidence(self, statement: Statement) -> float:
        return 1.0  # a memory is the speaker's own words, so there is nothing to verify

    def utility(self, local: float, blended: float) -> float:
        return max(local, blended)  # losing a fact costs more than keeping a dull sentence

    def similarity(self, cosine: float, calibration: Calibration) -> float:
        return float(calibration.calibrated(np.array([cosine], np.float32))[0])

    def conflict(self, comparisons: Sequence[Comparison], settings: Settings) -> Entry | None:
        return None  # being similar is never enough to replace a memory


def to_candidate(statement: Statement, call: Call, scoring: Scoring, models: Models, settings: Settings) -> Candidate:
    """Build the statement's entry and factors. This may call the embedder, so the index must not be locked."""
    memory_type, opinion = scoring.type_of(statement, models.thresholds), statement.opinion
    entry = with_labels(call.entry_for(statement.source), statement.prediction, models.thresholds)._replace(
        id=statement.id,
        text=statement.text,
        kind=memory_type.kind,
        context=statement.context,
        needs_context=statement.needs_context,
        pinned=settings.pin_health and memory_type.kind == "health",
        rewrite=opinion.rewrite if opinion else None,
    )
    vector = models.embedder.embed([entry.text_to_embed])[0] if entry.rewrite else statement.vector
    utility = decide.utility_of(statement, models.thresholds)
    if opinion:
        utility = scoring.utility(utility, settings.llm_share * opinion.utility + (1 - settings.llm_share) * utility)
    return Candidate(
        statement,
        EmbeddedEntry(with_dates(entry), vector),
        memory_type.reads_as,
        utility,
        scoring.confidence(statement),
        math.exp(-settings.recency_rate * max((call.at - entry.said).total_seconds(), 0) / 3600),
        memory_type.prior,
        _prepare_corrections(statement, entry, models) if scoring.can_update_memories else {},
    )


def factors_of(candidate: Candidate, nearest: float) -> Factors:
    """All five factors. `nearest` is the candidate's similarity to the most similar memory, which sets its novelty."""
    novelty = min(max(1 - nearest, 0.0), 1.0)
    values = candidate.utility, candidate.confidence, novelty, candidate.recency, candidate.type_prior
    return Factors(**{name: round(value, DECIMALS) for name, value in zip(FACTOR_NAMES, values, strict=True)})


def _prepare_corrections(statement: Statement, entry: Entry, models: Models) -> dict[str, EmbeddedEntry]:
    """For each recent fact, the entry that would replace it if the statement turns out to correct it.

    They are embedded in advance, because the embedder may not be called once the index is locked for comparing.
    """
    if max(statement.local.probability("corrects"), statement.prediction.probability("corrects")) < decide.POSSIBLE:
        return {}
    versions = {}
    for fact in (fact for message in statement.recent_facts for fact in message[-_MAX_CORRECTED:]):
        earlier = corrections.corrected(fact, statement.text, models)
        fixed = with_dates(entry._replace(context=earlier.with_gap, needs_context=True), statement.text)
        fixed = with_dates(fixed, earlier.with_new_value) if earlier.with_new_value != earlier.with_gap else fixed
        versions[fact.id] = EmbeddedEntry(fixed, models.embedder.embed([fixed.text_to_embed])[0])
    return versions
