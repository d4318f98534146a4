"""The steps of `remember`, which `engine/remember.py` runs: `begin`, `read`, `sort`, and then `apply`.

The functions that take an index or pending changes are quick, and run while the user's index is locked. Those that call
the embedder or the cross-encoder take neither, so that a slow model never blocks another call.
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

# How many memories of the user's last message are noted, for a later "forget that" or correction to refer to.
_MAX_LAST_SAID = 50


@dataclass(frozen=True, slots=True)
class Admission:
    """A call's messages, and the results of the steps so far. Each step returns a copy with more filled in."""

    call: Call
    messages: list[IncomingMessage]
    seen: set[IncomingMessage]
    """The messages that had been given before when the call began."""
    recent_facts: Mapping[Message, list[RecentFact]]
    """The memories that each of a speaker's last two messages produced."""
    statements: Mapping[IncomingMessage, list[StatementOrRefusal]] = field(default_factory=dict)
    """Filled in by `read`."""
    parts: Mapping[IncomingMessage, list[Part]] = field(default_factory=dict)
    """Filled in by `sort`."""
    replies: Mapping[IncomingMessage, list[EmbeddedEntry]] = field(default_factory=dict)
    """Filled in by `with_archive`: the chunks of each message that is only archived, such as a tool's output."""
    refusable: Mapping[IncomingMessage, dict[str, list[EmbeddedEntry]]] = field(default_factory=dict)
    """Filled in by `with_archive`: by a part's text, the chunks to archive if that part is refused."""
    usage: Usage = field(default_factory=Usage)

    def with_statements(self, changes: Mapping[Statement, Statement], usage: Usage) -> "Admission":
        """A copy in which each statement that is a key of `changes` is replaced by its value."""
        statements = {
            incoming: [changes.get(part, part) if isinstance(part, Statement) else part for part in parts]
            for incoming, parts in self.statements.items()
        }
        return replace(self, statements=statements, usage=usage)

    def with_parts(self, changes: Mapping[Part, Part]) -> "Admission":
        return replace(self, parts={m: [changes.get(part, part) for part in parts] for m, parts in self.parts.items()})


def begin(call: Call, index: Index, seen: Seen, settings: Settings) -> Admission:
    """Find out which messages were given before, and which memories the speaker's last messages produced."""
    messages = ledger.with_digests(in_conversation(call), call.session_id, index.state.salted().salts, seen, settings)
    messages = recent.with_last_message(messages, call, index)
    return Admission(call, messages, ledger.find_seen(messages, seen), recent.find_recent_facts(messages, call, index))


def read(admission: Admission, models: Models, settings: Settings) -> Admission:
    """Split the new messages into statements, and have the reader label them."""
    unread = [m for m in admission.messages if m.digests and (m not in admission.seen or m.may_be_said_again)]
    unread = [incoming for incoming in unread if incoming.message.role in admitted_roles(settings)]
    return replace(admission, statements=read_messages(unread, admission.recent_facts, models))


def sort(admission: Admission, scoring: Scoring, models: Models, settings: Settings) -> Admission:
    """Turn each statement into a candidate, a request to forget or a refusal."""
    as_candidate = partial(to_candidate, call=admission.call, scoring=scoring, models=models, settings=settings)
    parts = {m: list(sort_message(statements, as_candidate, models)) for m, statements in admission.statements.items()}
    return replace(admission, parts=parts)


def answer_questions(second_look: SecondLook, models: Models) -> None:
    """Answer the questions that `apply` noted. It could not call the large models itself, with the index locked."""
    pairs, second_look.open_pairs = second_look.open_pairs, {}
    cross_encoder = models.cross_encoder() if pairs else None
    for key, (old, new, probabilities) in pairs.items():
        second_look.blends[key] = (
            models.comparer.blended(probabilities, cross_encoder.logits([(old, new)])[0])
            if cross_encoder
            else probabilities
        )
    removals, second_look.open_removals = second_look.open_removals, {}
    for key, (request, entry) in removals.items():
        second_look.remainders[key] = forget_requests.remainder_of(request, entry, models)


def with_keywords(admission: Admission, models: Models, settings: Settings) -> Admission:
    """Extract keywords, but only for the candidates whose score could reach the threshold."""

    def add_keywords(candidate: Candidate) -> Candidate:
        entry, vector = candidate.embedded
        return replace(
            candidate, embedded=EmbeddedEntry(entry._replace(keywords=sorted(models.keywords(entry.text))), vector)
        )

    candidates = (part for parts in admission.parts.values() for part in parts if isinstance(part, Candidate))
    return admission.with_parts({c: add_keywords(c) for c in candidates if _would_pass(c, 0.0, settings)})


def with_archive(admission: Admission, models: Models, settings: Settings) -> Admission:
    """Embed everything that may go into the archive, since `apply` cannot call the embedder."""
    call = admission.call
    new = [incoming for incoming in admission.messages if incoming.digests and incoming not in admission.seen]

    def may_be_archived(part: Part) -> bool:
        return isinstance(part, Refusal) or (isinstance(part, Candidate) and not _would_pass(part, 1.0, settings))

    refusable = {
        incoming: archive.embed_refusable(
            [text_of(part) for part in parts if may_be_archived(part)], incoming, call, models
        )
        for incoming, parts in admission.parts.items()
    }
    replies = {m: archive.embed_reply(m, call, models) for m in new if m not in admission.parts}
    return replace(admission, replies=replies, refusable=refusable)


def apply(
    admission: Admission, pending: PendingChanges, seen: Seen, second_look: SecondLook, scoring: Scoring, models: Models
) -> list[Decision]:
    """Act on each part in order, by adding to the pending changes. Every message gets at least one decision."""
    keeper, forgetter = (
        Keeper(pending, second_look, scoring, models),
        Forgetter(pending, second_look, admission.call, models),
    )
    seen_now = ledger.find_seen(admission.messages, seen)  # another worker may have been given the same meanwhile
    decisions: list[Decision] = []
    withholding = False  # true from a secret or a request to forget until the next admitted message: archive nothing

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
        parts = admission.parts.get(incoming, [])
        decided = [(text_of(part), decision) for part in parts for decision in handle(part, was_seen)]
        message_decisions = [decision for _, decision in decided]
        withholding = archive.must_withhold(message_decisions) if was_read else withholding
        if not was_seen:
            pending.digests += incoming.to_record
            refusable = admission.refusable.get(incoming, {})
            chunks = admission.replies.get(incoming) or archive.chunks_of_refused(decided, refusable)
            archive.store([] if withholding else chunks, pending)
        if was_read and not was_seen:
            kept = [d.memory_id for d in message_decisions if d.memory_id and d.action not in ("forgot", "rejected")]
            pending.state = pending.state._replace(last_said=kept[-_MAX_LAST_SAID:])
        decisions += message_decisions or [refused(incoming.message.content, "role")]
    return decisions


def text_of(part: Part) -> str:
    return part.text if isinstance(part, Refusal) else part.statement.text


def all_refused(admission: Admission, code: Code) -> list[Decision]:
    """One refusal for each message of the call, all with the same code."""
    return [refused(incoming.message.content, code) for incoming in admission.messages]


def _would_pass(candidate: Candidate, nearest: float, settings: Settings) -> bool:
    """Whether its score would reach the threshold if the most similar memory were at the cosine `nearest`."""
    return settings.policy.score(factors_of(candidate, nearest)) >= settings.policy.threshold


def _why_unread(incoming: IncomingMessage) -> Code:
    if incoming.digests:
        return "seen"
    return "empty" if incoming.message.role == "user" else "role"
