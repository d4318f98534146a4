"""A changed fact ranks above its old value, and an outdated memory never comes without its successor."""

from collections.abc import Iterable

import numpy as np

from camer_integrations.language.claims import claim_of
from camer_integrations.language.words import identifiers
from camer_integrations.models.calibration import Calibration
from camer_integrations.retrieval.match import Match
from camer_integrations.retrieval.query import Query
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index
from camer_integrations.state.weights import Mask

DEPTH = 8
_SAME_SUBJECT, _SAME_SUBJECT_ELSEWHERE = 0.35, 0.45  # cosines, within a scope and across two
_CLOSE = 0.38  # how relevant an unlinked newer fact must be, beside the old one, to go before it


def successor_of(index: Index, entry: Entry, allowed: Mask) -> int | None:
    """The slot of what holds now in an outdated memory's place, or of what may have changed a current one."""
    successor, seen = None, {entry.id}
    later = entry.outdated_by or entry.maybe_outdated_by
    while later in index.slot_of and later not in seen:
        seen.add(later)
        slot = index.slot_of[later]
        successor, later = slot if allowed[slot] else successor, index.entry(slot).outdated_by
    return successor


def newest_first(matches: list[Match], query: Query, user_id: str, calibration: Calibration) -> list[Match]:
    """Move each of the best matches ahead of those that it seems to update. A user's own updates a shared one."""
    head = matches[:DEPTH]
    if len(head) < 2 or query.is_about_a_time:  # it wants what held then
        return matches
    vectors = np.array([match.vector for match in head])
    cosines = calibration.calibrated(np.vecdot(vectors[:, None], vectors)).tolist()

    def goes_before(i: int, j: int) -> bool:
        new, old = head[i].entry, head[j].entry
        if new.archived or head[i].score < _CLOSE * head[j].score:
            return False
        if head[i].owner != head[j].owner:
            is_alike = cosines[i][j] >= _SAME_SUBJECT_ELSEWHERE or _is_alike(new, old, cosines[i][j], query)
            return head[i].owner == user_id and is_alike
        is_later = _order(new) > _order(old) and new.speaker == old.speaker
        return is_later and _is_alike(new, old, cosines[i][j], query) and not _singled_out(old, new, query)

    order: list[int] = []
    for i in range(len(head)):
        order.insert(next((place for place, j in enumerate(order) if goes_before(i, j)), i), i)
    return [*(head[i] for i in order), *matches[DEPTH:]]


def with_successors(matches: Iterable[Match], query: Query | None) -> list[Match]:
    """A successor takes its old value's place if they share a subject. Else it follows, since the link may be wrong."""
    ordered: dict[tuple[str, str], Match] = {}
    for match in matches:
        pair = [match]
        if successor := match.successor:
            leads = _share_a_subject(match.entry, successor.entry) and bool(
                query and not query.is_about_a_time and not _names_it(match, query)
            )
            pair.insert(0 if leads else 1, successor)
        for one in pair:
            ordered.setdefault(one.key, one)
    return list(ordered.values())


def with_marked_successors(matches: Iterable[Match]) -> list[Match]:
    """Only those that an outdated memory must not be shown without."""
    return with_successors((m if m.entry.outdated_by else m._replace(successor=None) for m in matches), None)


def first_whole(matches: list[Match], count: int | None) -> list[Match]:
    """The first `count`, in which an outdated memory gives its place to a successor that would be cut off."""
    head = {match.key: match for match in matches[:count]}
    whole = (
        m.successor if m.entry.outdated_by and m.successor and m.successor.key not in head else m for m in head.values()
    )
    return list({match.key: match for match in whole}.values())


def _share_a_subject(old: Entry, new: Entry) -> bool:
    shared_words = claim_of(old.full_text).distinct & claim_of(new.full_text).distinct
    return bool(shared_words) or not set(old.topics).isdisjoint(new.topics)


def _is_alike(new: Entry, old: Entry, cosine: float, query: Query) -> bool:
    """Whether the two probably give values for the same thing. What was stored with `add` has no links to show it."""
    if new.said_at == old.said_at or ("others" in new.traits) != ("others" in old.traits):
        return False  # what is said in one breath is all meant to hold
    if cosine < _SAME_SUBJECT:
        return False
    after, before = claim_of(new.full_text), claim_of(old.full_text)
    if list(new.topics[:1]) == list(old.topics[:1]) == [query.single_valued_topic]:
        return after.people == before.people
    shared = after.distinct & before.distinct
    is_reworded = len(shared) >= max(len(after.distinct), len(before.distinct)) / 2 and shared != before.distinct
    differs = after.negated != before.negated or bool(after.amounts and before.amounts)
    return bool(shared) and (is_reworded or differs) and after.people == before.people


def _order(entry: Entry) -> tuple[object, ...]:
    return not entry.outdated_by and "past" not in entry.traits, entry.said, entry.turn, entry.part


def _singled_out(old: Entry, new: Entry, query: Query) -> bool:
    """Whether the query has words that only the old memory has. One word may only name the topic: "live"."""
    only_old = _shared_terms(old, query) - _shared_terms(new, query)
    is_of_the_topic = list(new.topics[:1]) == [query.single_valued_topic] and not query.foreignness
    return len(only_old) > is_of_the_topic or any(term[0] == "#" for term in only_old)


def _names_it(match: Match, query: Query) -> bool:
    """Whether the query asks for the old memory itself, as by its order number."""
    assert match.successor
    only_old = _shared_terms(match.entry, query) - _shared_terms(match.successor.entry, query)
    return len(only_old) > (2 if match.entry.outdated_by else 1) or any(term[0] == "#" for term in only_old)


def _shared_terms(entry: Entry, query: Query) -> set[str]:
    codes = identifiers(entry.full_text[:1000]) if any(term[0] == "#" for term in query.terms) else []
    return set(query.terms).intersection([*claim_of(entry.full_text).stems, *codes])
