"""The relevance floor, which decides whether a memory has enough to do with the query to be returned."""

from functools import reduce

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.models.keywords import is_common
from camer_integrations.models.needs import COSINE_SHARE
from camer_integrations.retrieval.query import Query
from camer_integrations.retrieval.scan import Scan
from camer_integrations.retrieval.signals import Signals
from camer_integrations.settings import Settings
from camer_integrations.state.columns import index_key
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.weights import Mask

_ARCHIVE_PENALTY_IGNORED = 0.4  # this share of the archive's penalty lowers a chunk's rank but is ignored for the floor
# A passage of a long message needs this much more evidence: among many, one will be near some memory by chance.
_PASSAGE_PENALTY = 0.15
_FULLY_PERSONAL = 0.95  # from this value of `Query.personal` up, the personal floor applies in full
_MAX_LENGTH_FOR_NEED = (
    100  # characters: in a longer query, pasted material hides the request, so a need alone is not enough
)
_MAX_NAME_TERMS = 3  # the most terms that a query may have to count as little more than a name


def related(
    index: Index, query: Query, scan: Scan, signals: Signals, total_evidence: Vectors, settings: Settings
) -> Mask:
    """Which slots pass the floor, which is low for a personal query and high for a general task.

    `total_evidence` is the sum of `signals`.
    """
    # The less personal the query, the less the need signal counts here, since some memory always fits a need best. A
    # memory can still pass on its need below, if the model of needs is sure enough.
    support = total_evidence - (1 - query.personal) * signals["need"] - _PASSAGE_PENALTY * query.is_passage
    support -= _ARCHIVE_PENALTY_IGNORED * signals.get("archive", np.float32(0))
    # Squaring keeps the floor high for a query that is only perhaps personal.
    personal = min(query.personal / _FULLY_PERSONAL, 1) ** 2
    is_related: Mask = support >= settings.general_floor + (settings.personal_floor - settings.general_floor) * personal
    if scan.need and len(query.text) <= _MAX_LENGTH_FOR_NEED and query.asks_something:
        slots = np.flatnonzero(scan.is_exact & ~index.column("archived"))
        is_related[slots] |= COSINE_SHARE * scan.cosines[slots] + scan.needs[slots] >= scan.need.floor
    is_related[index.slots_with_key(index_key("speaker", query.speaker))] = True
    is_related[_slots_with_name(index, query)] = True
    return is_related


def _slots_with_name(index: Index, query: Query) -> Slots:
    """The memories that have the name, if the query is little more than a name, as in "Who is Priya?"."""
    names = [term for term in query.terms if not is_common(term)] if query.lookup == "who" else query.terms
    if not 0 < len(names) <= _MAX_NAME_TERMS or all(map(is_common, names)):
        return np.zeros(0, np.intp)
    return reduce(np.union1d if query.lookup == "who" else np.intersect1d, map(index.live_slots_with_term, names))
