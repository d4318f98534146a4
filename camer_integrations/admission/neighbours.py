"""The memories nearest to each candidate, and how it relates to them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from camer_integrations.admission.ledger import scope_of
from camer_integrations.admission.presets import Preset
from camer_integrations.admission.score import Candidate
from camer_integrations.language.claims import Claim, claim_of, is_of_the_past, particulars
from camer_integrations.models.comparer import Known
from camer_integrations.models.keywords import is_common
from camer_integrations.models.stack import Models
from camer_integrations.state.columns import label
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges

Neighbours = list[tuple[Entry, float]]

_COUNT, _COMPARED = 8, 5
RELATED = 0.2  # below this cosine, two texts are not compared
_POSSIBLE, _INKLING, _LIKELY = 0.02, 0.05, 0.2
_SAME_WORDS = 0.5


class Related(NamedTuple):
    repeats: Entry | None
    updates: list[Entry]
    is_reworded: bool = False
    """True if it is a repeat only by an LLM's word."""


class Neighbourhood:
    """The index is searched once for all candidates. What has been changed since is taken into account."""

    def __init__(
        self, pending: PendingChanges, candidates: Sequence[Candidate], preset: Preset, models: Models
    ) -> None:
        self._pending, self._preset, self._models = pending, preset, models
        found = pending.index.nearest(np.array([candidate.vector for candidate in candidates]), _COUNT)
        self._in_index = dict(zip(candidates, found, strict=True))

    def of(self, candidate: Candidate, named: Collection[str] = ()) -> Neighbours:
        """Best first. Those `named`, and the last to give the same attribute, are always among them."""
        found = self._pending.nearest(candidate.vector, self._in_index[candidate], _COUNT)
        index, known = self._pending.index, {entry.id for entry, _ in found}
        slots = index.labelled(label("attribute", candidate.entry.attribute))[-3:]
        ids = dict.fromkeys([*named, *(index.entry(slot).id for slot in slots if index.column("alive")[slot])])
        others = filter(None, (self._pending.get(memory_id) for memory_id in ids if memory_id not in known))
        found += [(other.entry, float(other.vector @ candidate.vector)) for other in others]
        cosines = np.array([cosine for _, cosine in found], np.float32)
        similarities = self._preset.similarities(cosines, self._models.calibration).tolist()
        return [(entry, similarity) for (entry, _), similarity in zip(found, similarities, strict=True)]

    def related(self, candidate: Candidate, near: Neighbours, named: Collection[str] = ()) -> Related:
        """`named` are the memories that the LLM's verdict links it to. That counts where the comparer allows it."""
        new, claim = candidate.entry, claim_of(candidate.entry.wording)
        compared = [
            (old, Known(claim_of(old.wording), old.attribute, cosine))
            for place, (old, cosine) in enumerate(near)
            if (cosine >= RELATED and place < _COMPARED) or old.id in named or new.is_about_the_same_as(old)
            if comparable(new, old)
        ]
        reading = candidate.statement.reading
        relations = self._models.comparer.relations(claim, reading, [known for _, known in compared])
        updates = []
        for (old, known), relation in zip(compared, relations, strict=True):
            link = candidate.verdict.link if candidate.verdict and old.id in named else None
            if ((relation.name == "repeats" and claim.distinct) or self._adds_no_word(claim, known)) and may_merge(
                new, old
            ):
                return Related(old, [])
            if link == "repeats" and relation.repeats >= _POSSIBLE and _may_reword(new, old):
                return Related(old, [], is_reworded=True)
            may_change = max(relation.changes, reading.share("changes")) >= _POSSIBLE
            # Either the comparer sees a change, or the reader has an inkling of one in the memory's very attribute.
            inkling = min(reading.share("changes"), reading.probabilities.get(old.attribute or "", 0))
            is_change = relation.name == "changes" or inkling >= _INKLING
            both_hold = link == "adds" and 1 - relation.changes >= _POSSIBLE
            is_change = is_change and not both_hold and _may_outdate(candidate, old)
            if is_change or (link == "changes" and may_change):
                updates.append(old)
        return Related(None, updates)

    def _adds_no_word(self, claim: Claim, old: Known) -> bool:
        if claim.has_the_words_of(old.claim):
            return old.cosine >= _SAME_WORDS
        return (
            frozenset() < claim.distinct < old.claim.distinct and old.cosine >= self._pending.settings.merge_similarity
        )


def comparable(new: Entry, old: Entry) -> bool:
    """Memories of different speakers, or that `where` is meant to tell apart, never merge or replace each other."""
    if new.speaker != old.speaker:
        return False
    return scope_of(new.metadata, new.source_ids) == scope_of(old.metadata, old.source_ids)


def may_merge(new: Entry, old: Entry) -> bool:
    """No cosine and no model can make repeats of texts whose claims or dates differ."""
    same_days = list(new.period or ()) == list(old.period or ())
    return same_days and comparable(new, old) and not claim_of(new.wording).conflicts_with(claim_of(old.wording))


def _may_outdate(candidate: Candidate, old: Entry) -> bool:
    """The comparer needs a second witness, or one true fact in twenty would be shown as outdated."""
    new, change = candidate.entry, candidate.statement.reading.share("changes")
    if candidate.statement.source.among_people and change < _LIKELY:  # who come back to a subject again and again
        return False
    claim, before = claim_of(new.wording), claim_of(old.wording)
    shared = claim.distinct & before.distinct
    if all(map(is_common, shared)) and not new.is_about_the_same_as(old):
        # A new home outdates no brother's, and no appointment.
        is_still_ahead = old.period and new.period and old.period[0] > new.said_at[:10] > new.period[0]
        if before.people - claim.people or is_still_ahead or (new.attribute and not shared):
            return False
    if shared:
        return True
    if old.kind == "health" or is_of_the_past(new.text[:1000]):  # a new diet ends no allergy
        return False
    return new.is_about_the_same_as(old) or change >= _POSSIBLE


def _may_reword(new: Entry, old: Entry) -> bool:
    claim, before = claim_of(new.wording), claim_of(old.wording)
    has_no_new_name = particulars(new.text) - {"not"} <= particulars(old.wording) | before.distinct
    same_days = list(new.period or ()) == list(old.period or ())
    # With the same words, one more "not" or one more person is no rewording.
    is_nested = claim.distinct <= before.distinct or before.distinct <= claim.distinct
    differs = claim.conflicts_with(before) if is_nested else claim.differs_in_detail(before)
    return same_days and has_no_new_name and not differs
