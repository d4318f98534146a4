"""What the page is given. Memories come as they are stored, so that a live page fetches only those that changed."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from camer_integrations import Camer
from camer_integrations.state.entries import State
from camer_integrations.state.weights import long_term_after
from camer_integrations.stores.contract import Revision, Row


def changes(camer: Camer, user_id: str, since: Revision | None) -> dict[str, object]:
    found, now = camer._backend.store.read(user_id, since), datetime.now(UTC)
    return {
        "revision": found.revision,
        "round": State.from_json(found.state).round,
        "long_term_after": long_term_after(camer.settings),
        "memories": [fields for fields in map(_fields, found.rows) if not _has_expired(fields, now)],
        "live_ids": None if found.live_ids is None else list(found.live_ids),
    }


def trial(camer: Camer, user_id: str, text: str, shared: Sequence[str] = ()) -> dict[str, object]:
    """What admission and recall would make of a message. Nothing changes."""
    return {
        "text": text,
        "user_id": user_id,
        "decisions": camer.assess(text, user_id=user_id).decisions,
        "recalled": camer.search(text, user_id=user_id, k=None, shared=shared),
    }


def _fields(row: Row) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(row.details)
    fields.pop("keywords", None)  # the page has no use for them, and they are a third of its size
    return fields | {"id": row.id, "text": row.text, "strength": row.strength}


def _has_expired(fields: dict[str, Any], now: datetime) -> bool:
    return "expires_at" in fields and datetime.fromisoformat(fields["expires_at"]) <= now
