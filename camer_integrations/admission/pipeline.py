"""The steps of `remember`: segment, read, compare, decide, apply. `engine/remember.py` runs them.

The functions that take an index or pending changes are quick, and run while the index is held. Those that call the
embedder or an LLM take neither.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from camer_integrations.admission import archive, forget_requests, ledger, recent
from camer_integrations.admission.call import Call, IncomingMessage, admitted_roles, in_conversation
from camer_integrations.admission.forget import Forgetter
from camer_integrations.admission.keep import Keeper
from camer_integrations.admission.read import StatementOrRefusal, read_messages
from camer_integrations.admission.reasons import refused
from camer_integrations.admission.score import Scoring, factors_of, to_candidate
from camer_integrations.admission.second_look import SecondLook
from camer_integrations.admission.sorting import sort_message
from camer_integrations.admission.statements import (
    Candidate,
    EmbeddedEntry,
    ForgetRequest,
    Part,
    RecentFact,
    Refusal,
    Statement,
)
from camer_integrations.common.messages import Message
from camer_integrations.models.loading import Models
from camer_integrations.records import Code, Decision, Usage
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores.contract import Seen

_MAX_LAST_SAID = 50


@dataclass(frozen=True, slots=True)
class Admission:
    """A call's messages, and what has been made of them so far."""

    call: Call
    messages: list[IncomingMessage]
    seen: set[IncomingMessage]
    told: Mapping[Message, list[RecentFact]]
    statements: Mapping[IncomingMessage, list[StatementOrRefusal]] = field(default_factory=dict)
    parts: Mapping[IncomingMessage, list[Part]] = field(default_factory=dict)
    replies: Mapping[IncomingMessage, list[EmbeddedEntry]] = field(default_factory=dict)
    refusable: Mapping[IncomingMessage, dict[str, list[EmbeddedEntry]]] = field(default_factory=dict)
    """For the archive: the messages that admission does not read, and the parts that it may refuse."""
    usage: Usage = field(default_factory=Usage)

    def with_statements(self, changes: Mapping[Statement, Statement], usage: Usage) -> "Admission":
        statements = {
            incoming: [changes.get(part, part) if isinstance(part, Statement) else part for part in parts]
            for incoming, parts in self.statements.items()
        }
        return replace(self, statements=statements, usage=usage)

    def with_parts(self, changes: Mapping[Part, Part]) -> "Admission":
        return replace(self, parts={m: [changes.get(part, part) for part in own] for m, own in self.parts.items()})


def begin(call: Call, index: Index, seen: Seen, settings: Settings) -> Admission:
    messages = ledger.with_digests(in_conversation(call), call.session_id, index.state.salted().salts, seen, settings)
    messages = recent.with_last_message(messages, call, index)
    return Admission(call, messages, ledger.find_seen(messages, seen), recent.find_recent_facts(messages, call, index))


def read(admission: Admission, models: Models, settings: Settings) -> Admission:
    unread = [m for m in admission.messages if m.digests and (m not in admission.seen or m.may_be_said_again)]
    unread = [incoming for incoming in unread if incoming.message.role in admitted_roles(settings)]
    return replace(admission, statements=read_messages(unread, admission.told, models))


def sort(admission: Admission, scoring: Scoring, models: Models, settings: Settings) -> Admission:
    as_candidate = partial(to_candidate, call=admission.call, scoring=scoring, models=models, settings=settings)
    parts = {m: list(sort_message(own, as_candidate, models)) for m, own in admission.statements.items()}
    return replace(admission, parts=parts)


def answer_questions(second_look: SecondLook, models: Models) -> None:
    """Answer what a trial of `apply` could not, since that may call no large model."""
    pairs, second_look.open_pairs = second_look.open_pairs, {}
    cross_encoder = models.cross_encoder() if pairs else None
    for key, (old, new, own) in pairs.items():
        second_look.blends[key] = (
            models.comparer.blended(own, cross_encoder.logits([(old, new)])[0]) if cross_encoder else own
        )
    removals, second_look.open_removals = second_look.open_removals, {}
    for key, (request, entry) in removals.items():
        second_look.remainders[key] = forget_requests.remainder_of(request, entry, models)


def with_keywords(admission: Admission, models: Models, settings: Settings) -> Admission:
    def keyed(candidate: Candidate) -> Candidate:
        entry, vector = candidate.version
        return replace(
            candidate, version=EmbeddedEntry(entry._replace(keywords=sorted(models.keywords(entry.text))), vector)
        )

    candidates = (part for parts in admission.parts.values() for part in parts if isinstance(part, Candidate))
    return admission.with_parts({one: keyed(one) for one in candidates if _passes(one, 0.0, settings)})


def with_archive(admission: Admission, models: Models, settings: Settings) -> Admission:
    call = admission.call
    new = [incoming for incoming in admission.messages if incoming.digests and incoming not in admission.seen]

    def may_be_archived(part: Part) -> bool:
        return isinstance(part, Refusal) or (isinstance(part, Candidate) and not _passes(part, 1.0, settings))

    refusable = {
        incoming: archive.of_refused([text_of(part) for part in parts if may_be_archived(part)], incoming, call, models)
        for incoming, parts in admission.parts.items()
    }
    replies = {m: archive.of_reply(m, call, models) for m in new if m not in admission.parts}
    return replace(admission, replies=replies, refusable=refusable)


def apply(
    admission: Admission, pending: PendingChanges, seen: Seen, second_look: SecondLook, scoring: Scoring, models: Models
) -> list[Decision]:
    keeper, forgetter = (
        Keeper(pending, second_look, scoring, models),
        Forgetter(pending, second_look, admission.call, models),
    )
    seen_now = ledger.find_seen(admission.messages, seen)  # another worker may have been given the same meanwhile
    decisions: list[Decision] = []
    withholding = False

    def handle(part: Part, was_seen: bool) -> list[Decision]:
        if isinstance(part, Refusal):
            return [replace(refused(part.text, part.code), scorer=part.scorer)]
        if isinstance(part, ForgetRequest):
            return forgetter.handle(part, keeper.memory_ids)
        return [keeper.handle(part, was_seen=was_seen)]

    for incoming in admission.messages:
        was_seen, was_read = incoming in seen_now, incoming in admission.parts
        if not incoming.digests or (was_seen and not incoming.may_be_said_again):
            decisions.append(refused(incoming.message.content, _why_unread(incoming)))
            continue
        if was_read and not was_seen:
            decisions += forgetter.hide_edited(incoming)
        decided = [(text_of(p), made) for p in admission.parts.get(incoming, []) for made in handle(p, was_seen)]
        made = [decision for _, decision in decided]
        withholding = archive.withholds(made) if was_read else withholding
        if not was_seen:
            pending.digests += incoming.to_record
            refusable = admission.refusable.get(incoming, {})
            chunks = admission.replies.get(incoming) or archive.refused_among(decided, refusable)
            archive.store([] if withholding else chunks, pending)
        if was_read and not was_seen:
            kept = [d.memory_id for d in made if d.memory_id and d.action not in ("forgot", "rejected")]
            pending.state = pending.state._replace(last_said=kept[-_MAX_LAST_SAID:])
        decisions += made or [refused(incoming.message.content, "role")]
    return decisions


def text_of(part: Part) -> str:
    return part.text if isinstance(part, Refusal) else part.statement.text


def all_refused(admission: Admission, code: Code) -> list[Decision]:
    return [refused(incoming.message.content, code) for incoming in admission.messages]


def _passes(candidate: Candidate, nearest: float, settings: Settings) -> bool:
    """Whether it would be kept, were the most similar memory at this cosine."""
    return settings.policy.score(factors_of(candidate, nearest)) >= settings.policy.threshold


def _why_unread(incoming: IncomingMessage) -> Code:
    if incoming.digests:
        return "seen"
    return "empty" if incoming.message.role == "user" else "role"
