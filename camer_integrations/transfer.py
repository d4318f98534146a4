"""A user as JSON-ready records, and back. docs/format.md describes them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from typing import Any

import numpy as np

from camer_integrations import inputs
from camer_integrations.errors import InputError
from camer_integrations.models.embedders import Embedder, Identity, pack, unpack
from camer_integrations.models.labels import TOPICS, TRAITS
from camer_integrations.state.entries import FACTOR_NAMES, Entry, State
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges, Stored
from camer_integrations.stores.contract import FORMAT_VERSION, Strength

Record = dict[str, Any]

_DIGESTS_PER_RECORD = 1000
_MAX_COUNT = 2**53


def export_records(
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


@dataclass(slots=True)
class Export:
    """One user's records, checked."""

    user_id: str
    state: State
    embedder: Identity | None
    expected: int
    memories: list[Stored] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    calls: dict[str, str] = field(default_factory=dict)

    def embed_with(self, embedder: Embedder) -> None:
        if not (self.embedder and self.embedder.matches(embedder.identity)):
            vectors = embedder.embed([stored.entry.embedded for stored in self.memories])
            self.memories = [stored._replace(vector=v) for stored, v in zip(self.memories, vectors, strict=True)]

    def write_to(self, pending: PendingChanges) -> set[str]:
        """Add the memories that the user does not have, at the weights that they had. Returns their ids."""
        own = pending.index.state
        round_ = own.round if len(pending.index) else self.state.round
        shift = round_ - self.state.round
        new = [stored for stored in self.memories if pending.get(stored.entry.id) is None]
        for entry, vector, strength in new:
            rebased = strength._replace(round=strength.round + shift, last_active=strength.last_active + shift)
            pending.put(entry._replace(turn=own.turn + entry.turn), vector, rebased)
        turn = own.turn + max((stored.entry.turn for stored in new), default=0)
        pending.state = own._replace(round=round_, turn=turn, last_said=()).salted(self.state.salts)
        pending.digests += self.digests
        return {stored.entry.id for stored in new}


def read_records(records: object) -> Export | None:
    if not isinstance(records, Iterable) or isinstance(records, str | bytes | Mapping):
        raise InputError(f"records must be the list that export() returned, not {type(records).__name__}.")
    export = None
    for number, record in enumerate(records, 1):
        try:
            export = _read(record, export)
        except KeyError as error:
            raise InputError(f"Record {number} cannot be loaded: it has no {error}.") from error
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"Record {number} cannot be loaded: {error}") from error
    if export and len({stored.entry.id for stored in export.memories}) != export.expected:
        raise InputError(
            f"The export should hold {export.expected} different memories, but does not: it may be cut short. "
            "If you removed some on purpose, correct 'memories' in its first record."
        )
    return export


def _read(record: object, export: Export | None) -> Export:
    if not isinstance(record, Mapping):
        raise InputError(f"it must be a dict, not {type(record).__name__}.")
    if export is None:
        return _header(record)
    if record["type"] == "memory":
        export.memories.append(_memory(record, export))
    elif record["type"] == "seen":
        export.digests += [_hex(digest) for digest in inputs.items(record["digests"], "digests")]
    elif record["type"] == "waiting":
        if not (isinstance(call := record["call"], str) and not inputs.UNSTORABLE.search(call)):
            raise InputError("its call must be a string, with no NUL character or lone surrogate.")
        export.calls[inputs.name(record["key"], "key")] = call
    else:
        raise InputError(
            f"its type is {record['type']!r:.40}, not 'memory', 'seen' or 'waiting'. Load one user at a time."
        )
    return export


def _header(record: Mapping[str, Any]) -> Export:
    if record.get("type") != "user":
        raise InputError("an export starts with a record of the type 'user'.")
    if _count(record["format"], "format") > FORMAT_VERSION:
        raise InputError(
            f"it has format {record['format']}, and this Camer reads up to {FORMAT_VERSION}. Upgrade Camer."
        )
    state = State(
        _count(record["round"], "round"), salts=[_hex(salt) for salt in inputs.items(record["salts"], "salts")]
    )
    embedder = record["embedder"] and Identity(record["embedder"]["name"], unpack(record["embedder"]["probe"]))
    return Export(inputs.name(record["user_id"], "user_id"), state, embedder, _count(record["memories"], "memories"))


def _memory(record: Mapping[str, Any], export: Export) -> Stored:
    entry = _entry({name: value for name, value in record.items() if name not in ("type", "strength", "vector")})
    if bool(entry.hidden_at) != bool(entry.hidden_until):
        raise InputError("a hidden memory needs both hidden_at and hidden_until.")
    strength, vector = Strength(**record["strength"]), unpack(record["vector"])
    rounds_fit = all(
        type(n) is int and -_MAX_COUNT < n <= export.state.round for n in (strength.round, strength.last_active)
    )
    if not rounds_fit:
        raise InputError("its strength must be from a round no later than the user's.")
    strength = strength._replace(
        weight=_share(strength.weight, "weight"),
        gamma=_share(strength.gamma, "gamma"),
        activations=_count(strength.activations, "activations"),
    )
    if export.embedder and (len(vector) != len(export.embedder.probe) or not math.isfinite(vector.sum())):
        raise InputError("its vector does not fit the export's embedder.")
    return Stored(entry, vector, strength)


def _entry(fields: Mapping[str, Any]) -> Entry:
    if unknown := fields.keys() - _CHECKS.keys():
        raise InputError(f"it has the unknown field {min(unknown)!r:.40}.")
    if missing := {"id", "text", "said_at", "turn"} - fields.keys():
        raise KeyError(min(missing))
    return Entry.from_fields({name: _CHECKS[name](value, name) for name, value in fields.items()})


def _count(value: object, what: str) -> int:
    return inputs.count(value, what, _MAX_COUNT)


def _share(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1 + 1e-6:
        raise InputError(f"{what} must be a number from 0 to 1, not {value!r:.40}.")
    return float(value)


def _moment(value: Any, what: str) -> str:
    return inputs.moment(datetime.fromisoformat(value), what).isoformat()


def _hex(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch("[0-9a-f]{32}", value):
        raise InputError("a digest or salt must be 32 hexadecimal digits.")
    return value


def _exactly(length: int, values: Any, what: str) -> list[Any]:
    if len(listed := inputs.items(values, what)) != length:
        raise InputError(f"{what} must have {length} items.")
    return listed


def _some_of(allowed: tuple[str, ...], values: Any, what: str) -> list[str]:
    if unknown := set(listed := inputs.names(values, what)).difference(allowed):
        raise InputError(f"{what} has the unknown value {min(unknown)!r:.40}.")
    return listed


def _withheld(value: Any, what: str) -> dict[str, Any]:
    fields = dict(value["fields"])
    if not fields.keys() <= {"context", "needs_context", "rewrite", "hidden_at", "hidden_until"}:
        raise InputError(f"{what} has a field that is never withheld.")
    checked = {name: None if old is None else _CHECKS[name](old, name) for name, old in fields.items()}
    return {"by": inputs.names(value["by"], what), "fields": checked}


_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(
        ("id", "kind", "speaker", "session_id", "attribute", "role", "outdated_by", "maybe_outdated_by", "rest_of"),
        inputs.name,
    ),
    **dict.fromkeys(("text", "context", "time_note", "rewrite"), inputs.memory_text),
    **dict.fromkeys(("turn", "part"), _count),
    **dict.fromkeys(("pinned", "needs_context", "archived"), inputs.flag),
    **dict.fromkeys(("source_ids", "updates"), inputs.names),
    "keywords": lambda values, what: [inputs.text(value, what) for value in inputs.items(values, what)],
    **dict.fromkeys(("said_at", "expires_at", "hidden_at", "hidden_until"), _moment),
    "metadata": inputs.metadata,
    **dict.fromkeys(("score", "core"), _share),
    "topics": partial(_some_of, TOPICS),
    "traits": partial(_some_of, TRAITS),
    "withheld": _withheld,
    "factors": lambda values, what: [_share(value, what) for value in _exactly(len(FACTOR_NAMES), values, what)],
    "period": lambda values, what: [date.fromisoformat(day).isoformat() for day in _exactly(2, values, what)],
    "history": lambda versions, what: [_entry(dict(version)).fields() for version in inputs.items(versions, what)],
}
