"""Questions that similarity cannot answer: what is coming up, what we talked about last time, and who the user is."""

import numpy as np

from camer_integrations.models.thresholds import Thresholds
from camer_integrations.retrieval import profile
from camer_integrations.retrieval.query import Query
from camer_integrations.retrieval.request import SearchRequest
from camer_integrations.retrieval.signals import day_number
from camer_integrations.state.columns import index_key
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.weights import Mask

_UNDATED_PLAN_DAYS = 45  # days after which a plan with no date is taken to be over
_BETWEEN_CHATS = 2 * 3600  # seconds of silence that end a chat which has no session id
_MAX_LISTED = 200
_SURE_LOOKUP = 0.9  # a lookup that is this probable is used however well a memory matches the query


def answer_lookup(
    index: Index, allowed: Mask, query: Query, best_match: float, request: SearchRequest, thresholds: Thresholds
) -> Slots | None:
    """The slots that answer a lookup question, best first. None if the query is not one.

    `best_match` is how closely any memory matches the query's own words. A lookup replaces the ordinary search, so the
    closer that match, the surer the reader model must be: "When did I attend the workshop?" only sounds like a lookup.
    """
    if (
        query.is_passage
        or not query.lookup
        or query.prediction.probability(query.lookup) < min(best_match, _SURE_LOOKUP)
    ):
        return None
    allowed = allowed & ~index.column("archived")
    if query.lookup == "upcoming" and not query.periods:
        return _upcoming(index, allowed, day_number(query.today))[:_MAX_LISTED]
    if query.lookup == "last-time" and not query.periods:
        return _last_chat(index, allowed, request)[:_MAX_LISTED]
    return profile.core_facts(index, allowed, thresholds) if query.lookup == "about-me" else None


def _upcoming(index: Index, allowed: Mask, today: int) -> Slots:
    """The events and plans that are still ahead, soonest first, and then the recent plans that have no date."""
    current, is_dated = allowed & ~index.column("outdated"), index.column("dated")
    first, last, said = index.column("first_day"), index.column("last_day"), index.column("said_day")
    is_plan = np.isin(np.arange(index.size), index.slots_with_key(index_key("kind", "plan")))
    ahead = np.flatnonzero(current & is_dated & (last >= today) & ((first > said) | is_plan))
    undated = np.flatnonzero(current & is_plan & ~is_dated & (said >= today - _UNDATED_PLAN_DAYS))
    return np.append(ahead[np.lexsort((last[ahead], np.maximum(first[ahead], today)))], undated[::-1])


def _last_chat(index: Index, allowed: Mask, request: SearchRequest) -> Slots:
    """The memories of the previous chat, in the order in which they were said.

    If the newest chat has a memory whose text is in `request.context`, that chat is still going on and is skipped.
    """
    said = index.column("said")
    slots = np.flatnonzero(allowed & (said <= request.at.timestamp()))
    newest_first = slots[np.argsort(said[slots], kind="stable")][::-1][: 2 * _MAX_LISTED].tolist()
    chats: list[list[int]] = []
    for slot in newest_first:
        later = chats[-1][-1] if chats else None
        sessions = {index.entry(either).session_id for either in (slot, slot if later is None else later)}
        if later is None or len(sessions) > 1 or (sessions == {None} and said[later] - said[slot] > _BETWEEN_CHATS):
            chats.append([])
        chats[-1].append(slot)
    context_text = " ".join(message.content for message in request.context)
    is_going_on = bool(chats) and any(index.entry(slot).text in context_text for slot in chats[0])
    return np.array([slot for chat in chats[is_going_on:][:1] for slot in reversed(chat)], np.intp)
