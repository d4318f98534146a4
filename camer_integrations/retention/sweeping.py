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
    """Delete the user's memories that have expired or been hidden for too long. Returns how many rows went."""
    # Use a separate cache, so that the sweep neither locks nor evicts the index of an active user. This index is thrown
    # away at the end, so compacting it would be wasted work.
    indexes = IndexCache(store, 0, compacts=False)
    plan, total = partial(_plan_expiry, settings), 0
    while (planned := indexes.plan(user_id, plan)).batch:
        total += indexes.commit(user_id, planned, plan)
    return total


def _plan_expiry(settings: Settings, index: Index, _: Seen) -> tuple[Batch | None, int]:
    pending = PendingChanges(index, settings)
    if not expire(pending, BATCH):
        return None, 0
    batch = pending.batch()
    return batch, len(batch.deleted)
