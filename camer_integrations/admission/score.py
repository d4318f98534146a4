"""A statement becomes a candidate for storing, and gets A-MAC's five factors."""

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
_MAX_CORRECTED = 4  # of each of the speaker's last two messages


class MemoryType(NamedTuple):
    reads_as: str
    kind: str
    """Of its memory, if it is kept."""
    prior: float


class Scoring(Protocol):
    """Where Camer's admission and A-MAC's as published differ."""

    links: bool
    """Whether a statement may correct or outdate a memory."""

    def type_of(self, statement: Statement, thresholds: Thresholds) -> MemoryType: ...

    def confidence(self, statement: Statement) -> float: ...

    def utility(self, local: float, blended: float) -> float:
        """From the local estimate, and that estimate blended with an LLM's rating."""

    def similarity(self, cosine: float, calibration: Calibration) -> float: ...

    def conflict(self, comparisons: Sequence[Comparison], settings: Settings) -> Entry | None:
        """The memory that cannot stay beside the new one."""


class CamerScoring:
    links = True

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
        return 1.0  # they are the speaker's own words

    def utility(self, local: float, blended: float) -> float:
        return max(local, blended)  # losing a fact costs more than keeping a dull sentence

    def similarity(self, cosine: float, calibration: Calibration) -> float:
        return float(calibration.calibrated(np.array([cosine], np.float32))[0])

    def conflict(self, comparisons: Sequence[Comparison], settings: Settings) -> Entry | None:
        return None  # similarity alone retires nothing


def to_candidate(statement: Statement, call: Call, scoring: Scoring, models: Models, settings: Settings) -> Candidate:
    typed, opinion = scoring.type_of(statement, models.thresholds), statement.opinion
    entry = with_labels(call.entry_for(statement.source), statement.prediction, models.thresholds)._replace(
        id=statement.id,
        text=statement.text,
        kind=typed.kind,
        context=statement.context,
        needs_context=statement.needs_context,
        pinned=settings.pin_health and typed.kind == "health",
        rewrite=opinion.rewrite if opinion else None,
    )
    vector = models.embedder.embed([entry.text_to_embed])[0] if entry.rewrite else statement.vector
    utility = decide.utility_of(statement, models.thresholds)
    if opinion:
        utility = scoring.utility(utility, settings.llm_share * opinion.utility + (1 - settings.llm_share) * utility)
    return Candidate(
        statement,
        EmbeddedEntry(with_dates(entry), vector),
        typed.reads_as,
        utility,
        scoring.confidence(statement),
        math.exp(-settings.recency_rate * max((call.at - entry.said).total_seconds(), 0) / 3600),
        typed.prior,
        _corrections(statement, entry, models) if scoring.links else {},
    )


def factors_of(candidate: Candidate, nearest: float) -> Factors:
    """`nearest` is its cosine to the most similar memory."""
    novelty = min(max(1 - nearest, 0.0), 1.0)
    values = candidate.utility, candidate.confidence, novelty, candidate.recency, candidate.type_prior
    return Factors(**{name: round(value, DECIMALS) for name, value in zip(FACTOR_NAMES, values, strict=True)})


def _corrections(statement: Statement, entry: Entry, models: Models) -> dict[str, EmbeddedEntry]:
    """Made now, in case it turns out to be a correction: the embedder is not called while memories are held."""
    if max(statement.local.probability("corrects"), statement.prediction.probability("corrects")) < decide.POSSIBLE:
        return {}
    versions = {}
    for told in (told for message in statement.recent_facts for told in message[-_MAX_CORRECTED:]):
        earlier = corrections.corrected(told, statement.text, models)
        fixed = with_dates(entry._replace(context=earlier.with_gap, needs_context=True), statement.text)
        fixed = with_dates(fixed, earlier.with_new_value) if earlier.with_new_value != earlier.with_gap else fixed
        versions[told.id] = EmbeddedEntry(fixed, models.embedder.embed([fixed.text_to_embed])[0])
    return versions
