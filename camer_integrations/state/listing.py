"""Choose and page through a user's memories, in the order that they were stored."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from camer_integrations.errors import NotFoundError
from camer_integrations.state.columns import index_key
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.old_formats import id_holds_a_time
from camer_integrations.state.where import Condition, matching


@dataclass(frozen=True, slots=True)
class Selection:
    """The filters of `Camer.memories` and `Camer.count`."""

    where: list[Condition]
    kind: str | None
    since: datetime | None
    until: datetime | None
    archived: bool
    current: bool
    hidden: bool

    def slots(self, index: Index) -> Slots:
        mask = index.unexpired() & (index.column("archived") == self.archived)
        mask = matching(index, self.where, mask & (index.column("hidden") == self.hidden))
        if self.current:
            mask &= ~index.column("outdated")
        if self.kind is not None:
            mask &= np.bincount(index.slots_with_key(index_key("kind", self.kind)), minlength=index.size) > 0
        if self.since:
            mask &= index.column("said") >= self.since.timestamp()
        if self.until:
            mask &= index.column("said") < self.until.timestamp()
        return np.flatnonzero(mask)


def following(index: Index, slots: Slots, after: str | None) -> Slots:
    """The slots that come after the memory with the id `after`, which may have been deleted since."""
    if after is None:
        return slots
    start = index.slot_of[after] + 1 if after in index.slot_of else _slot_after_deleted(index, after)
    return slots[np.searchsorted(slots, start) :]


def _slot_after_deleted(index: Index, deleted_id: str) -> int:
    """The slot at which paging continues if the last memory of the previous page has been deleted."""
    for memory_id, turn, part in reversed(index.state.last_deleted):
        if memory_id == deleted_id:
            later = np.flatnonzero(index.column("alive") & (index.column("turn") >= turn)).tolist()
            entries = zip(later, map(index.entry, later), strict=True)
            return next((slot for slot, e in entries if (e.turn, e.part, e.id) > (turn, part, deleted_id)), index.size)
    # It was deleted too long ago to be in `last_deleted`, so go by the time in its id. That works only if the ids are
    # in slot order, which they may not be after a `load`.
    timed_ids = [memory_id for memory_id in index.slot_of if id_holds_a_time(memory_id)]
    has_loaded = len(index.state.salts) > 1
    if not id_holds_a_time(deleted_id) or (has_loaded and timed_ids != sorted(timed_ids)):
        raise NotFoundError(f"after names no memory of this user: {deleted_id!r}. Start again from the first page.")
    return next((index.slot_of[memory_id] for memory_id in timed_ids if memory_id > deleted_id), index.size)
