"""A memory as it is stored, and a user's counters. Their fields are the stored format."""

import copy
import json
import math
import re
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from camer_integrations.common.validation import YEARS
from camer_integrations.records import Factors, Memory
from camer_integrations.state import old_formats
from camer_integrations.stores.contract import Row, Strength

FACTOR_NAMES = ("utility", "confidence", "novelty", "recency", "type_prior")
_LATEST = datetime(YEARS[-1], 12, 31, tzinfo=UTC)
_UNMISTAKABLE = 8  # characters: a shorter value, such as "1", may equal a message's id by chance
_PER_MESSAGE = re.compile(r"(?:^|[_.-])(?:message|msg|request|trace|span|run|turn)[_.-]?id$|timestamp$", re.IGNORECASE)


class Entry(NamedTuple):
    """Holds only JSON values, so that thousands load quickly."""

    id: str
    text: str
    said_at: str
    turn: int
    """Numbers the user's messages; those that followed each other in a conversation are consecutive."""
    part: int = 0
    """The memory's place in its message."""
    kind: str = "fact"
    context: str | None = None
    needs_context: bool = False
    """True if it means nothing without its context, as a short answer or a correction does."""
    speaker: str | None = None
    session_id: str | None = None
    source_ids: Sequence[str] = ()
    pinned: bool = False
    metadata: dict[str, Any] | None = None
    score: float | None = None
    factors: Sequence[float] | None = None
    keywords: Sequence[str] = ()
    period: Sequence[str] | None = None
    """The first and last day that the text refers to."""
    time_note: str | None = None
    history: Sequence[dict[str, Any]] = ()
    """The fields of earlier versions, oldest first."""
    updates: Sequence[str] = ()
    """Format 2's links to the memories that it seemed to change, until `engine/migration.py` has judged them."""
    rewrite: str | None = None
    role: str = "user"
    archived: bool = False
    expires_at: str | None = None
    topics: Sequence[str] = ()
    traits: Sequence[str] = ()
    """Whether it is about others, the past, or something temporary."""
    core: float | None = None
    """How likely it is to belong in the profile. None in a memory of an older format that no model has read yet."""
    outdated_by: str | None = None
    """The id of the memory that changed or withdrew it. That one may be gone."""
    maybe_outdated_by: str | None = None
    """The id of a later memory that may have changed it. Nothing is marked, but a recall shows the two together."""
    hidden_at: str | None = None
    hidden_until: str | None = None
    """When it is deleted. It is stored, so that a process with other settings does not delete it early."""
    withheld: dict[str, Any] | None = None
    """What hiding other memories took from this one: their ids under "by", and its own old values under "fields"."""
    rest_of: str | None = None
    """The id of the hidden memory whose other clauses these are."""

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        """From the stored fields of any format."""
        return cls(**old_formats.upgraded(fields))

    @property
    def scope(self) -> dict[str, Any]:
        return scope_of(self.metadata, self.source_ids)

    @property
    def said(self) -> datetime:
        return datetime.fromisoformat(self.said_at)

    @property
    def full_text(self) -> str:
        """The speaker's words, with those that they lean on."""
        return f"{self.context} {self.text}" if self.needs_context else self.text

    @property
    def text_to_embed(self) -> str:
        """What the vector stands for."""
        return f"{self.rewrite} {self.full_text}" if self.rewrite else self.full_text

    @property
    def extra_search_text(self) -> str:
        """The words that it is also found by."""
        return " ".join(filter(None, (self.context, self.rewrite)))

    @property
    def expiry(self) -> float:
        return datetime.fromisoformat(self.expires_at).timestamp() if self.expires_at else math.inf

    def expiring_after(self, retention: timedelta | None) -> Self:
        """An expiry of its own stands."""
        if retention is None or self.expires_at:
            return self
        return self._replace(expires_at=min(self.said + retention, _LATEST).isoformat())

    @property
    def due(self) -> date | None:
        """The last day of its period, if that was still ahead when it was said."""
        if not self.period:
            return None
        (first, last), said = self.period, self.said_at[:10]
        return date.fromisoformat(last) if first > said or (self.kind == "plan" and last >= said) else None

    @property
    def worth(self) -> float:
        """The admission score. A text that was stored on purpose counts as the best."""
        return 1.0 if self.score is None else self.score

    def fields(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        return {name: value for name, value in self._asdict().items() if value not in _EMPTY.get(name, ())}

    def to_row(self, vector: NDArray[np.float32], strength: Strength) -> Row:
        details = self.fields()
        del details["id"], details["text"]
        encoded = json.dumps(details, separators=(",", ":"))
        return Row(self.id, self.text, encoded, vector.astype("<f4").tobytes(), strength)

    def replacing(self, old: "Entry") -> Self:
        """This entry as the next version of `old`."""
        version = old._replace(history=(), withheld=None).fields()
        return self._replace(id=old.id, turn=old.turn, part=old.part, history=[*old.history, version])

    def to_memory(self, weight: float, activations: int, long_term: bool) -> Memory:
        return Memory(
            id=self.id,
            text=self.text,
            context=self.context,
            speaker=self.speaker,
            kind=self.kind,
            source_ids=tuple(self.source_ids),
            session_id=self.session_id,
            said_at=self.said,
            time_note=self.time_note,
            weight=weight,
            activations=activations,
            long_term=long_term,
            pinned=self.pinned,
            metadata=copy.deepcopy(self.metadata) if self.metadata else {},
            score=self.score,
            factors=Factors(**dict(zip(FACTOR_NAMES, self.factors, strict=True))) if self.factors else None,
            rewrite=self.rewrite,
            role=self.role,
            archived=self.archived,
            expires_at=datetime.fromisoformat(self.expires_at) if self.expires_at else None,
            topics=tuple(self.topics),
            outdated_by=self.outdated_by,
            hidden_at=datetime.fromisoformat(self.hidden_at) if self.hidden_at else None,
            due=self.due,
            earlier_versions=len(self.history),
        )


_EMPTY: dict[str, tuple[Any, ...]] = {name: (default, [], {}) for name, default in Entry._field_defaults.items()}


def scope_of(metadata: dict[str, Any] | None, message_ids: Sequence[str | None]) -> dict[str, Any]:
    """The metadata that sets memories apart, such as a project: all but what differs with every message."""
    return {
        key: value
        for key, value in (metadata or {}).items()
        if not _PER_MESSAGE.search(key) and not (value in message_ids and len(value or "") >= _UNMISTAKABLE)
    }


def scopes_overlap(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """What has no project belongs to every project."""
    return first.items() <= second.items() or second.items() <= first.items()


def new_id() -> str:
    """Ids rise with time, so that paging can go on after one that has been deleted meanwhile."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(4)[:7]}"


class State(NamedTuple):
    round: int = 0
    turn: int = 0
    """The highest `Entry.turn` given out."""
    salts: Sequence[str] = ()
    """The ledger's salt, then those of any ledgers that `load` brought in."""
    last_said: Sequence[str] = ()
    """The ids of the memories that the user's last message went into."""
    last_deleted: Sequence[Sequence[Any]] = ()
    """The id, turn and part of the last few memories deleted, so that paging can go on after one of them."""

    def to_json(self) -> str:
        return json.dumps(self._asdict(), separators=(",", ":"))

    def salted(self, more: Iterable[str] = ()) -> Self:
        return self._replace(salts=list(dict.fromkeys([*self.salts, *more])) or [secrets.token_hex(16)])

    @classmethod
    def from_json(cls, encoded: str) -> Self:
        return cls(**json.loads(encoded)) if encoded else cls()
