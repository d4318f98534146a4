"""How well each memory answers a query, before its weight is taken into account."""

import math
from typing import NamedTuple

import numpy as np

from camer_integrations.language.dates import Period
from camer_integrations.models.classifier import Classifier
from camer_integrations.models.embedders import Vectors
from camer_integrations.retention.weights import Mask
from camer_integrations.retrieval.index import REACH, Index, label
from camer_integrations.retrieval.query import Query
from camer_integrations.settings import Settings

_K1, _B = 1.2, 0.75  # BM25's usual constants
_SIBLING_SHARE = 0.5
_IDENTIFIER_BONUS = 0.6
_ATTRIBUTE_BONUS = 0.2
_HEALTH_BONUS = 0.08
_WORTH_BONUS = 0.2
_WIDE_SHARE = 0.7
_FOREIGN_WORDS = 4  # where the embedder says little, shared words say more
_DAYS_OF_GRACE = 7  # people tell of a thing some days after it


class Relevance(NamedTuple):
    scores: Vectors
    related: Mask
    """Which memories have enough to do with the query to be returned at all."""


def relevance(index: Index, query: Query, cosines: Vectors, classifier: Classifier, settings: Settings) -> Relevance:
    reading = query.reading
    advice = reading.share("advice") * (1 - query.foreignness)
    impersonal = reading.share("task", "document", "roleplay", "chatter")
    personal = 1.0 if query.speaker else 1 - impersonal * (1 - query.foreignness) ** 2
    evidence = cosines + settings.bm25_weight * (1 + _FOREIGN_WORDS * query.foreignness) * _bm25(index, query.terms)
    if advice > 0.2 and settings.need_weight:
        leaning = index.cosines(query.vector + settings.need_weight * advice * classifier.need(query.vector))
        evidence += classifier.calibrated(leaning) - cosines
    concerns_health = advice + reading.share("question") * classifier.about_health(query.vector)
    evidence[index.labelled(label("kind", "health"))] += _HEALTH_BONUS * concerns_health
    for term in query.terms:
        if term.startswith("#"):
            evidence[index.holders(term)] += _IDENTIFIER_BONUS
    if reading.attribute and reading.share("question") > 0.3:
        evidence[index.labelled(label("attribute", reading.attribute))] += _ATTRIBUTE_BONUS
    if query.periods:
        evidence += settings.time_bonus * personal * (1 - advice) * _timeliness(index, query.periods)
    evidence *= index.column("alive")

    floor = settings.general_floor + (settings.personal_floor - settings.general_floor) * personal
    related = evidence >= floor
    scores = evidence + settings.neighbour_share * _best_nearby(index, evidence)
    if query.speaker:
        theirs = index.labelled(label("speaker", query.speaker))
        scores[theirs] += settings.speaker_bonus
        related |= theirs
    if index.speakers:  # where several people talk, much that is kept is marginal
        scores += _WORTH_BONUS * index.column("score")
    return Relevance(scores, related)


def _bm25(index: Index, terms: list[str]) -> Vectors:
    """A word of the question that a memory answers counts for it too, and one from the rest of its message in part."""
    lengths, places = index.column("length"), index.column("place")
    mean_length = max(float(lengths.sum()) / len(index), 1)
    scores, by_message = np.zeros(index.size, np.float32), np.zeros(places[-1] + 1, np.float32)
    for term in terms:
        holders, counts = np.unique(index.holders(term), return_counts=True)
        asked = np.setdiff1d(index.context_terms[term], holders) if term in index.context_terms else holders[:0]
        rarity = math.log(1 + (len(index) - len(holders) + 0.5) / (len(holders) + 0.5))
        saturation = _K1 * (1 - _B + _B * lengths[holders] / mean_length)
        asked = asked[index.column("alive")[asked]]
        # Every memory of a matching message gets the siblings' share; those that match themselves get the rest.
        by_message[places[np.append(holders, asked)]] += rarity * _SIBLING_SHARE
        scores[holders] += rarity * np.maximum(counts * (_K1 + 1) / (counts + saturation) - _SIBLING_SHARE, 0)
        scores[asked] += rarity * (1 - _SIBLING_SHARE)
    scores += by_message[places]
    return scores


def _best_nearby(index: Index, evidence: Vectors) -> Vectors:
    """The best evidence within one message of a memory, plus a share of the best within `REACH` messages."""
    places = index.column("place")
    best = np.zeros(places[-1] + 2 * REACH + 1, np.float32)
    np.maximum.at(best, places + REACH, evidence)
    near = np.maximum(np.maximum(best[:-2], best[2:]), best[1:-1])
    wide = np.maximum(np.maximum(near[:-6], near[6:]), near[3:-3])
    nearby: Vectors = (near[3:-3] + _WIDE_SHARE * wide)[places]
    return nearby


def _timeliness(index: Index, periods: list[Period]) -> Vectors:
    """1 for a memory about the period, less for one that was only said in it or just after."""
    first, last, said = index.column("first_day"), index.column("last_day"), index.column("said_day")
    fit = np.zeros(index.size, np.float32)
    for start, end in np.array(periods, "datetime64[D]").astype(np.int32):
        about = (first <= end) & (last >= start) & (last - first <= end - start + 31)
        fit = np.maximum(fit, np.where(about, 1, 0.6 * ((said >= start) & (said <= end + _DAYS_OF_GRACE))))
    return fit
