"""A changed fact ranks above the old one. Both stay: similarity alone never retires anything."""

from datetime import datetime
from functools import cached_property

import numpy as np

from camer_integrations.language.claims import Claim, is_of_the_past
from camer_integrations.language.cues import CORRECTS
from camer_integrations.language.words import identifiers
from camer_integrations.models.classifier import Classifier
from camer_integrations.retrieval.match import Match, reordered
from camer_integrations.retrieval.query import Query
from camer_integrations.state.entries import Entry

DEPTH = 8
_SAME_TOPIC = 0.35
_CLOSE = 0.38  # how relevant a newer fact must be, beside the old one, to go before it


class Statement:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry

    @cached_property
    def claim(self) -> Claim:
        return Claim(self.entry.wording[:1000])

    @cached_property
    def _order(self) -> tuple[bool, datetime, int, int]:
        return not is_of_the_past(self.entry.text[:1000]), self.entry.said, self.entry.turn, self.entry.part

    def shares(self, query: Query) -> set[str]:
        """The query's terms that this has too."""
        codes = identifiers(self.entry.wording[:1000]) if any(term[0] == "#" for term in query.terms) else []
        return self.claim.stems.union(codes).intersection(query.terms)

    def is_after(self, other: "Statement") -> bool:
        return self._order > other._order

    def corrects(self, old: "Statement") -> bool:
        """ "Oops, I meant the 21st" need share no word with the message before it."""
        follows = 0 <= self.entry.turn - old.entry.turn <= 1 and self.entry.speaker == old.entry.speaker
        return follows and CORRECTS.is_in(self.entry.text[:1000]) and self.is_after(old)

    def updates(self, old: "Statement", cosine: float) -> bool:
        """Whether this probably gives the current value of what `old` stated."""
        same_attribute = self.entry.attribute is not None and self.entry.attribute == old.entry.attribute
        if not (same_attribute or cosine >= _SAME_TOPIC) or self.entry.speaker != old.entry.speaker:
            return False
        return self.is_after(old) and (same_attribute or self.claim.may_update(old.claim))


def newest_first(matches: list[Match], query: Query, classifier: Classifier) -> list[Match]:
    """Move each match ahead of those that it updates, as far as this query goes."""
    if len(matches) < 2 or query.periods or query.looks_back:  # a question about a time wants what held then
        return matches
    vectors, statements = np.array([m.vector for m in matches]), [Statement(m.entry) for m in matches]
    cosines = classifier.calibrated(np.vecdot(vectors[:, None], vectors)).tolist()

    def goes_before(i: int, j: int) -> bool:
        new, old = statements[i], statements[j]
        return matches[i].score >= _CLOSE * matches[j].score and (
            new.corrects(old) or (new.updates(old, cosines[i][j]) and not _singled_out(old, new, query))
        )

    order: list[int] = []
    for i in range(len(matches)):
        order.insert(next((place for place, j in enumerate(order) if goes_before(i, j)), i), i)
    return reordered(matches, order)


def _singled_out(old: Statement, new: Statement, query: Query) -> bool:
    """Whether the query asks for something that only the old memory has, such as its order number."""
    in_old, in_new = old.shares(query), new.shares(query)
    if in_old <= in_new:
        return False
    is_asked = old.entry.attribute and old.entry.attribute == new.entry.attribute == query.reading.attribute
    if new.claim.announces_change:
        return not is_asked and 3 * len(in_new) < len(in_old)
    return not is_asked or bool(query.foreignness)  # attributes are less sure in other languages
