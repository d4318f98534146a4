"""Finish the migration to format 3, which needs the models: give old memories their labels, and judge their links."""

from camer_integrations.admission import decide
from camer_integrations.admission.compare import comparable, known_of
from camer_integrations.admission.decide import Comparison
from camer_integrations.admission.describe import labelled
from camer_integrations.language.claims import claim_of
from camer_integrations.models.pair_features import Said
from camer_integrations.models.reader import Encoded, Prediction
from camer_integrations.models.stack import Models
from camer_integrations.state.columns import label
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges, Stored

BATCH = 500  # memories to a commit, so that other writers get their turn


def unlabelled(index: Index) -> list[tuple[str, str]]:
    """The ids and words of the next batch, oldest first."""
    entries = map(index.entry, sorted(index.live(label("has", "no labels")).tolist())[:BATCH])
    return [(entry.id, entry.embedded) for entry in entries]


def read(batch: list[tuple[str, str]], models: Models) -> dict[str, tuple[Encoded, Prediction]]:
    return dict(zip((id for id, _ in batch), models.reader.read_each([text for _, text in batch]), strict=True))


def apply(readings: dict[str, tuple[Encoded, Prediction]], pending: PendingChanges, models: Models) -> None:
    for memory_id, (encoded, prediction) in readings.items():
        stored = pending.get(memory_id)
        if stored and stored.entry.core is None and stored.entry.embedded == encoded.text:
            _judge_links(stored, prediction, pending, models)
            entry = labelled(stored.entry, prediction, models.thresholds)._replace(updates=())
            pending.put(entry, stored.vector, stored.strength)


def _judge_links(new: Stored, prediction: Prediction, pending: PendingChanges, models: Models) -> None:
    linked = [old for old in map(pending.get, new.entry.updates) if old and comparable(new.entry, old.entry)]
    said = Said(claim_of(new.entry.embedded), new.vector, prediction, new.vector, prediction.probability("changes"))
    relations = models.comparer.relations(said, [known_of(old.entry, old.vector) for old in linked])
    comparisons = [Comparison(old.entry, 0.0, relation) for old, relation in zip(linked, relations, strict=True)]
    for old in decide.plan_for(comparisons, (), models.thresholds).outdates:
        if old.said <= new.entry.said:  # the old fact may have been said again since
            pending.amend(old.id, outdated_by=new.entry.id)
