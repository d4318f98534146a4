"""A changed fact ranks above the old one. Both stay: similarity alone never retires anything."""

from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import combinations

import numpy as np

from camer_integrations.language.claims import Claim
from camer_integrations.models.classifier import Classifier
from camer_integrations.records import Hit
from camer_integrations.retrieval.index import Index, Slots
from camer_integrations.retrieval.query import Query
from camer_integrations.stores.entries import Entry

DEPTH = 8
_SAME_TOPIC = 0.45
_CLOSE = 0.6  # how relevant a newer fact must be, beside the old one, to go before it


class Statement:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry

    @cached_property
    def claim(self) -> Claim:
        return Claim.of(self.entry.wording[:1000])

    @cached_property
    def order(self) -> tuple[datetime, int, int]:
        return self.entry.said, self.entry.turn, self.entry.part

    def updates(self, old: "Statement", cosine: float) -> bool:
        """Whether this probably gives the current value of what `old` stated."""
        same_attribute = self.entry.attribute is not None and self.entry.attribute == old.entry.attribute
        if not (same_attribute or cosine >= _SAME_TOPIC) or self.entry.speaker != old.entry.speaker:
            return False
        return self.order > old.order and (same_attribute or self.claim.may_update(old.claim))


def updated_ids(index: Index, slots: Slots, query: Query, classifier: Classifier) -> dict[str, set[str]]:
    """For each of these memories, the others that it updates as far as this query goes."""
    if len(slots) < 2 or query.periods or query.looks_back:  # a question about a time wants what held then
        return {}
    vectors, statements = index.vectors[slots], [Statement(index.entry(slot)) for slot in slots]
    cosines = classifier.calibrated(np.vecdot(vectors[:, None], vectors)).tolist()
    found: dict[str, set[str]] = {}
    for i, j in combinations(range(len(slots)), 2):
        old, new = sorted((statements[i], statements[j]), key=lambda statement: statement.order)
        if new.updates(old, cosines[i][j]) and not _singled_out(old, new, query):
            found.setdefault(new.entry.id, set()).add(old.entry.id)
    return found


def newest_first(hits: list[Hit], outdates: dict[str, set[str]]) -> list[Hit]:
    """Move each hit ahead of those that it updates. The scores stay in their places."""
    if not outdates:
        return hits
    ordered: list[Hit] = []
    for hit in hits:
        stale = outdates.get(hit.memory.id, set())
        places = (i for i, old in enumerate(ordered) if old.memory.id in stale and hit.score >= _CLOSE * old.score)
        ordered.insert(next(places, len(ordered)) if stale else len(ordered), hit)
    pairs = zip(ordered, hits, strict=True)
    return [moved if moved is hit else replace(moved, score=hit.score) for moved, hit in pairs]


def _singled_out(old: Statement, new: Statement, query: Query) -> bool:
    """Whether the query asks for something that only the old memory has, such as its order number."""
    if old.entry.attribute and old.entry.attribute == new.entry.attribute == query.reading.attribute:
        return False
    in_old, in_new = old.claim.stems.intersection(query.terms), new.claim.stems.intersection(query.terms)
    return bool(in_old - in_new) and not (new.claim.announces_change and 2 * len(in_new) >= len(in_old))
