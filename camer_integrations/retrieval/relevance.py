"""How well each memory answers a query, before its weight is taken into account."""

import math
from typing import NamedTuple

import numpy as np

from camer_integrations.language.dates import Period
from camer_integrations.models.classifier import Classifier
from camer_integrations.models.embedders import Vectors
from camer_integrations.retention.weights import Mask
from camer_integrations.retrieval.index import Index, label
from camer_integrations.retrieval.query import Query
from camer_integrations.settings import Settings

_K1, _B = 1.2, 0.75  # BM25's usual constants
_CONTEXT_SHARE = 0.5
_SIBLING_SHARE = 0.5
_IDENTIFIER_BONUS = 0.6
_ATTRIBUTE_BONUS = 0.2
_HEALTH_BONUS = 0.08
_LENGTH_BONUS = 0.05
_DAYS_OF_GRACE = 7  # people tell of a thing some days after it


class Relevance(NamedTuple):
    scores: Vectors
    related: Mask
    """Which memories have enough to do with the query to be returned at all."""


def relevance(index: Index, query: Query, cosines: Vectors, classifier: Classifier, settings: Settings) -> Relevance:
    advice = query.reading.share("advice")
    evidence = cosines + settings.bm25_weight * _bm25(index, query.terms)
    if advice > 0.2 and settings.need_weight:
        leaning = index.cosines(query.vector + settings.need_weight * advice * classifier.need(query.vector))
        evidence += classifier.calibrated(leaning) - cosines
        evidence += _HEALTH_BONUS * advice * index.labelled(label("kind", "health"))
    for term in query.terms:
        if term.startswith("#"):
            evidence[index.holders(term)] += _IDENTIFIER_BONUS
    if query.reading.attribute and query.reading.share("question") > 0.5:
        evidence += _ATTRIBUTE_BONUS * index.labelled(label("attribute", query.reading.attribute))
    personal = 1.0 if query.speaker else 1 - query.reading.share("task", "document", "roleplay", "chatter")
    if query.periods:
        evidence += settings.time_bonus * personal * (1 - advice) * _timeliness(index, query.periods)
    evidence *= index.column("alive")

    scores = evidence + settings.neighbour_share * _best_nearby(index, evidence)
    scores += _LENGTH_BONUS * np.log1p(np.minimum(index.column("length"), 20))
    if query.speaker:
        scores += settings.speaker_bonus * index.labelled(label("speaker", query.speaker))
    floor = settings.general_floor + (settings.personal_floor - settings.general_floor) * personal
    return Relevance(scores, evidence >= floor)


def _bm25(index: Index, terms: list[str]) -> Vectors:
    """A word of the question that a memory answers, or of the rest of its message, counts for it in part."""
    alive, lengths, places = index.column("alive"), index.column("length"), index.column("place")
    saturation = _K1 * (1 - _B + _B * lengths / max(float(lengths[alive].mean()), 1))
    scores = np.zeros(index.size, np.float32)
    for term in terms:
        holders, asked = index.holders(term), index.context_terms[term]
        if not len(holders) and not len(asked):
            continue
        counts = np.bincount(holders, minlength=index.size).astype(np.float32)
        rarity = math.log(1 + (len(index) - (found := np.count_nonzero(counts)) + 0.5) / (found + 0.5))
        in_message = np.zeros(places[-1] + 1, np.bool_)
        in_message[places[holders]] = True
        indirect = _SIBLING_SHARE * in_message[places]
        indirect[asked] = _CONTEXT_SHARE
        scores += rarity * np.maximum(counts * (_K1 + 1) / (counts + saturation), indirect)
    return scores


def _best_nearby(index: Index, evidence: Vectors) -> Vectors:
    """The best evidence in a memory's own message and in the two beside it."""
    places = index.column("place") + 1
    best = np.zeros(places[-1] + 2, np.float32)
    np.maximum.at(best, places, evidence)
    nearby: Vectors = np.maximum(np.maximum(best[:-2], best[2:]), best[1:-1])[places - 1]
    return nearby


def _timeliness(index: Index, periods: list[Period]) -> Vectors:
    """1 for a memory about the period, less for one that was only said in it or just after."""
    first, last, said = index.column("first_day"), index.column("last_day"), index.column("said_day")
    fit = np.zeros(index.size, np.float32)
    for start, end in np.array(periods, "datetime64[D]").astype(np.int32):
        about = (first <= end) & (last >= start) & (last - first <= end - start + 31)
        fit = np.maximum(fit, np.where(about, 1, 0.6 * ((said >= start) & (said <= end + _DAYS_OF_GRACE))))
    return fit
