"""One call of `remember` or `assess`: extract, score, reconcile. It computes; the engine commits.

The functions that take an index are quick, and run while it is held. Those that call models take none.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from camer_integrations.admission import archive, ledger, recent
from camer_integrations.admission.direct import described
from camer_integrations.admission.extract import extract
from camer_integrations.admission.forgetting import Described, Forgetter
from camer_integrations.admission.ledger import Call, Incoming
from camer_integrations.admission.outcomes import refused
from camer_integrations.admission.presets import PRESETS
from camer_integrations.admission.reconcile import Reconciler
from camer_integrations.admission.score import Candidate, candidate_of
from camer_integrations.admission.statements import ForgetRequest, Refusal, Statement
from camer_integrations.models.stack import Models
from camer_integrations.records import Code, Decision, Usage
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores.contract import Seen

Part = Candidate | Refusal | ForgetRequest

_MAX_LAST_SAID = 50
_SURELY_KEPT = 0.94


@dataclass(frozen=True, slots=True)
class Admission:
    """A call's messages, and what has been made of them so far."""

    call: Call
    messages: list[Incoming]
    seen: set[Incoming]
    told: recent.Told
    parts: Mapping[Incoming, list[Part]] = field(default_factory=dict)
    remainders: Described = field(default_factory=dict)
    """What is left of a memory when a part of it is forgotten."""
    replies: Mapping[Incoming, list[archive.Chunk]] = field(default_factory=dict)
    refusable: Mapping[Incoming, dict[str, list[archive.Chunk]]] = field(default_factory=dict)
    """For the archive: the messages that admission does not read, and the parts that it may refuse."""
    usage: Usage = field(default_factory=Usage)

    @property
    def candidates(self) -> list[Candidate]:
        return [part for parts in self.parts.values() for part in parts if isinstance(part, Candidate)]

    def revised(self, changes: Mapping[Any, Part]) -> "Admission":
        parts = {incoming: [changes.get(part, part) for part in parts] for incoming, parts in self.parts.items()}
        return replace(self, parts=parts)


class Reconciled(NamedTuple):
    decisions: list[Decision]
    remainders: list[Entry]
    """What a request to forget would have spared, had a model described it. See `with_remainders`."""


def begin(call: Call, index: Index, seen: Seen, settings: Settings) -> Admission:
    archived = ("assistant", "tool", "function") if settings.archive else ()
    placed = ledger.placed(call, _admitted_roles(settings), archived, index.state.salted().salts)
    messages = recent.with_last_message(placed, call, index)
    return Admission(call, messages, ledger.seen_among(messages, seen), recent.told_before(messages, call, index))


def read(admission: Admission, models: Models, settings: Settings) -> Admission:
    unread = [m for m in admission.messages if m.digests and (m not in admission.seen or m.may_be_said_again)]
    unread = [incoming for incoming in unread if incoming.message.role in _admitted_roles(settings)]
    preset = PRESETS[settings.admission]
    parts: dict[Incoming, list[Part]] = {
        incoming: [candidate_of(p, admission.call, preset, settings) if isinstance(p, Statement) else p for p in found]
        for incoming, found in extract(unread, admission.told, models, links=preset.links).items()
    }
    return replace(admission, parts=parts)


def with_keywords(admission: Admission, models: Models, settings: Settings) -> Admission:
    policy = settings.policy
    hopeful = [c for c in admission.candidates if policy.score(c.factors(1.0, 1.0)) >= policy.threshold]
    return admission.revised(
        {c: replace(c, entry=c.entry._replace(keywords=sorted(models.keywords(c.entry.text)))) for c in hopeful}
    )


def with_archive(admission: Admission, models: Models, settings: Settings) -> Admission:
    call, policy = admission.call, settings.policy
    new = [incoming for incoming in admission.messages if incoming.digests and incoming not in admission.seen]

    def may_be_refused(part: Part) -> bool:
        return not isinstance(part, Candidate) or policy.score(part.factors(part.type_prior, 0.0)) < _SURELY_KEPT

    refusable = {
        incoming: archive.of_refused([text_of(part) for part in parts if may_be_refused(part)], incoming, call, models)
        for incoming, parts in admission.parts.items()
    }
    replies = {m: archive.of_reply(m, call, models) for m in new if m not in admission.parts}
    return replace(admission, replies=replies, refusable=refusable)


def with_remainders(admission: Admission, entries: list[Entry], models: Models) -> Admission:
    return replace(admission, remainders={(e.id, e.text): (e, vector) for e, vector in described(entries, models)})


def reconcile(admission: Admission, pending: PendingChanges, seen: Seen, models: Models) -> Reconciled:
    reconciler = Reconciler(pending, admission.candidates, PRESETS[pending.settings.admission], models)
    forgetter = Forgetter(pending, admission.call, admission.remainders, models)
    seen_now = ledger.seen_among(admission.messages, seen)  # another worker may have been given the same meanwhile
    decisions: list[Decision] = []
    withholding = False

    def decide(part: Part, was_seen: bool) -> list[Decision]:
        if isinstance(part, Refusal):
            return [replace(refused(part.text, part.code), scorer=part.scorer)]
        if isinstance(part, ForgetRequest):
            return forgetter.obey(part, reconciler.memory_of)
        return [reconciler.decide(part, seen=was_seen)]

    for incoming in admission.messages:
        was_seen = incoming in seen_now
        if not incoming.digests or (was_seen and not incoming.may_be_said_again):
            decisions.append(refused(incoming.message.content, _why_unread(incoming)))
            continue
        decided = [
            (text_of(part), made) for part in admission.parts.get(incoming, []) for made in decide(part, was_seen)
        ]
        made = [decision for _, decision in decided]
        if incoming in admission.parts:
            withholding = archive.withholds(made)
        if not was_seen:
            pending.digests += incoming.to_record
            chunks = admission.replies.get(incoming) or archive.refused_among(
                decided, admission.refusable.get(incoming, {})
            )
            archive.store([] if withholding else chunks, pending)
        if not was_seen and incoming in admission.parts:
            kept = [d.memory_id for d in made if d.memory_id and d.action != "forgot"]
            pending.state = pending.state._replace(last_said=kept[-_MAX_LAST_SAID:])
        decisions += made or [refused(incoming.message.content, "role")]
    return Reconciled(decisions, forgetter.undescribed)


def _admitted_roles(settings: Settings) -> tuple[str, ...]:
    return ("user", "assistant") if settings.admit_assistant else ("user",)


def text_of(part: Part) -> str:
    return part.entry.text if isinstance(part, Candidate) else part.text


def all_refused(admission: Admission, code: Code) -> list[Decision]:
    return [refused(incoming.message.content, code) for incoming in admission.messages]


def _why_unread(incoming: Incoming) -> Code:
    if incoming.digests:
        return "seen"
    return "empty" if incoming.message.role == "user" else "role"
