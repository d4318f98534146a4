"""Choose and page through a user's memories, in the order that they were stored."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from camer_integrations.errors import NotFoundError
from camer_integrations.state.columns import label
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.old_formats import id_holds_a_time
from camer_integrations.state.where import Condition, matching


@dataclass(frozen=True, slots=True)
class Selection:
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
            mask &= np.bincount(index.slots_with_label(label("kind", self.kind)), minlength=index.size) > 0
        if self.since:
            mask &= index.column("said") >= self.since.timestamp()
        if self.until:
            mask &= index.column("said") < self.until.timestamp()
        return np.flatnonzero(mask)


def following(index: Index, slots: Slots, after: str | None) -> Slots:
    if after is None:
        return slots
    start = index.slot_of[after] + 1 if after in index.slot_of else _slot_after_deleted(index, after)
    return slots[np.searchsorted(slots, start) :]


def _slot_after_deleted(index: Index, deleted_id: str) -> int:
    for memory_id, turn, part in reversed(index.state.last_deleted):
        if memory_id == deleted_id:
            later = np.flatnonzero(index.column("alive") & (index.column("turn") >= turn)).tolist()
            entries = zip(later, map(index.entry, later), strict=True)
            return next((slot for slot, e in entries if (e.turn, e.part, e.id) > (turn, part, deleted_id)), index.size)
    # Of one that was deleted longer ago, only the time in its id is known. Loaded memories may be of any time.
    timed = [memory_id for memory_id in index.slot_of if id_holds_a_time(memory_id)]
    has_loaded = len(index.state.salts) > 1
    if not id_holds_a_time(deleted_id) or (has_loaded and timed != sorted(timed)):
        raise NotFoundError(f"after names no memory of this user: {deleted_id!r}. Start again from the first page.")
    return next((index.slot_of[memory_id] for memory_id in timed if memory_id > deleted_id), index.size)
