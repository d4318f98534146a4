"""Step 2: a statement becomes a candidate for storing, and gets A-MAC's five factors."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from camer_integrations.admission.ledger import Call
from camer_integrations.admission.statements import Statement
from camer_integrations.language.claims import particulars
from camer_integrations.language.dates import find_period
from camer_integrations.language.tense import Tense
from camer_integrations.language.words import FIRST_PERSON, SECOND_PERSON, content_stems, speaks_of_self, words
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.reader import Reading
from camer_integrations.records import Factors, Scorer
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index

_RARE_SHARE = 0.005  # of the user's memories
_TENSE_OF: dict[str, Tense] = {"event": "past", "plan": "future"}
_SURE = 4.0  # log odds beyond which the reader's certainty adds no more


class Verdict(NamedTuple):
    """An LLM's opinion of a candidate."""

    utility: float
    link: str = "new"
    """Or "repeats", "adds" or "changes"."""
    to: tuple[str, ...] = ()
    """The ids of memories, or of statements earlier in the call."""


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """A statement with all that can be known of it without the user's latest memories."""

    statement: Statement
    entry: Entry
    vector: Vectors
    kind: str
    """What it reads as, which need not be a kind worth keeping."""
    type_prior: float
    confidence: float
    recency: float
    verdict: Verdict | None = None
    scorer: Scorer = "local"
    notes: tuple[str, ...] = ()

    def factors(self, utility: float, novelty: float) -> Factors:
        return Factors(
            utility=utility,
            confidence=self.confidence,
            novelty=novelty,
            recency=self.recency,
            type_prior=self.type_prior,
        )


class Typing(Protocol):
    """The part of a preset that scoring needs."""

    def type_of(self, statement: Statement) -> tuple[str, str, float]:
        """What it reads as, the kind that its memory would have, and its type prior."""

    def confidence(self, statement: Statement) -> float: ...

    def utility(self, local: float, blended: float) -> float:
        """From the local estimate, and that estimate blended with an LLM's rating."""


def candidate_of(statement: Statement, call: Call, preset: Typing, settings: Settings) -> Candidate:
    reads_as, kind, prior = preset.type_of(statement)
    entry = call.entry_for(statement.source)._replace(
        id=statement.id,
        text=statement.text,
        kind=kind,
        context=statement.context,
        needs_context=statement.needs_context,
        pinned=settings.pin_health and kind == "health",
        attribute=statement.reading.attribute,
    )
    recency = math.exp(-settings.recency_rate * max((call.at - entry.said).total_seconds(), 0) / 3600)
    confidence = preset.confidence(statement)
    return Candidate(statement, dated(entry, statement.amended), statement.vector, reads_as, prior, confidence, recency)


def factors_of(candidate: Candidate, nearest: float, index: Index, preset: Typing, settings: Settings) -> Factors:
    """`nearest` is its cosine to the most similar memory."""
    utility = _local_utility(candidate, index)
    if candidate.verdict:
        share = settings.llm_share
        utility = preset.utility(utility, share * candidate.verdict.utility + (1 - share) * utility)
    return candidate.factors(utility, novelty=min(max(1 - nearest, 0.0), 1.0))


def kind_when_kept(reading: Reading) -> str:
    """A false pin or standing instruction does harm, so those two need more than being likeliest."""
    special = next((kind for kind in ("health", "instruction") if reading.says(kind)), None)
    return special or reading.likeliest("fact", "preference", "event", "plan")


def dated(entry: Entry, text: str | None = None) -> Entry:
    """With the days that its text refers to."""
    today = entry.said.date()
    mention = find_period((text or entry.text)[:2000], today, _TENSE_OF.get(entry.kind))
    return entry._replace(
        period=[day.isoformat() for day in mention.period] if mention else None,
        time_note=mention.note(today) if mention else None,
    )


def _local_utility(candidate: Candidate, index: Index) -> float:
    """From the reader's certainty that it tells something, and from how much detail it has."""
    statement, text = candidate.statement, candidate.entry.text
    stems, said = set(content_stems(text)), words(text)
    rare = sum(index.text_terms.count(stem) <= 1 + _RARE_SHARE * len(index) for stem in stems)
    present = {stem for message in statement.source.earlier for stem in content_stems(message.name or "")}
    signals = [
        (0.75, math.log1p(rare)),
        (-0.2, math.log1p(len(stems))),
        (0.8, min(len(particulars(text) - {"not"} - present), 2)),
        (1.4, candidate.entry.period is not None),
        (0.6, not FIRST_PERSON.isdisjoint(said)),
        (-0.8, not SECOND_PERSON.isdisjoint(said)),
        (-1.1, text.endswith(("?", "？"))),
    ]
    detail = sum(weight * signal for weight, signal in signals)
    if statement.source.among_people:  # who say much that is personal and leads nowhere
        log_odds = 2 * (detail + 0.8 * (statement.context is not None)) - 1.2
    else:
        certainty = _SURE if statement.corrects else min(max(statement.reading.margin("tells"), -_SURE), _SURE)
        # With no "I", "my" or "we", it is more often material for a task than a fact, above all inside a request.
        is_anyone_s = not (speaks_of_self(text) or statement.needs_context)
        doubt = (
            1 + 4 * statement.reading.share("task", "advice") if is_anyone_s and candidate.kind != "instruction" else 0
        )
        log_odds = 0.8 * certainty + 0.3 * detail - doubt
    return 1 / (1 + math.exp(-log_odds))
