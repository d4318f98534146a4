"""A call of `remember_later` as it waits in a store's inbox. docs/format.md describes it."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Any

from camer_integrations.admission.call import Call
from camer_integrations.common import validation
from camer_integrations.common.messages import checked_messages


def encode(call: Call) -> str:
    return json.dumps(asdict(call), default=datetime.isoformat, separators=(",", ":"))


def decode(encoded: str) -> Call | None:
    """The call that `encode` stored, or None if the stored text is damaged."""
    try:
        fields = _parse_times(json.loads(encoded))
        return Call(
            messages=checked_messages(list(map(_parse_times, fields["messages"])), "messages"),
            context=checked_messages(list(map(_parse_times, fields["context"])), "context"),
            at=validation.moment(fields["at"]),
            session_id=validation.optional_name(fields["session_id"], "session_id"),
            metadata=validation.metadata(fields["metadata"]),
            expires_at=validation.optional_moment(fields["expires_at"], "expires_at"),
        )
    except (ValueError, TypeError, KeyError, RecursionError):
        return None


def _parse_times(fields: dict[str, Any]) -> dict[str, Any]:
    times = {name: fields[name] for name in ("at", "expires_at") if name in fields and fields[name] is not None}
    return fields | {name: datetime.fromisoformat(moment) for name, moment in times.items()}
