"""What search needs of each memory, as NumPy columns and index keys.

They are built straight from the stored JSON, which is faster than making an `Entry` of each row. That JSON leaves out
fields that are at their default, so `"pinned" in fields` means that the memory is pinned.
"""

import json
import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np

from camer_integrations.state.weights import STRENGTH

Fields = dict[str, Any]

COLUMNS: dict[str, Any] = {
    "alive": np.bool_,  # False in the slot of a deleted memory
    "pinned": np.bool_,
    "archived": np.bool_,
    "hidden": np.bool_,
    "outdated": np.bool_,
    "core": np.float32,
    "expiry": np.float64,  # when it is to be deleted, because it expires or has been hidden for too long
    "turn": np.int64,
    # `turn`, renumbered so that every gap is exactly REACH + 1 wide. That keeps it small enough to index an array.
    "place": np.intp,
    "length": np.float32,  # the number of terms in the text
    "score": np.float64,
    "said": np.float64,  # a Unix timestamp
    "dated": np.bool_,  # whether the text refers to a period; if not, first_day and last_day equal said_day
    "said_day": np.int32,  # this and the next two are in days since 1970
    "first_day": np.int32,
    "last_day": np.int32,
    "strength": STRENGTH,
}


def index_key(field: str, value: object) -> str:
    """The key under which the index lists the memories with this value, such as "kind=plan"."""
    return f"{field}={value}"


def canonical(value: object) -> str:
    """The value as JSON that is the same for equal values: keys are sorted, and 1.0 is written as 1."""
    plain = json.loads(json.dumps(value), parse_float=lambda s: int(f) if (f := float(s)).is_integer() else f)
    return json.dumps(plain, sort_keys=True)


def index_keys_of(fields: Fields) -> Iterator[str]:
    yield index_key("kind", fields.get("kind", "fact"))
    for name in ("speaker", "outdated_by", "rest_of"):
        if name in fields:
            yield index_key(name, fields[name])
    for source in fields.get("source_ids", ()):
        yield index_key("source", source)
    for topic in fields.get("topics", ()):
        yield index_key("topic", topic)
    for trait in fields.get("traits", ()):
        yield index_key("trait", trait)
    for name in ("history", "withheld"):
        if name in fields:
            yield index_key("has", name)
    # A memory of an older format, to which `engine/migration.py` has yet to give its topics and `core`.
    if "core" not in fields and "archived" not in fields:
        yield index_key("has", "no labels")
    if "archived" in fields:
        yield index_key("archived", fields.get("role", "user"))


def columns_of(memories: list[Fields]) -> dict[str, Any]:
    """The columns' values for these memories. `Index` itself fills in "place", "length" and "strength"."""
    moments = {said: datetime.fromisoformat(said).timestamp() for said in {fields["said_at"] for fields in memories}}
    said_days = _days([fields["said_at"][:10] for fields in memories])
    dated = np.array(["period" in fields for fields in memories])
    first_days, last_days = said_days.copy(), said_days.copy()
    first_days[dated], last_days[dated] = _days([f["period"] for f in memories if "period" in f]).reshape(-1, 2).T
    return {
        "alive": True,
        "pinned": ["pinned" in fields for fields in memories],
        "archived": ["archived" in fields for fields in memories],
        "hidden": ["hidden_at" in fields for fields in memories],
        "outdated": ["outdated_by" in fields for fields in memories],
        "core": [fields.get("core", 0.0) for fields in memories],
        "expiry": list(map(_expiry, memories)),
        "turn": [fields["turn"] for fields in memories],
        "score": [fields.get("score", 1.0) for fields in memories],
        "said": [moments[fields["said_at"]] for fields in memories],
        "dated": dated,
        "said_day": said_days,
        "first_day": first_days,
        "last_day": last_days,
    }


def _expiry(fields: Fields) -> float:
    moments = [datetime.fromisoformat(fields[name]) for name in ("expires_at", "hidden_until") if name in fields]
    return min(moments).timestamp() if moments else math.inf


def _days(dates: list[Any]) -> Any:
    return np.array(dates, "datetime64[D]").astype(np.int32)
