"""The slow half of admission. Every model call happens here, while no lock is held."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from statistics import fmean
from typing import Any

from camer_integrations.admission import factors
from camer_integrations.admission.candidate import Candidate
from camer_integrations.admission.judge import Judgement, Verdict
from camer_integrations.admission.kinds import kind_when_kept, learned_type, rule_type
from camer_integrations.admission.ledger import Turn
from camer_integrations.language.cues import THIS_ONCE
from camer_integrations.language.dates import find_period
from camer_integrations.language.secrets import redact
from camer_integrations.language.words import words
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.stack import Models
from camer_integrations.records import Factors, Scorer
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry, new_id

_MIN_SUPPORT = 0.8
_HOPELESS = 0.05


@dataclass(frozen=True, slots=True)
class Occasion:
    """What one call says about all of its messages."""

    at: datetime
    session_id: str | None
    metadata: dict[str, Any]


@dataclass(slots=True)
class Proposal:
    """A candidate with all that can be known about it without the user's latest memories."""

    candidate: Candidate
    entry: Entry
    vector: Vectors
    kind: str
    type_prior: float
    confidence: float
    recency: float
    task_share: float
    """How much of its message is a task or the material for one."""
    verdict: Verdict | None = None
    scorer: Scorer = "local"
    notes: list[str] = field(default_factory=list)

    def factors(self, utility: float, novelty: float) -> Factors:
        return Factors(
            utility=utility,
            confidence=self.confidence,
            novelty=novelty,
            recency=self.recency,
            type_prior=self.type_prior,
        )


def dated(entry: Entry) -> Entry:
    """With the days that its text refers to."""
    mention = find_period(entry.text[:2000], entry.said.date())
    return entry._replace(
        period=[day.isoformat() for day in mention.period] if mention else None,
        time_note=f"{mention.phrase} = {mention.period}" if mention and mention.relative else None,
    )


def propose(candidates: list[Candidate], occasion: Occasion, settings: Settings) -> dict[Candidate, Proposal]:
    usable = [c for c in candidates if not c.sentence.refusal and c.forget_topic is None]
    is_paper = settings.admission == "paper"
    lengths = {turn: len(words(turn.message.content)) for turn in {c.turn for c in usable}} if is_paper else {}
    shares: dict[Turn, list[float]] = defaultdict(list)
    for candidate in usable:
        shares[candidate.turn].append(candidate.reading.share("task", "document"))
    task_shares = {turn: fmean(values) for turn, values in shares.items()}
    proposals = {}
    for candidate in usable:
        message, reading = candidate.turn.message, candidate.reading
        kind, prior = (
            rule_type(candidate.text)
            if is_paper
            else learned_type(
                candidate.text, reading, task_share=task_shares[candidate.turn], sentences=len(shares[candidate.turn])
            )
        )
        if kind == "instruction" and (message.role == "assistant" or candidate.turn.among_people):  # not to the agent
            kind = "fact"
        entry = Entry(
            id=new_id(),
            text=candidate.text,
            said_at=(message.at or occasion.at).isoformat(),
            turn=0,
            kind=kind if is_paper else kind_when_kept(kind, reading),
            context=candidate.context,
            needs_context=candidate.needs_question,
            speaker=message.name or ("assistant" if message.role == "assistant" else None),
            session_id=occasion.session_id,
            source_ids=[message.id] if message.id else [],
            pinned=settings.pin_health and kind == "health" and not THIS_ONCE.is_in(candidate.text),
            metadata=occasion.metadata or None,
            attribute=reading.attribute,
        )
        confidence = factors.rouge_l(candidate.text, candidate, lengths[candidate.turn]) if is_paper else 1.0
        recency = factors.recency(entry.said, occasion.at, settings.recency_rate)
        proposals[candidate] = Proposal(
            candidate, dated(entry), candidate.vector, kind, prior, confidence, recency, task_shares[candidate.turn]
        )
    return proposals


def could_pass(proposal: Proposal, settings: Settings) -> bool:
    """Whether it is worth a model's time. Plain greetings and tasks are filtered out before the LLM."""
    if settings.admission == "camer" and proposal.type_prior < _HOPELESS and not proposal.candidate.turn.among_people:
        return False
    return settings.policy.score(proposal.factors(1.0, 1.0)) >= settings.policy.threshold


def take_verdicts(
    proposals: dict[Candidate, Proposal], judgement: Judgement, models: Models, settings: Settings
) -> None:
    for candidate, failure in judgement.failures.items():
        proposals[candidate].scorer = "fallback"
        proposals[candidate].notes.append(f"The local scorer gave the utility, because {failure}.")
    rewritten = []
    for candidate, verdict in judgement.verdicts.items():
        proposal = proposals[candidate]
        proposal.verdict, proposal.scorer = verdict, "llm"
        if verdict.rewrite is None or verdict.rewrite == candidate.text or settings.admission == "paper":
            continue
        support = factors.support(verdict.rewrite, candidate)
        if support >= _MIN_SUPPORT and redact(verdict.rewrite) == verdict.rewrite:
            proposal.entry, proposal.confidence = (
                dated(proposal.entry._replace(text=verdict.rewrite, needs_context=False)),
                support,
            )
            proposal.notes.append("The LLM rewrote it to stand alone.")
            rewritten.append(proposal)
        else:
            proposal.notes.append("The LLM's rewrite was refused: what was said does not support it.")
    for proposal, vector in zip(rewritten, models.embedder.embed([p.entry.text for p in rewritten]), strict=True):
        proposal.vector = vector
