"""How well each memory answers a query, before its weight is taken into account."""

from typing import NamedTuple

import numpy as np

from camer_integrations.language.claims import about
from camer_integrations.language.dates import Period
from camer_integrations.models.calibration import Calibration
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.labels import KEPT_KINDS
from camer_integrations.retrieval.query import Query
from camer_integrations.settings import Settings
from camer_integrations.state.index import REACH, Index, Slots, label
from camer_integrations.state.postings import Postings
from camer_integrations.state.weights import Mask

_K1, _B = 1.2, 0.75  # BM25's usual constants
_SIBLING_SHARE = 0.5
_IDENTIFIER_BONUS = 0.6
_ATTRIBUTE_BONUS = 0.2
_RELATION_BONUS = 0.1
_HEALTH_BONUS = 0.08
_WORTH_BONUS = 0.2
_WIDE_SHARE = 0.7
_FOREIGN_WORDS = 4  # where the embedder says little, shared words say more
_DAYS_OF_GRACE = 7  # people tell of a thing some days after it


class Relevance(NamedTuple):
    scores: Vectors
    related: Mask
    """Which memories have enough to do with the query to be returned at all."""


def relevance(index: Index, query: Query, cosines: Vectors, calibration: Calibration, settings: Settings) -> Relevance:
    reading = query.reading
    advice = reading.share("advice") * (1 - query.foreignness)
    impersonal = (1 - reading.share("advice", "recall")) * (1 - reading.share(*KEPT_KINDS))
    personal = 1.0 if query.speaker else 1 - impersonal * (1 - query.foreignness) ** 2
    evidence = cosines + settings.bm25_weight * (1 + _FOREIGN_WORDS * query.foreignness) * _bm25(index, query.terms)
    if advice > 0.2 and settings.need_weight:
        leaning = index.cosines(query.vector + settings.need_weight * advice * calibration.need(query.vector))
        evidence += calibration.calibrated(leaning) - cosines
    concerns_health = advice + reading.share("recall") * calibration.about_health(query.vector)
    evidence[index.labelled(label("kind", "health"))] += _HEALTH_BONUS * concerns_health
    evidence[index.labelled(label("attribute", "diet"))] += _HEALTH_BONUS * advice
    for term in query.terms:
        if term.startswith("#"):
            evidence[index.holders(term)] += _IDENTIFIER_BONUS
    for relation in about(query.text):
        evidence[index.holders(relation)] += _RELATION_BONUS
    if reading.attribute and reading.share("recall") > 0.3:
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
        related[theirs] = True
    if index.speakers:  # where several people talk, much that is kept is marginal
        scores += _WORTH_BONUS * index.column("score")
    return Relevance(scores, related)


def _bm25(index: Index, terms: list[str]) -> Vectors:
    """A word of the question that a memory answers counts for it too, and one from the rest of its message in part."""
    lengths, places, size = index.column("length"), index.column("place"), index.size
    in_text, counts = np.unique(_pairs(index, index.text_terms, terms), return_counts=True)
    in_context = _pairs(index, index.context_terms, terms)
    if len(in_context):
        in_context = np.setdiff1d(in_context, in_text)
    term, slot = np.divmod(np.append(in_text, in_context), size)
    held = np.bincount(term[: len(in_text)], minlength=len(terms))
    rarity = np.log(1 + (len(index) - held + 0.5) / (held + 0.5))
    saturation = _K1 * (1 - _B + _B * lengths[slot[: len(in_text)]] / max(float(lengths.sum()) / len(index), 1))
    frequency = np.append(counts * (_K1 + 1) / (counts + saturation), np.ones(len(in_context)))
    # Every memory of a matching message gets the siblings' share; those that match themselves get the rest.
    own = np.bincount(slot, rarity[term] * np.maximum(frequency - _SIBLING_SHARE, 0), size)
    messages = int(places[-1]) + 1
    term, place = np.divmod(_distinct(term * messages + places[slot]), messages)
    scores: Vectors = (own + np.bincount(place, rarity[term] * _SIBLING_SHARE, messages)[places]).astype(np.float32)
    return scores


def _pairs(index: Index, postings: Postings, terms: list[str]) -> Slots:
    """Each occurrence of a term in a live memory, as one number: `term's place * index.size + slot`."""
    pairs = [postings[term] + place * index.size for place, term in enumerate(terms) if term in postings]
    if not pairs:
        return np.zeros(0, np.intp)
    joined = np.concatenate(pairs)
    return joined if len(index) == index.size else joined[index.column("alive")[joined % index.size]]


def _distinct(numbers: Slots) -> Slots:
    """Asked for counts, NumPy sorts, which is far quicker here than its hashing."""
    return np.unique(numbers, return_counts=True)[0]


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
