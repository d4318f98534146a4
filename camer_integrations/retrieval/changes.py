"""A changed fact ranks above the old one. Both stay: similarity alone never retires anything."""

import numpy as np

from camer_integrations.language.claims import claim_of, is_of_the_past
from camer_integrations.language.words import identifiers
from camer_integrations.models.calibration import Calibration
from camer_integrations.retrieval.match import Match, reordered
from camer_integrations.retrieval.query import Query
from camer_integrations.state.entries import Entry

DEPTH = 8
_SAME_TOPIC = 0.35
_CLOSE = 0.38  # how relevant a newer fact must be, beside the old one, to go before it


def newest_first(matches: list[Match], query: Query, calibration: Calibration) -> list[Match]:
    """Move each match ahead of those that it updates, as far as this query goes."""
    if len(matches) < 2 or query.periods or query.looks_back:  # a question about a time wants what held then
        return matches
    vectors = np.array([match.vector for match in matches])
    cosines = calibration.calibrated(np.vecdot(vectors[:, None], vectors)).tolist()

    def goes_before(i: int, j: int) -> bool:
        new, old = matches[i].entry, matches[j].entry
        is_close = matches[i].score >= _CLOSE * matches[j].score or _is_linked(new, old)
        return is_close and _updates(new, old, cosines[i][j]) and not _singled_out(old, new, query)

    order: list[int] = []
    for i in range(len(matches)):
        order.insert(next((place for place, j in enumerate(order) if goes_before(i, j)), i), i)
    return reordered(matches, order)


def _is_linked(new: Entry, old: Entry) -> bool:
    return old.id in new.updates or new.id in old.updates


def _updates(new: Entry, old: Entry, cosine: float) -> bool:
    """Whether `new` probably gives the current value of what `old` stated."""
    if new.is_about_the_same_as(old):
        return _order(new) > _order(old)
    if cosine < _SAME_TOPIC or new.speaker != old.speaker or _order(new) <= _order(old):
        return False
    # What was stored with `add` has no links, so its words must show it.
    after, before = claim_of(new.wording), claim_of(old.wording)
    shared = after.distinct & before.distinct
    is_reworded = len(shared) >= max(len(after.distinct), len(before.distinct)) / 2 and shared != before.distinct
    differs = after.negated != before.negated or bool(after.amounts and before.amounts)
    return bool(shared) and (is_reworded or differs) and after.people == before.people


def _order(entry: Entry) -> tuple[object, ...]:
    return not is_of_the_past(entry.text[:1000]), entry.said, entry.turn, entry.part


def _singled_out(old: Entry, new: Entry, query: Query) -> bool:
    """Whether the query asks for something that only the old memory has, such as its order number."""
    in_old, in_new = (_shared_terms(entry, query) for entry in (old, new))
    if in_old <= in_new:
        return False
    is_asked = old.attribute and old.attribute == new.attribute == query.reading.attribute
    if _is_linked(new, old):
        return not is_asked and (len(in_old - in_new) > 2 or any(term[0] == "#" for term in in_old - in_new))
    return not is_asked or bool(query.foreignness)  # attributes are less sure in other languages


def _shared_terms(entry: Entry, query: Query) -> set[str]:
    codes = identifiers(entry.wording[:1000]) if any(term[0] == "#" for term in query.terms) else []
    return set(query.terms).intersection([*claim_of(entry.wording).stems, *codes])
