"""The memories nearest to each candidate, and how it relates to them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from camer_integrations.admission.ledger import scope_of
from camer_integrations.admission.presets import Preset
from camer_integrations.admission.score import Candidate
from camer_integrations.language.claims import Claim, claim_of
from camer_integrations.models.comparer import Known
from camer_integrations.models.stack import Models
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import label
from camer_integrations.state.pending import PendingChanges

Neighbours = list[tuple[Entry, float]]

_COUNT, _COMPARED = 8, 5
RELATED = 0.2  # below this cosine, neither a model's nor an LLM's claim that two texts are related is believed
_SAME_WORDS = 0.5


class Related(NamedTuple):
    repeats: Entry | None
    updates: list[Entry]


class Neighbourhood:
    """The index is searched once for all candidates. What has been changed since is taken into account."""

    def __init__(
        self, pending: PendingChanges, candidates: Sequence[Candidate], preset: Preset, models: Models
    ) -> None:
        self._pending, self._preset, self._models = pending, preset, models
        found = pending.index.nearest(np.array([candidate.vector for candidate in candidates]), _COUNT)
        self._in_index = dict(zip(candidates, found, strict=True))

    def of(self, candidate: Candidate) -> Neighbours:
        """Best first. The last to give the same attribute is among them, however unlike its words are."""
        found = self._pending.nearest(candidate.vector, self._in_index[candidate], _COUNT)
        if attribute := candidate.entry.attribute:
            index = self._pending.index
            slots = [s for s in index.labelled(label("attribute", attribute))[-3:] if index.column("alive")[s]]
            others = filter(None, (self._pending.get(index.entry(slot).id) for slot in slots))
            known = {entry.id for entry, _ in found}
            found += [(o.entry, float(o.vector @ candidate.vector)) for o in others if o.entry.id not in known]
        cosines = np.array([cosine for _, cosine in found], np.float32)
        similarities = self._preset.similarities(cosines, self._models.calibration).tolist()
        return [(entry, similarity) for (entry, _), similarity in zip(found, similarities, strict=True)]

    def related(self, candidate: Candidate, near: Neighbours) -> Related:
        new, claim = candidate.entry, claim_of(candidate.entry.wording)
        compared = [
            (old, Known(claim_of(old.wording), old.attribute, cosine))
            for place, (old, cosine) in enumerate(near)
            if (cosine >= RELATED and place < _COMPARED) or (new.attribute and new.attribute == old.attribute)
            if comparable(new, old)
        ]
        relations = self._models.comparer.relations(claim, candidate.statement.reading, [k for _, k in compared])
        updates = []
        for (old, known), relation in zip(compared, relations, strict=True):
            if (relation == "repeats" or self._adds_no_word(claim, known)) and may_merge(new, old):
                return Related(old, [])
            if relation == "changes":
                updates.append(old)
        return Related(None, updates)

    def _adds_no_word(self, claim: Claim, old: Known) -> bool:
        if claim.has_the_words_of(old.claim):
            return old.cosine >= _SAME_WORDS
        return claim.distinct < old.claim.distinct and old.cosine >= self._pending.settings.merge_similarity


def comparable(new: Entry, old: Entry) -> bool:
    """Memories of different speakers, or that `where` is meant to tell apart, never merge or replace each other."""
    if new.speaker != old.speaker:
        return False
    return scope_of(new.metadata, new.source_ids) == scope_of(old.metadata, old.source_ids)


def may_merge(new: Entry, old: Entry) -> bool:
    """No cosine and no model can make repeats of texts whose claims or dates differ."""
    same_days = list(new.period or ()) == list(old.period or ())
    return same_days and comparable(new, old) and not claim_of(new.wording).conflicts_with(claim_of(old.wording))
