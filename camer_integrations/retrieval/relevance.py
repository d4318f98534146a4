"""How well each memory answers a query, before its weight is taken into account: a sum of named signals."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np

from camer_integrations.language.claims import about
from camer_integrations.models.calibration import Calibration
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.labels import TOPICS
from camer_integrations.models.needs import COSINE_SHARE
from camer_integrations.retrieval.query import Query
from camer_integrations.settings import Settings
from camer_integrations.state.columns import label
from camer_integrations.state.index import REACH, Index, Slots
from camer_integrations.state.vectors import highest
from camer_integrations.state.weights import Mask

_IDENTIFIER_BONUS = 0.6
_ATTRIBUTE_BONUS = 0.2
_RELATION_BONUS = 0.1
_HEALTH_BONUS = 0.08
_INSTRUCTION_BONUS = 0.08
_WORTH_BONUS = 0.2
_ARCHIVE_PENALTY, _ARCHIVE_DOUBT = 0.4, 0.6  # and the share of it that counts against being returned at all
_OF_MANY_PASSAGES = 0.15  # more evidence is needed, since one of them will be near some memory by chance
_SURELY = 0.95
_HEALTH = label("kind", "health")
RESCORED = 128
_WIDE_SHARE = 0.7
_NEED_SCALE = 2.0
_BRIEF = 100  # characters: in a longer task, the material drowns the request
_NEED_OF_QUESTIONS = 0.35
_FOREIGN_WORDS = 4  # where the embedder says little, shared words say more
_DAYS_OF_GRACE = 7  # people tell of a thing some days after it


class Relevance(NamedTuple):
    signals: dict[str, Vectors]
    scores: Vectors
    related: Mask
    """Which memories have enough to do with the query to be returned at all."""


def relevance(
    index: Index, allowed: Mask, query: Query, words: Vectors, calibration: Calibration, settings: Settings
) -> Relevance:
    personal, prediction = query.personal, query.prediction
    signals = {"words": settings.bm25_weight * (1 + _FOREIGN_WORDS * query.foreignness) * words}
    for name, slots, bonus in _bonuses(index, query, calibration):
        if bonus and len(slots):
            signals.setdefault(name, np.zeros(index.size, np.float32))[slots] += bonus
    if query.periods:
        signals["time"] = (
            settings.time_bonus * personal * (1 - prediction.probability("advice")) * _timeliness(index, query)
        )
    need = query.need if settings.need_weight and not query.is_passage else None
    share = _NEED_SCALE * settings.need_weight * (1 - (1 - _NEED_OF_QUESTIONS) * prediction.probability("recall"))

    # One coarse pass for the cosine and the need together, then each exactly for those that may come out on top.
    cosines = index.vectors.estimates(
        query.vector + share * need.direction if need and calibration.is_default else query.vector
    )
    rough = calibration.calibrated(cosines, of_query=True) + _total(signals)
    likeliest = highest(np.where(allowed, rough, np.float32(-9)), RESCORED)
    cosines += share * need.offset if need and calibration.is_default else 0
    exact = index.vectors.of(likeliest)
    cosines[likeliest] = np.vecdot(exact, query.vector)
    signals = {"cosine": calibration.calibrated(cosines, of_query=True)} | signals
    needs = np.vecdot(exact, need.direction) + need.offset if need else np.float32(0)
    signals["need"] = np.zeros(index.size, np.float32)
    signals["need"][likeliest] = share * needs
    evidence = _total(signals) * index.column("alive")

    # For a general task, a need counts only where its model is sure enough: some memory is always the nearest.
    support = evidence - (1 - personal) * signals["need"] - _OF_MANY_PASSAGES * query.is_passage
    support -= (1 - _ARCHIVE_DOUBT) * signals.get("archive", np.float32(0))
    # Where it is in doubt whether the query is personal, stay silent, unless health is at stake.
    related, health = support >= _floor(min(personal / _SURELY, 1) ** 2, settings), index.labelled(_HEALTH)
    related[health] |= support[health] >= _floor(personal, settings)
    if need and len(query.text) <= _BRIEF:
        is_needed = COSINE_SHARE * signals["cosine"][likeliest] + needs >= need.floor
        related[likeliest] |= is_needed & ~index.column("archived")[likeliest]
    later = {"neighbours": settings.neighbour_share * _best_nearby(index, evidence)}
    if len(rules := index.labelled(label("kind", "instruction"))):  # only the newest few are in every block
        later.setdefault("instruction", np.zeros(index.size, np.float32))[rules] = _INSTRUCTION_BONUS
    if query.speaker:
        theirs = index.labelled(label("speaker", query.speaker))
        later.setdefault("speaker", np.zeros(index.size, np.float32))[theirs] = settings.speaker_bonus
        related[theirs] = True
    if index.speakers:  # where several people talk, much that is kept is marginal
        later["admission"] = _WORTH_BONUS * index.column("score").astype(np.float32)
    return Relevance(signals | later, evidence + _total(later), related)


def _floor(personal: float, settings: Settings) -> float:
    return settings.general_floor + (settings.personal_floor - settings.general_floor) * personal


def _total(signals: dict[str, Vectors]) -> Vectors:
    first, *rest = signals.values()
    return sum(rest, first)


def _bonuses(index: Index, query: Query, calibration: Calibration) -> Iterator[tuple[str, Slots, float]]:
    advice, recall = (
        query.prediction.probability("advice") * (1 - query.foreignness),
        query.prediction.probability("recall"),
    )
    concerns_health = advice + recall * calibration.about_health(query.vector)
    yield "health", index.labelled(_HEALTH), _HEALTH_BONUS * concerns_health
    yield "health", index.labelled(label("topic", "diet")), _HEALTH_BONUS * advice
    for term in query.terms:
        if term.startswith("#"):
            yield "identifier", index.holders(term), _IDENTIFIER_BONUS
    for relation in about(query.text):
        yield "person", index.holders(relation), _RELATION_BONUS
    for topic in TOPICS:
        if (asked := query.prediction.probability(f"@{topic}") * recall) > 0.1:
            yield "attribute", index.labelled(label("topic", topic)), _ATTRIBUTE_BONUS * asked
    for role in ("user", "assistant", "tool"):
        is_asked_for = query.asks_of_the_assistant and role != "user"
        yield "archive", index.labelled(label("archived", role)), -_ARCHIVE_PENALTY * (0.02 if is_asked_for else 1)


def _best_nearby(index: Index, evidence: Vectors) -> Vectors:
    """The best evidence within one message of a memory, plus a share of the best within `REACH` messages."""
    places = index.column("place")
    best = np.zeros(places[-1] + 2 * REACH + 1, np.float32)
    np.maximum.at(best, places + REACH, evidence)
    near = np.maximum(np.maximum(best[:-2], best[2:]), best[1:-1])
    wide = np.maximum(np.maximum(near[:-6], near[6:]), near[3:-3])
    nearby: Vectors = (near[3:-3] + _WIDE_SHARE * wide)[places]
    return nearby


def _timeliness(index: Index, query: Query) -> Vectors:
    """1 for a memory about the period, less for one that was only said in it or just after, and least for another."""
    first, last, said = index.column("first_day"), index.column("last_day"), index.column("said_day")
    is_dated, today = index.column("dated"), _number(query.today)
    fit = np.where(is_dated, np.float32(-0.5), np.float32(0))
    for start, end in (map(_number, period) for period in query.periods):
        if end < today:
            fit[(said >= start) & (said <= end + _DAYS_OF_GRACE) & (fit < 1)] = 0.6
        elif start <= today:
            fit[(said >= start) & ~is_dated] = 0.3
        is_about = is_dated & (first <= end) & (last >= start) & (last - first <= end - start + 31)
        fit[is_about] = 1 if end < today else 1.5
    return fit


def _number(day: date) -> int:
    return (day - date(1970, 1, 1)).days
