"""`export`: a user as JSON-ready records. docs/format.md describes them."""

from copy import deepcopy
from typing import Any

import numpy as np

from camer_integrations.engine.runtime import Runtime
from camer_integrations.models.embedders import Identity, pack
from camer_integrations.state.index import Index
from camer_integrations.stores.contract import FORMAT_VERSION

Record = dict[str, Any]

_DIGESTS_PER_RECORD = 1000


def export(runtime: Runtime, user_id: str) -> list[Record]:
    # Read the inbox, then the ledger, then the memories. If another worker admits a call meanwhile, its message is then
    # in the export as a waiting call, as memories or as both, but is never missing.
    calls = runtime.store.inbox(user_id)
    ledger = runtime.store.ledger(user_id)
    with runtime.indexes.reading(user_id) as index:
        return _records(user_id, index, ledger, calls, runtime.store.embedder())


def _records(
    user_id: str, index: Index, ledger: list[str], calls: dict[str, str], embedder: str | None
) -> list[Record]:
    slots = np.flatnonzero(index.unexpired())
    if not (len(slots) or ledger or calls):
        return []
    identity = Identity.from_json(embedder) if embedder else None
    header = {
        "type": "user",
        "format": FORMAT_VERSION,
        "user_id": user_id,
        "memories": len(slots),
        "round": index.state.round,
        "salts": list(index.state.salts),
        "embedder": identity and {"name": identity.name, "probe": pack(identity.probe)},
    }
    memories = [
        {
            "type": "memory",
            **deepcopy(index.entry(slot).fields()),
            "strength": index.strength(slot)._asdict(),
            "vector": pack(index.vectors.one(slot)),
        }
        for slot in slots.tolist()
    ]
    starts = range(0, len(ledger), _DIGESTS_PER_RECORD)
    seen = [{"type": "seen", "digests": ledger[i : i + _DIGESTS_PER_RECORD]} for i in starts]
    return [header, *memories, *seen, *({"type": "waiting", "key": key, "call": call} for key, call in calls.items())]
