"""What a store must do. It keeps rows and revisions, and knows nothing of what they mean."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from camer_integrations.errors import StoreError

FORMAT_VERSION = 3

Item = TypeVar("Item")


class Revision(NamedTuple):
    """`erase` ends an epoch, so a cache of the user's old life never passes for the new one."""

    epoch: str
    counter: int


class Strength(NamedTuple):
    """A memory's weight as of `round`. It is `weight * gamma ** (rounds since)` now."""

    weight: float
    gamma: float
    round: int
    activations: int
    last_active: int


class Row(NamedTuple):
    id: str
    text: str
    details: str
    """The rest of the memory, as ASCII JSON."""
    vector: bytes
    """Little-endian float32."""
    strength: Strength


@dataclass(frozen=True, slots=True)
class Changes:
    """What happened to a user after some revision: all of their rows if that was None or of another epoch."""

    revision: Revision | None
    """None when the store has no such user."""
    state: str = ""
    rows: list[Row] = field(default_factory=list)
    live_ids: Collection[str] | None = None
    """The id of every row that the user has, if a row was deleted after that revision of this epoch."""


@dataclass(frozen=True, slots=True)
class Batch:
    """One atomic change to one user. No id is in more than one of `rows`, `strengths` and `deleted`."""

    state: str
    """The user's counters, as ASCII JSON."""
    rows: list[Row] = field(default_factory=list)
    """New rows, or replacements for those with the same id."""
    strengths: dict[str, Strength] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    """Additions to the ledger of seen messages. Some may be in it already."""
    handled: list[str] = field(default_factory=list)
    """The keys of calls to take out of the inbox. Some may be gone already."""


Seen = Callable[[Collection[str]], set[str]]
"""Returns those of the given digests that are in the user's ledger."""

Plan = Callable[[Changes, Seen], Batch | None]


@runtime_checkable
class Store(Protocol):
    """Safe to share between threads. Every failure is a `StoreError`."""

    def read(self, user_id: str, since: Revision | None) -> Changes:
        """The changes after `since`, from one consistent view."""

    def write(self, user_id: str, since: Revision | None, plan: Plan) -> Revision | None:
        """Lock the user against other writers, show `plan` the changes after `since`, and commit its batch.

        Returns the new revision once the batch is durable, or None if `plan` returned None. If `plan` raises,
        nothing is written and its error passes through. `plan` is quick and calls no model. A store that retries
        may call it again, and commits at most one batch: the last.
        """

    def seen(self, user_id: str, digests: Collection[str]) -> set[str]:
        """Those of the digests that are in the user's ledger."""

    def ledger(self, user_id: str) -> list[str]:
        """All of the user's digests, sorted."""

    def post(self, user_id: str, key: str, call: str) -> None:
        """Put a call, as ASCII JSON, in the user's inbox. It is durable on return, and changes no revision."""

    def inbox(self, user_id: str) -> dict[str, str]:
        """The calls that no batch has handled yet, sorted by key."""

    def users(self) -> list[str]:
        """Every user who has a row, a digest or a call in the inbox, sorted as Python sorts."""

    def erase(self, user_id: str) -> None:
        """Delete the user's rows, ledger, inbox, state and revision."""

    def embedder(self, claim: str | None = None) -> str | None:
        """The identity of the store's embedder. If there is none yet, `claim` becomes it."""

    def close(self) -> None: ...


def check_version(version: int, where: str) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{where} has format version {version}, and this Camer reads up to {FORMAT_VERSION}. Upgrade Camer."
        )


def chunks(items: Sequence[Item], size: int) -> Iterator[list[Item]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))


def row_of(columns: Sequence[Any]) -> Row:
    """From an id, a text, details, a vector and the five numbers of a strength."""
    return Row._make((*columns[:4], Strength._make(columns[4:9])))
