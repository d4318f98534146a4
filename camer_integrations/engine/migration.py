"""Finish the migration to format 3, in the steps that need the models.

Older memories get their topics and other labels, and each `updates` link of format 2 becomes `outdated_by` or is
dropped.
"""

from functools import partial

from camer_integrations.admission import decide
from camer_integrations.admission.compare import is_comparable, to_stored_fact
from camer_integrations.admission.decide import Comparison
from camer_integrations.admission.describe import with_labels
from camer_integrations.engine.runtime import Runtime
from camer_integrations.language.claims import claim_of
from camer_integrations.models.loading import Models
from camer_integrations.models.pair_features import NewSentence
from camer_integrations.models.reader import Encoded, Prediction
from camer_integrations.state.columns import index_key
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges, StoredMemory

BATCH = 500  # memories to a commit, so that other writers get their turn


def label_old_memories(runtime: Runtime, user_id: str) -> None:
    """Label the user's memories of older formats, a batch at a time. It does nothing if there are none."""
    while True:
        with runtime.indexes.as_cached(user_id) as index:
            batch, epoch = _next_unlabelled(index), index.epoch
        if not batch:
            return
        models = runtime.models(for_writing=False)
        runtime.change(user_id, partial(_store_labels, _predict_labels(batch, models), models=models), epoch)


def _next_unlabelled(index: Index) -> list[tuple[str, str]]:
    """The ids and texts of the next batch of memories that have no labels, oldest first."""
    entries = map(index.entry, sorted(index.live_slots_with_key(index_key("has", "no labels")).tolist())[:BATCH])
    return [(entry.id, entry.text_to_embed) for entry in entries]


def _predict_labels(batch: list[tuple[str, str]], models: Models) -> dict[str, tuple[Encoded, Prediction]]:
    return dict(zip((id for id, _ in batch), models.reader.read_each([text for _, text in batch]), strict=True))


def _store_labels(predictions: dict[str, tuple[Encoded, Prediction]], pending: PendingChanges, models: Models) -> None:
    for memory_id, (encoded, prediction) in predictions.items():
        stored = pending.get(memory_id)
        # The model ran without the lock, so another worker may have deleted, labelled or reworded the memory since.
        if stored and stored.entry.core is None and stored.entry.text_to_embed == encoded.text:
            _resolve_links(stored, prediction, pending, models)
            entry = with_labels(stored.entry, prediction, models.thresholds)._replace(updates=())
            pending.put(entry, stored.vector, stored.strength)


def _resolve_links(new: StoredMemory, prediction: Prediction, pending: PendingChanges, models: Models) -> None:
    """Compare `new` with each memory in its `updates`, and mark as outdated those that it really changes."""
    linked = [old for old in map(pending.get, new.entry.updates) if old and is_comparable(new.entry, old.entry)]
    sentence = NewSentence(
        claim_of(new.entry.text_to_embed), new.vector, prediction, new.vector, prediction.probability("changes")
    )
    relations = models.comparer.relations(sentence, [to_stored_fact(old.entry, old.vector) for old in linked])
    comparisons = [Comparison(old.entry, 0.0, relation) for old, relation in zip(linked, relations, strict=True)]
    for old in decide.effects_of(comparisons, (), models.thresholds).outdates:
        if old.said <= new.entry.said:  # the old fact may have been said again since
            pending.amend(old.id, outdated_by=new.entry.id)
