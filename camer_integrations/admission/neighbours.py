"""The memories nearest to each proposal."""

from collections.abc import Collection

import numpy as np

from camer_integrations.admission.proposals import Proposal
from camer_integrations.models.classifier import Classifier
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges

Neighbours = list[tuple[Entry, float]]

_COUNT = 8


class Neighbourhood:
    """The index is searched once for all proposals. What the pending changes later is taken into account."""

    def __init__(self, pending: PendingChanges, proposals: Collection[Proposal], classifier: Classifier) -> None:
        self._pending, self._classifier = pending, classifier
        found = pending.index.nearest(np.array([proposal.vector for proposal in proposals]), _COUNT)
        self._in_index = dict(zip((proposal.candidate for proposal in proposals), found, strict=True))

    def of(self, proposal: Proposal) -> Neighbours:
        found = self._pending.nearest(proposal.vector, self._in_index[proposal.candidate], _COUNT)
        cosines = np.array([cosine for _, cosine in found], np.float32)
        if self._pending.settings.admission == "camer":
            cosines = self._classifier.calibrated(cosines)
        return [(entry, cosine) for (entry, _), cosine in zip(found, cosines.tolist(), strict=True)]
