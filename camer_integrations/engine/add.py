"""`add`: store texts as they are given, without judging whether they are worth keeping."""

from camer_integrations.admission import added_texts, pipeline
from camer_integrations.admission.describe import describe
from camer_integrations.admission.keep import Keeper
from camer_integrations.admission.ledger import drop_known_keys
from camer_integrations.admission.score import CamerScoring
from camer_integrations.admission.second_look import SecondLook
from camer_integrations.admission.statements import EmbeddedEntry
from camer_integrations.engine.migration import label_old_memories
from camer_integrations.engine.runtime import Runtime
from camer_integrations.models.loading import Models
from camer_integrations.records import Added
from camer_integrations.retention.capacity import evict
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges


def add(
    runtime: Runtime, entries: list[Entry], user_id: str, kind: str | None, keys: list[str] | None, *, compare: bool
) -> Added:
    """`entries` have only their text and the caller's fields. The other arguments are those of `Camer.add`."""
    models, epoch = runtime.models(for_writing=True), runtime.ensure_user(user_id)
    pin_health = runtime.settings.pin_health
    embedded = [
        EmbeddedEntry(entry._replace(pinned=True) if pin_health and entry.kind == "health" else entry, vector)
        for entry, vector in describe(entries, models, kind)
    ]
    if compare:
        return _add_compared(runtime, embedded, user_id, epoch, models)

    def put(pending: PendingChanges) -> Added:
        new = embedded if keys is None else drop_known_keys(embedded, keys, pending)
        for entry, vector in new:
            pending.put(entry._replace(turn=pending.next_turn(follows=False)), vector)
        return Added(pending.memories([pending.written[entry.id] for entry, _ in new]), evict(pending))

    return runtime.change(user_id, put, epoch)


def _add_compared(runtime: Runtime, embedded: list[EmbeddedEntry], user_id: str, epoch: str, models: Models) -> Added:
    """`add` with `compare=True`: each text may merge into an existing memory or outdate one, as in `remember`."""
    label_old_memories(runtime, user_id)
    candidates, second_look = added_texts.to_candidates(embedded, models), SecondLook()

    def keep(pending: PendingChanges) -> Added:
        keeper = Keeper(pending, second_look, CamerScoring(), models)
        ids = [keeper.handle(candidate, was_seen=False).memory_id or "" for candidate in candidates]
        return Added(pending.memories([pending.written[id] for id in ids]), evict(pending))

    with runtime.dry_run(user_id) as pending:
        keep(pending)  # only to collect the questions for the cross-encoder, which may not run under the lock
    pipeline.answer_questions(second_look, models)
    return runtime.change(user_id, keep, epoch)
