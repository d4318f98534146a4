"""Choose and page through a user's memories, in the order that they were stored."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from camer_integrations.errors import NotFoundError
from camer_integrations.state.columns import label
from camer_integrations.state.entries import is_timed
from camer_integrations.state.index import Index, Slots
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
    now: datetime

    def slots(self, index: Index) -> Slots:
        mask = index.unexpired(self.now) & (index.column("archived") == self.archived)
        mask = matching(index, self.where, mask & (index.column("hidden") == self.hidden))
        if self.current:
            mask &= ~index.column("outdated")
        if self.kind is not None:
            mask &= np.bincount(index.labelled(label("kind", self.kind)), minlength=index.size) > 0
        if self.since:
            mask &= index.column("said") >= self.since.timestamp()
        if self.until:
            mask &= index.column("said") < self.until.timestamp()
        return np.flatnonzero(mask)


def following(index: Index, slots: Slots, after: str | None) -> Slots:
    if after is None:
        return slots
    if after in index.slot_of:
        return slots[slots > index.slot_of[after]]
    if not is_timed(after):
        raise NotFoundError(f"after names no memory of this user: {after!r}. Start again from the first page.")
    later = (slot for memory_id, slot in index.slot_of.items() if is_timed(memory_id) and memory_id > after)
    return slots[slots >= min(later, default=index.size)]
