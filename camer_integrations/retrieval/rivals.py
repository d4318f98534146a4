"""A changed fact ranks above the old one. Both stay: similarity alone never retires anything."""

from dataclasses import replace

import numpy as np

from camer_integrations.language.claims import announces_change, may_update
from camer_integrations.language.words import terms
from camer_integrations.models.classifier import Classifier
from camer_integrations.records import Hit
from camer_integrations.retrieval.index import Index, Slots
from camer_integrations.retrieval.query import Query
from camer_integrations.stores.entries import Entry

DEPTH = 8
_SAME_TOPIC = 0.55
_CLOSE = 0.6  # how relevant a newer fact must be, beside the old one, to go before it


def is_later(entry: Entry, other: Entry) -> bool:
    return (entry.said, entry.turn) > (other.said, other.turn)


def updates(new: Entry, old: Entry, cosine: float) -> bool:
    """Whether `new` probably gives the current value of what `old` stated."""
    same_attribute = new.attribute is not None and new.attribute == old.attribute
    if not (same_attribute or cosine >= _SAME_TOPIC) or new.speaker != old.speaker or not is_later(new, old):
        return False
    return same_attribute or may_update(new.text, old.text)


def updated_ids(index: Index, slots: Slots, query: Query, classifier: Classifier) -> dict[str, set[str]]:
    """For each of these memories, the others that it updates as far as this query goes."""
    if len(slots) < 2 or query.periods:  # a question about a time wants what held then
        return {}
    vectors, entries = index.vectors[slots], [index.entry(slot) for slot in slots]
    cosines = classifier.calibrated(np.vecdot(vectors[:, None], vectors)).tolist()
    return {
        new.id: {
            old.id
            for old, cosine in zip(entries, row, strict=True)
            if updates(new, old, cosine) and not _singled_out(old, new, query)
        }
        for new, row in zip(entries, cosines, strict=True)
    }


def newest_first(hits: list[Hit], outdates: dict[str, set[str]]) -> list[Hit]:
    """Move each hit ahead of those that it updates. The scores stay in their places."""
    if not any(outdates.values()):
        return hits
    ordered: list[Hit] = []
    for hit in hits:
        stale = outdates.get(hit.memory.id, set())
        places = (
            i for i, other in enumerate(ordered) if other.memory.id in stale and hit.score >= _CLOSE * other.score
        )
        ordered.insert(next(places, len(ordered)) if stale else len(ordered), hit)
    return [replace(moved, score=hit.score) for moved, hit in zip(ordered, hits, strict=True)]


def _singled_out(old: Entry, new: Entry, query: Query) -> bool:
    """Whether the query asks for something that only the old memory has, such as its order number."""
    if old.attribute and old.attribute == new.attribute == query.reading.attribute:
        return False
    in_old, in_new = (set(terms(f"{entry.context or ''} {entry.text}")) for entry in (old, new))
    only_old = in_old.intersection(query.terms) - in_new
    return bool(only_old) and not (announces_change(new.text) and in_new.intersection(query.terms))
