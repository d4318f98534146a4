"""A changed fact ranks above the old one. Both stay: similarity alone never retires anything."""

import numpy as np

from camer_integrations.language.claims import claim_of
from camer_integrations.language.words import identifiers
from camer_integrations.models.calibration import Calibration
from camer_integrations.retrieval.match import Match
from camer_integrations.retrieval.query import Query
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index, Slots

DEPTH = 8
_SAME_TOPIC, _SAME_SUBJECT = 0.35, 0.45
_CLOSE, _LINKED = 0.38, 0.15  # how relevant a newer fact must be, beside the old one, to go before it


def updating(index: Index, slots: Slots) -> list[int]:
    """The slots of the memories that are known to update the first of these."""
    ids = (index.entry(slot).outdated_by for slot in slots[:DEPTH].tolist())
    return list(dict.fromkeys(index.slot_of[later] for later in ids if later in index.slot_of))


def newest_first(matches: list[Match], query: Query, user_id: str, calibration: Calibration) -> list[Match]:
    """Move each match ahead of those that it updates, as far as this query goes. A user's own updates a shared one."""
    if len(matches) < 2 or query.periods or query.looks_back:  # a question about a time wants what held then
        return matches
    later = {match.entry.outdated_by for match in matches[:DEPTH]}
    head = [match for place, match in enumerate(matches) if place < DEPTH or match.entry.id in later]
    vectors = np.array([match.vector for match in head])
    cosines = calibration.calibrated(np.vecdot(vectors[:, None], vectors)).tolist()

    times = [_order(match.entry) for match in head]

    def goes_before(i: int, j: int) -> bool:
        new, old = head[i].entry, head[j].entry
        if new.archived or (head[i].score < (_LINKED if _is_linked(new, old) else _CLOSE) * head[j].score):
            return False
        if head[i].owner != head[j].owner:
            is_alike = cosines[i][j] >= _SAME_SUBJECT or _is_alike(new, old, cosines[i][j])
            return head[i].owner == user_id and is_alike
        is_later = times[i] > times[j] and new.speaker == old.speaker
        return is_later and _is_alike(new, old, cosines[i][j]) and not _singled_out(old, new, query)

    order: list[int] = []
    for i in range(len(head)):
        order.insert(next((place for place, j in enumerate(order) if goes_before(i, j)), i), i)
    moved = {match.key for match in head}
    return [*(head[i] for i in order), *(match for match in matches if match.key not in moved)]


def _is_linked(new: Entry, old: Entry) -> bool:
    return old.outdated_by == new.id


def _is_alike(new: Entry, old: Entry, cosine: float) -> bool:
    """Whether the two probably give values for the same thing."""
    if _is_linked(new, old):
        return True
    if cosine < _SAME_TOPIC or new.said_at == old.said_at:  # what is said in one breath is all meant to hold
        return False
    # What was stored with `add` has no links, so its words must show it.
    after, before = claim_of(new.wording), claim_of(old.wording)
    shared = after.distinct & before.distinct
    is_reworded = len(shared) >= max(len(after.distinct), len(before.distinct)) / 2 and shared != before.distinct
    differs = after.negated != before.negated or bool(after.amounts and before.amounts)
    return bool(shared) and (is_reworded or differs) and after.people == before.people


def _order(entry: Entry) -> tuple[object, ...]:
    return not entry.outdated_by and "past" not in entry.traits, entry.said, entry.turn, entry.part


def _singled_out(old: Entry, new: Entry, query: Query) -> bool:
    """Whether the query asks for something that only the old memory has, such as its order number."""
    in_old, in_new = (_shared_terms(entry, query) for entry in (old, new))
    if in_old <= in_new:
        return False
    return not _is_linked(new, old) or len(in_old - in_new) > 2 or any(term[0] == "#" for term in in_old - in_new)


def _shared_terms(entry: Entry, query: Query) -> set[str]:
    codes = identifiers(entry.wording[:1000]) if any(term[0] == "#" for term in query.terms) else []
    return set(query.terms).intersection([*claim_of(entry.wording).stems, *codes])
