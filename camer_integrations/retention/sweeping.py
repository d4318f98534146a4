"""Delete one user's expired memories, a batch at a time."""

from functools import partial

from camer_integrations.settings import Settings
from camer_integrations.state.cache import IndexCache
from camer_integrations.state.expiry import expire
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores.contract import Batch, Seen, Store

BATCH = 500  # memories to a commit, so that other writers get their turn


def sweep(store: Store, user_id: str, settings: Settings) -> int:
    """Returns how many were deleted."""
    # An index of its own, which holds up no active user. It is dropped at the end, so compacting it would be waste.
    indexes = IndexCache(store, 0, compacts=False)
    plan, total = partial(_plan, settings), 0
    while (planned := indexes.plan(user_id, plan)).batch:
        total += indexes.commit(user_id, planned, plan)
    return total


def _plan(settings: Settings, index: Index, _: Seen) -> tuple[Batch | None, int]:
    pending = PendingChanges(index, settings)
    if not expire(pending, BATCH):
        return None, 0
    batch = pending.batch()
    return batch, len(batch.deleted)
