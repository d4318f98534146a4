"""A changed fact ranks above its old value, and an outdated memory comes with its successor, if that still exists."""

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

DEPTH = 8  # how many of the best matches are compared with each other for changed facts
# The lowest cosine at which two memories may be on one subject, and the cosine at which two from different scopes are
# taken to be so without further checks.
_SAME_SUBJECT, _SAME_SUBJECT_ELSEWHERE = 0.35, 0.45
# A newer fact is moved ahead of an older one only if it has at least this share of the older one's score.
_MIN_SHARE_OF_OLD_SCORE = 0.38


def successor_of(index: Index, entry: Entry, allowed: Mask) -> int | None:
    """The slot of the memory that replaced `entry`, or may have changed it. None if there is none.

    If that memory was replaced in turn, the chain is followed to its last allowed memory.
    """
    successor, seen = None, {entry.id}
    later = entry.outdated_by or entry.maybe_outdated_by
    while later in index.slot_of and later not in seen:
        seen.add(later)
        slot = index.slot_of[later]
        successor, later = slot if allowed[slot] else successor, index.entry(slot).outdated_by
    return successor


def newest_first(matches: list[Match], query: Query, user_id: str, calibration: Calibration) -> list[Match]:
    """Move each of the best matches ahead of those that it seems to update, even if no stored link says so.

    Across scopes, the user's own memory goes ahead of a shared one on the same subject.
    """
    head = matches[:DEPTH]
    if len(head) < 2 or query.is_about_a_time:  # a query about a certain time wants what was true then
        return matches
    vectors = np.array([match.vector for match in head])
    cosines = calibration.calibrated(np.vecdot(vectors[:, None], vectors)).tolist()

    def goes_before(i: int, j: int) -> bool:
        new, old = head[i].entry, head[j].entry
        if new.archived or head[i].score < _MIN_SHARE_OF_OLD_SCORE * head[j].score:
            return False
        if head[i].owner != head[j].owner:
            is_alike = cosines[i][j] >= _SAME_SUBJECT_ELSEWHERE or _describe_same_thing(new, old, cosines[i][j], query)
            return head[i].owner == user_id and is_alike
        is_later = _recency_key(new) > _recency_key(old) and new.speaker == old.speaker
        return (
            is_later
            and _describe_same_thing(new, old, cosines[i][j], query)
            and not _query_prefers_old(old, new, query)
        )

    order: list[int] = []
    for i in range(len(head)):
        order.insert(next((place for place, j in enumerate(order) if goes_before(i, j)), i), i)
    return [*(head[i] for i in order), *matches[DEPTH:]]


def with_successors(matches: Iterable[Match], query: Query | None) -> list[Match]:
    """Put each match's successor next to it.

    The successor goes first if the two share a subject and the query asks neither about a time nor for the old memory
    itself. Otherwise it goes second, since the link may be wrong. With no query, it always goes second.
    """
    ordered: dict[tuple[str, str], Match] = {}
    for match in matches:
        pair = [match]
        if successor := match.successor:
            successor_first = _share_a_subject(match.entry, successor.entry) and bool(
                query and not query.is_about_a_time and not _query_names_old(match, query)
            )
            pair.insert(0 if successor_first else 1, successor)
        for member in pair:
            ordered.setdefault(member.key, member)
    return list(ordered.values())


def with_successors_of_outdated(matches: Iterable[Match]) -> list[Match]:
    """Add the successors of outdated memories, but not of those that only may have changed."""
    return with_successors((m if m.entry.outdated_by else m._replace(successor=None) for m in matches), None)


def top_with_successors(matches: list[Match], count: int | None) -> list[Match]:
    """The first `count` matches. An outdated one whose successor would be cut off is replaced by that successor."""
    head = {match.key: match for match in matches[:count]}
    kept = (
        m.successor if m.entry.outdated_by and m.successor and m.successor.key not in head else m for m in head.values()
    )
    return list({match.key: match for match in kept}.values())


def _share_a_subject(old: Entry, new: Entry) -> bool:
    shared_words = claim_of(old.full_text).distinct & claim_of(new.full_text).distinct
    return bool(shared_words) or not set(old.topics).isdisjoint(new.topics)


def _describe_same_thing(new: Entry, old: Entry, cosine: float, query: Query) -> bool:
    """Whether the two probably give values for the same thing, such as two home towns.

    This is judged from the texts, because memories stored with `add` have no links to those that they change.
    """
    # Facts that were said at the same moment are all meant to be true, and a fact about someone else does not change
    # one about the user.
    if new.said_at == old.said_at or ("others" in new.traits) != ("others" in old.traits):
        return False
    if cosine < _SAME_SUBJECT:
        return False
    after, before = claim_of(new.full_text), claim_of(old.full_text)
    if list(new.topics[:1]) == list(old.topics[:1]) == [query.single_valued_topic]:
        return after.people == before.people
    shared = after.distinct & before.distinct
    is_reworded = len(shared) >= max(len(after.distinct), len(before.distinct)) / 2 and shared != before.distinct
    differs = after.negated != before.negated or bool(after.amounts and before.amounts)
    return bool(shared) and (is_reworded or differs) and after.people == before.people


def _recency_key(entry: Entry) -> tuple[object, ...]:
    """A sort key by which current facts come after outdated or past ones, and otherwise later after earlier."""
    return not entry.outdated_by and "past" not in entry.traits, entry.said, entry.turn, entry.part


def _query_prefers_old(old: Entry, new: Entry, query: Query) -> bool:
    """Whether the query has terms that the old memory has and the new one lacks.

    If the new memory is on the topic asked about, one such word is not enough, since it may only name the topic, as
    "live" does in "Where do I live?". An identifier (a term that starts with "#") is always enough.
    """
    only_old = _shared_terms(old, query) - _shared_terms(new, query)
    is_on_topic = list(new.topics[:1]) == [query.single_valued_topic] and not query.foreignness
    return len(only_old) > (1 if is_on_topic else 0) or any(term[0] == "#" for term in only_old)


def _query_names_old(match: Match, query: Query) -> bool:
    """Whether the query asks for the old memory and not its successor, for example by an order number."""
    assert match.successor
    only_old = _shared_terms(match.entry, query) - _shared_terms(match.successor.entry, query)
    return len(only_old) > (2 if match.entry.outdated_by else 1) or any(term[0] == "#" for term in only_old)


def _shared_terms(entry: Entry, query: Query) -> set[str]:
    """The query's terms that the memory has too."""
    codes = identifiers(entry.full_text[:1000]) if any(term[0] == "#" for term in query.terms) else []
    return set(query.terms).intersection([*claim_of(entry.full_text).stems, *codes])
