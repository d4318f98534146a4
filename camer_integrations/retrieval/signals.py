"""The named signals that add up to a memory's score. docs/api.md says what each one means."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from camer_integrations.common.ranking_weights import FITTED
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.labels import TOPICS
from camer_integrations.retrieval.query import Query
from camer_integrations.settings import Settings
from camer_integrations.state.columns import index_key
from camer_integrations.state.index import REACH, Index, Slots

Signals = dict[str, Vectors]

# These are set by hand. The fitted weights are in `common/ranking_weights.py`.
_IDENTIFIER_BONUS = 0.6  # the bonus for having a code that the query has, such as an order number
_INSTRUCTION_BONUS = 0.08  # the bonus for an instruction, since only the newest few are put in every block
_ADMISSION_WEIGHT = 0.2  # the weight of the admission score
_ARCHIVE_PENALTY = -0.4  # the penalty for archived text
_FOREIGN_WORDS = 4  # boosts BM25 for a query in a language that the embedder does not understand
_WIDE_SHARE = 0.7  # the weight of the best evidence within `REACH` messages, relative to that within one
_NEIGHBOURS_AMONG_PEOPLE = 1.5  # between people, a subject runs over several short turns
_DAYS_OF_GRACE = 7  # people often mention an event some days after it happened
_RARE_TOPIC = 3  # a topic with at most this many memories gives its whole bonus
_MIN_TOPIC_PROBABILITY = 0.05  # a topic less likely than this is not looked up


def evidence(index: Index, query: Query, words: Vectors, settings: Settings) -> Signals:
    """The signals, other than the vectors, that tie each memory to the query. `words` has the BM25 scores."""
    signals = {"words": settings.bm25_weight * (1 + _FOREIGN_WORDS * query.foreignness) * words}
    for name, slots, bonus in _bonuses(index, query):
        if bonus and len(slots):
            signals.setdefault(name, np.zeros(index.size, np.float32))[slots] += bonus
    if query.periods:
        time_relevance = query.personal * (1 - query.prediction.probability("advice"))
        signals["time"] = settings.time_bonus * time_relevance * _timeliness(index, query)
    return signals


def priors(index: Index, query: Query, total_evidence: Vectors, settings: Settings) -> Signals:
    """The signals that only reorder the related memories. Unlike `evidence`, they do not count towards the floor."""
    neighbour_share = settings.neighbour_share * (_NEIGHBOURS_AMONG_PEOPLE if index.speakers else 1)
    signals = {"neighbours": neighbour_share * _best_nearby(index, total_evidence)}
    for name, slots, bonus in (
        ("instruction", index.slots_with_key(index_key("kind", "instruction")), _INSTRUCTION_BONUS),
        ("speaker", index.slots_with_key(index_key("speaker", query.speaker)), settings.speaker_bonus),
    ):
        if len(slots):
            signals.setdefault(name, np.zeros(index.size, np.float32))[slots] = bonus
    if index.speakers:  # in a chat between people, many stored memories barely passed admission
        signals["admission"] = _ADMISSION_WEIGHT * index.column("score").astype(np.float32)
    return signals


def total(signals: Signals) -> Vectors:
    first, *rest = signals.values()
    return sum(rest, first)


def _bonuses(index: Index, query: Query) -> Iterator[tuple[str, Slots, float]]:
    """Yield a signal's name, the slots that it applies to, and the amount to add to their scores."""
    probability, personal = query.prediction.probability, query.personal
    for topic in () if query.speaker else TOPICS:  # the reader learned topics from chats with an assistant
        if (asked := probability(f"@{topic}") * personal) > _MIN_TOPIC_PROBABILITY:
            slots = index.live_slots_with_key(index_key("topic", topic))
            # As with a word, a topic that many memories have says little about which one is meant.
            rarity = min(_RARE_TOPIC / max(len(slots), 1), 1) ** 0.5
            yield "topic", slots, FITTED["topic_weight"] * asked * rarity
    for term in query.terms:
        if term.startswith("#"):
            yield "identifier", index.live_slots_with_term(term), _IDENTIFIER_BONUS
    for role in ("user", "assistant", "tool"):
        is_asked_for = query.lookup == "you-said" and role != "user"
        yield "archive", index.slots_with_key(index_key("archived", role)), 0 if is_asked_for else _ARCHIVE_PENALTY


def _best_nearby(index: Index, total_evidence: Vectors) -> Vectors:
    """The best evidence within one message of a memory, plus a share of the best within `REACH` messages."""
    places = index.column("place")
    best = np.zeros(places[-1] + 2 * REACH + 1, np.float32)
    np.maximum.at(best, places + REACH, total_evidence)
    near = np.maximum(np.maximum(best[:-2], best[2:]), best[1:-1])
    # `near` covers 1 message on each side. Three such windows, 3 apart, cover `REACH` = 4 on each side.
    wide = np.maximum(np.maximum(near[:-6], near[6:]), near[3:-3])
    nearby: Vectors = (near[3:-3] + _WIDE_SHARE * wide)[places]
    return nearby


def _timeliness(index: Index, query: Query) -> Vectors:
    """How well each memory fits the query's periods.

    A memory about the period gets 1, or 1.5 if the period is not over. One that was only said during it or just after
    gets less. Any other memory gets -0.5 if it has a date, and 0 if not.
    """
    first, last, said = index.column("first_day"), index.column("last_day"), index.column("said_day")
    is_dated, today = index.column("dated"), day_number(query.today)
    fit = np.where(is_dated, np.float32(-0.5), np.float32(0))
    for start, end in (map(day_number, period) for period in query.periods):
        if end < today:
            fit[(said >= start) & (said <= end + _DAYS_OF_GRACE) & (fit < 1)] = 0.6
        elif start <= today:
            fit[(said >= start) & ~is_dated] = 0.3
        is_about = is_dated & (first <= end) & (last >= start) & (last - first <= end - start + 31)
        fit[is_about] = 1 if end < today else 1.5
    return fit


def day_number(day: date) -> int:
    """Days since 1970, as in the index's day columns."""
    return (day - date(1970, 1, 1)).days
