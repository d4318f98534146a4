"""A changed fact ranks above the old one. Both stay: similarity alone never retires anything."""

from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import combinations

import numpy as np

from camer_integrations.language.claims import Claim, is_of_the_past
from camer_integrations.language.cues import CORRECTS
from camer_integrations.models.classifier import Classifier
from camer_integrations.records import Hit
from camer_integrations.retrieval.index import Index, Slots
from camer_integrations.retrieval.query import Query
from camer_integrations.stores.entries import Entry

DEPTH = 8
_SAME_TOPIC = 0.35
_CLOSE = 0.38  # how relevant a newer fact must be, beside the old one, to go before it


class Statement:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry

    @cached_property
    def claim(self) -> Claim:
        return Claim.of(self.entry.wording[:1000])

    @cached_property
    def order(self) -> tuple[bool, datetime, int, int]:
        return not is_of_the_past(self.entry.text[:1000]), self.entry.said, self.entry.turn, self.entry.part

    def corrects(self, old: "Statement") -> bool:
        """ "Oops, I meant the 21st" need share no word with the message before it."""
        follows = 0 <= self.entry.turn - old.entry.turn <= 1 and self.entry.speaker == old.entry.speaker
        return follows and bool(CORRECTS.search(self.entry.text[:1000]))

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
        if new.corrects(old) or (new.updates(old, cosines[i][j]) and not _singled_out(old, new, query)):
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
    is_asked = old.entry.attribute and old.entry.attribute == new.entry.attribute == query.reading.attribute
    if is_asked and (new.claim.announces_change or not query.foreignness):  # attributes are less sure in other languages
        return False
    in_old, in_new = old.claim.stems.intersection(query.terms), new.claim.stems.intersection(query.terms)
    return bool(in_old - in_new) and not (new.claim.announces_change and 3 * len(in_new) >= len(in_old))
