"""Step 3: which memories have enough to do with the query to be returned at all."""

from functools import reduce

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.models.keywords import is_common
from camer_integrations.models.needs import COSINE_SHARE
from camer_integrations.retrieval.query import Query
from camer_integrations.retrieval.scan import Scan
from camer_integrations.retrieval.signals import Signals
from camer_integrations.settings import Settings
from camer_integrations.state.columns import label
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.weights import Mask

_ARCHIVE_FORGIVEN = 0.4  # the share of the archive's penalty that only lowers a chunk's rank
_OF_MANY_PASSAGES = 0.15  # more evidence is needed, since one of them will be near some memory by chance
_SURELY = 0.95
_BRIEF = 100  # characters: in a longer task, the material drowns the request
_MAX_NAMED = 3  # terms


def related(index: Index, query: Query, scan: Scan, signals: Signals, own: Vectors, settings: Settings) -> Mask:
    """`own` is the total of `signals`. The floor is low for a personal query, and high for a general task."""
    # For a general task, a need counts only where its model is sure enough: some memory is always the nearest.
    support = own - (1 - query.personal) * signals["need"] - _OF_MANY_PASSAGES * query.is_passage
    support -= _ARCHIVE_FORGIVEN * signals.get("archive", np.float32(0))
    personal = min(query.personal / _SURELY, 1) ** 2  # in doubt, stay silent
    found: Mask = support >= settings.general_floor + (settings.personal_floor - settings.general_floor) * personal
    if scan.need and len(query.text) <= _BRIEF and query.asks_something:
        slots = np.flatnonzero(scan.is_exact & ~index.column("archived"))
        found[slots] |= COSINE_SHARE * scan.cosines[slots] + scan.needs[slots] >= scan.need.floor
    found[index.slots_with_label(label("speaker", query.speaker))] = True
    found[_named(index, query)] = True
    return found


def _named(index: Index, query: Query) -> Slots:
    """A query that is little but a name ("Who is Priya?") matches every memory that has the name."""
    names = [term for term in query.terms if not is_common(term)] if query.lookup == "who" else query.terms
    if not 0 < len(names) <= _MAX_NAMED or all(map(is_common, names)):
        return np.zeros(0, np.intp)
    return reduce(np.union1d if query.lookup == "who" else np.intersect1d, map(index.slots_with_term, names))
