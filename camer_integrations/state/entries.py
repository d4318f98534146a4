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
_LATEST_EXPIRY = datetime(YEARS[-1], 12, 31, tzinfo=UTC)
# A metadata value counts as a copy of a message's id only if it is this long. A value such as "1" may match by chance.
_MIN_MESSAGE_ID_LENGTH = 8
# Metadata keys whose values differ with every message, such as "request_id" or "timestamp".
_PER_MESSAGE_KEY = re.compile(
    r"(?:^|[_.-])(?:message|msg|request|trace|span|run|turn)[_.-]?id$|timestamp$", re.IGNORECASE
)


class Entry(NamedTuple):
    """A memory's stored fields.

    They are all plain JSON values (times are ISO strings), so that thousands load quickly.
    """

    id: str
    text: str
    said_at: str
    turn: int
    """The number of the message that it came from. Only messages that followed each other get consecutive numbers."""
    part: int = 0
    """Its position among the memories that came from the same message."""
    kind: str = "fact"
    context: str | None = None
    needs_context: bool = False
    """True if it means nothing without its context, as a short answer or a correction does."""
    speaker: str | None = None
    session_id: str | None = None
    source_ids: Sequence[str] = ()
    """The ids of the messages that it came from."""
    pinned: bool = False
    metadata: dict[str, Any] | None = None
    score: float | None = None
    factors: Sequence[float] | None = None
    """The parts of the admission score, in the order of `FACTOR_NAMES`."""
    keywords: Sequence[str] = ()
    period: Sequence[str] | None = None
    """The first and last day that the text refers to."""
    time_note: str | None = None
    history: Sequence[dict[str, Any]] = ()
    """The fields of earlier versions, oldest first."""
    updates: Sequence[str] = ()
    """Only in format 2: the ids of memories that this one seemed to change. `engine/migration.py` resolves them."""
    rewrite: str | None = None
    """An LLM's rewording of the text, if it gave one."""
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
    """The id of a later memory that may have changed it. This one stays current, but a recall shows both together."""
    hidden_at: str | None = None
    hidden_until: str | None = None
    """When a hidden memory is to be deleted.

    It is stored so that a process with other settings does not delete it early.
    """
    withheld: dict[str, Any] | None = None
    """Set if this entry was changed because it quotes a memory that is hidden, so that `restore` can undo the change.

    It is `{"by": [the hidden memories' ids], "fields": {this entry's values before the change}}`.
    """
    rest_of: str | None = None
    """The id of the hidden memory of which this entry is the remainder, after only a part was to be forgotten."""

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        """Build an entry from stored fields, of the current format or an older one."""
        return cls(**old_formats.upgraded(fields))

    @property
    def partition(self) -> dict[str, Any]:
        """The metadata that keeps it apart from other memories, such as its project."""
        return partition_of(self.metadata, self.source_ids)

    @property
    def said(self) -> datetime:
        return datetime.fromisoformat(self.said_at)

    @property
    def full_text(self) -> str:
        """The text, preceded by its context if it cannot be understood without that."""
        return f"{self.context} {self.text}" if self.needs_context else self.text

    @property
    def text_to_embed(self) -> str:
        """The text from which the memory's vector is computed."""
        return f"{self.rewrite} {self.full_text}" if self.rewrite else self.full_text

    @property
    def extra_search_text(self) -> str:
        """The words besides its text by which a search finds the memory."""
        return " ".join(filter(None, (self.context, self.rewrite)))

    @property
    def expiry(self) -> float:
        """`expires_at` as a Unix timestamp, or infinity if it never expires."""
        return datetime.fromisoformat(self.expires_at).timestamp() if self.expires_at else math.inf

    def expiring_after(self, retention: timedelta | None) -> Self:
        """This entry, set to expire `retention` after it was said. If it has an expiry already, it keeps that."""
        if retention is None or self.expires_at:
            return self
        return self._replace(expires_at=min(self.said + retention, _LATEST_EXPIRY).isoformat())

    @property
    def due(self) -> date | None:
        """The last day of its period, if that was still to come when it was said, or for a plan had not yet ended."""
        if not self.period:
            return None
        (first, last), said = self.period, self.said_at[:10]
        return date.fromisoformat(last) if first > said or (self.kind == "plan" and last >= said) else None

    @property
    def worth(self) -> float:
        """The admission score. A memory with none, such as one from `add`, was stored on purpose and counts as 1."""
        return 1.0 if self.score is None else self.score

    def fields(self) -> dict[str, Any]:
        """The fields to store: those that are neither at their default nor an empty list or dict."""
        return {name: value for name, value in self._asdict().items() if value not in _OMITTED_VALUES.get(name, ())}

    def to_row(self, vector: NDArray[np.float32], strength: Strength) -> Row:
        details = self.fields()
        del details["id"], details["text"]
        encoded = json.dumps(details, separators=(",", ":"))
        return Row(self.id, self.text, encoded, vector.astype("<f4").tobytes(), strength)

    def replacing(self, old: "Entry") -> Self:
        """This entry as the next version of `old`: it takes over the id and position, and `old` joins the history."""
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


_OMITTED_VALUES: dict[str, tuple[Any, ...]] = {
    name: (default, [], {}) for name, default in Entry._field_defaults.items()
}


def partition_of(metadata: dict[str, Any] | None, message_ids: Sequence[str | None]) -> dict[str, Any]:
    """The metadata that separates groups of memories, such as a project. Per-message values are left out."""
    return {
        key: value
        for key, value in (metadata or {}).items()
        if not _PER_MESSAGE_KEY.search(key)
        and not (value in message_ids and len(value or "") >= _MIN_MESSAGE_ID_LENGTH)
    }


def partitions_overlap(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Whether one is a subset of the other. For example, a memory with no project belongs to every project."""
    return first.items() <= second.items() or second.items() <= first.items()


def new_id() -> str:
    """A new memory id. Ids sort by time, so that paging can continue after an id that has been deleted meanwhile."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(4)[:7]}"


class State(NamedTuple):
    """A user's counters, which a store keeps as one JSON string."""

    round: int = 0
    """How many recalls have decayed the user's memories so far."""
    turn: int = 0
    """The highest `Entry.turn` given out."""
    salts: Sequence[str] = ()
    """The salts for hashing messages into the ledger of seen messages: the user's own, then any from `load`."""
    last_said: Sequence[str] = ()
    """The ids of the memories that the user's last message created or was merged into."""
    last_deleted: Sequence[Sequence[Any]] = ()
    """The id, turn and part of the last few memories deleted, so that paging can go on after one of them."""

    def to_json(self) -> str:
        return json.dumps(self._asdict(), separators=(",", ":"))

    def salted(self, more: Iterable[str] = ()) -> Self:
        """This state with `more` added to its salts. If it would have none, it gets a random one."""
        return self._replace(salts=list(dict.fromkeys([*self.salts, *more])) or [secrets.token_hex(16)])

    @classmethod
    def from_json(cls, encoded: str) -> Self:
        return cls(**json.loads(encoded)) if encoded else cls()
