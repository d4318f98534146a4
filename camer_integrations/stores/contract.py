"""What a store must do. To write a new one, implement the ten methods of `Store` and pass it to `Camer(...)`.

No base class is needed. A store never searches, and never parses the JSON that it is given. `sqlite.py` is the simplest
example, and `camer_integrations.testing.StoreSuite` has the tests to pass (see docs/extending.md).

For each user, a store keeps:

- Rows: one `Row` for each memory. With each, keep the revision counter at which it or its strength was last written.
- The state: one string, which every write replaces.
- The `Revision`, and the counter of the last write that deleted a row.
- The ledger: a set of digests (hashes) of the messages given so far, by which Camer recognises one that is sent again.
- The inbox: the calls of `remember_later` that wait to be processed, as strings by key.

For the whole store, it keeps one more string: the identity of the embedder that made the vectors.

Each process caches a user's rows, and asks at every call what has changed since the revision that it has. A change that
`read` or `write` fails to report therefore stays missing from that cache, and a deleted memory stays in it.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from camer_integrations.errors import StoreError

# The version of what stores and exports hold, the JSON inside rows included. See docs/format.md.
FORMAT_VERSION = 3

Item = TypeVar("Item")


class Revision(NamedTuple):
    """A version of one user's data. Every committed batch makes a new one."""

    epoch: str
    """A random id, such as `uuid.uuid4().hex`, that the store picks at the user's first write and keeps until `erase`.

    It must never be used again. Otherwise a cache from before an `erase` could pass for the user's new data.
    """
    counter: int
    """1 after the first write of the epoch, and one more after each later write."""


class Strength(NamedTuple):
    """How strong a memory is. A store only has to keep the five numbers exactly, as 64-bit floats and signed integers.

    Each `recall` is one round. A memory's current weight is `weight * gamma ** (the user's current round - round)`.
    """

    weight: float
    gamma: float
    """The decay rate: what the weight is multiplied by in each round."""
    round: int
    """The round at which `weight` was computed. It may be negative in a memory that `load` brought in."""
    activations: int
    """How many rounds have reinforced the memory."""
    last_active: int
    """The last round that reinforced it or, if none has, the round in which it was stored."""


class Row(NamedTuple):
    """One memory. Every field must come back exactly as it was given, so do not reformat JSON or rescale vectors."""

    id: str
    """Unique within one user. Two users may have rows with the same id."""
    text: str
    details: str
    """The rest of the memory, as ASCII JSON."""
    vector: bytes
    """Little-endian float32."""
    strength: Strength


@dataclass(frozen=True, slots=True)
class Changes:
    """What happened to a user after the revision `since`, which the caller passed to `read` or `write`.

    - If the store has no such user, it is `Changes(None)`, whatever `since` is.
    - If `since` is None or of another epoch, `rows` has all of the user's rows.
    - If `since` is the current revision, it is `Changes(revision, state)`.
    """

    revision: Revision | None
    """The user's current revision. None if no batch was ever committed for them, or none since `erase`."""
    state: str = ""
    """The `state` of the user's last batch. Give it even if nothing has changed."""
    rows: list[Row] = field(default_factory=list)
    """The rows written after `since`, in any order. A row of which only the strength changed is included, whole."""
    live_ids: Collection[str] | None = None
    """The ids of all the user's rows, if `since` is of the current epoch and a row was deleted after it. Else None.

    This is how a cache learns of deletions. An empty collection differs from None: it means that no row is left.
    """


@dataclass(frozen=True, slots=True)
class Batch:
    """One change to one user, to be committed whole or not at all.

    No id is in more than one of `rows`, `strengths` and `deleted`. A batch may have nothing but its `state`. It must
    still be committed: it makes a new revision, and creates the user if they are new.
    """

    state: str
    """The user's counters, as ASCII JSON. It replaces the stored state."""
    rows: list[Row] = field(default_factory=list)
    """New rows, or replacements for those with the same id. A replacement also replaces the strength."""
    strengths: dict[str, Strength] = field(default_factory=dict)
    """New strengths for existing rows, by id. The rest of each row stays as it is."""
    deleted: list[str] = field(default_factory=list)
    """The ids of existing rows to delete."""
    digests: list[str] = field(default_factory=list)
    """Digests to add to the ledger. Some may be in it already, or be listed twice."""
    handled: list[str] = field(default_factory=list)
    """The keys of calls to take out of the inbox. Some may be gone already."""


Seen = Callable[[Collection[str]], set[str]]
"""Returns those of the given digests that are in the user's ledger."""

Plan = Callable[[Changes, Seen], Batch | None]
"""The callback of `Store.write`. It returns the batch to commit, or None to write nothing."""


@runtime_checkable
class Store(Protocol):
    """The methods that a store must have, all ten. These rules apply to each of them:

    - It is called from several threads at once. Other `Store` objects may be open on the same data too, and each must
      see at once what another has committed. A store that cannot be shared between processes must refuse a second one.
    - Every failure of the store is raised as a `StoreError`. Keep memory text and passwords out of its message.
    - User ids are compared exactly: "ab", "Ab" and "ab " are three users, and "%" or "a/../b" has no special meaning.
      An id has up to 512 characters of any kind, except NUL and lone surrogates.
    - A user whom the store does not know is no error: reads give empty results, and `erase` does nothing.
    - A batch or a list of digests may have many thousands of items. Split it if your database has a limit (see
      `chunks`), but keep the commit atomic.

    If the application forks after opening the store, the child goes on using the same object, so it must not use its
    parent's connections. The built-in stores also record `FORMAT_VERSION` and pass it to `check_version` on opening. Do
    the same, or an older Camer will open data that it cannot read.
    """

    def read(self, user_id: str, since: Revision | None) -> Changes:
        """Return the changes after `since`, from one consistent snapshot: never a part of another writer's batch."""

    def write(self, user_id: str, since: Revision | None, plan: Plan) -> Revision | None:
        """Make one atomic change to a user, in these steps.

        1. Lock the user against all other writers, even if the user does not exist yet.
        2. Call `plan(changes, seen)`. `changes` is what `read(user_id, since)` would return, and `seen` looks digests
           up in this user's ledger. `plan` calls `seen` while you hold the lock, so `seen` must not wait for that lock.
        3. If `plan` returns None, write nothing and return None.
        4. Otherwise commit its batch under the next revision, and return that revision once the batch is durable.

        An out-of-date `since` is no conflict: it only decides which changes `plan` is shown. `plan` is quick and calls
        no slow model. If it raises anything, even `KeyboardInterrupt`, write nothing, release the lock, and let that
        same exception pass through.

        A store that retries may call `plan` again, with the changes after the same `since`. It must commit at most one
        batch: the last. So if a connection breaks during a commit, find out whether it succeeded before you retry.
        """

    def seen(self, user_id: str, digests: Collection[str]) -> set[str]:
        """Return those of the given digests that are in the user's ledger."""

    def ledger(self, user_id: str) -> list[str]:
        """Return all of the user's digests, sorted."""

    def post(self, user_id: str, key: str, call: str) -> None:
        """Put a call, as ASCII JSON, in the user's inbox. If the key is there already, leave that call as it is.

        The call must be durable on return. Posting changes no revision, and does not give a new user one.
        """

    def inbox(self, user_id: str) -> dict[str, str]:
        """Return the user's calls that no batch has listed as `handled` yet, by key and in the order of their keys."""

    def users(self) -> list[str]:
        """Return every user who has a row, a digest or a call in the inbox. A state alone does not count.

        The order is that of Python's `sorted`, which a database's default collation may not give.
        """

    def erase(self, user_id: str) -> None:
        """Delete the user's rows, ledger, inbox, state and revision. Their next write starts a new epoch.

        It must not interleave with a `write` for the same user, so take the same lock.
        """

    def embedder(self, claim: str | None = None) -> str | None:
        """Return the identity of the store's embedder, or None if none is recorded.

        If none is recorded and `claim` is given, record `claim` first. The first claim stands for good, even after
        `erase`. If several callers claim at once, all of them must get the same answer.
        """

    def close(self) -> None:
        """Release the store's resources. `Camer.close` calls it, and calling it twice must be harmless.

        After it, `write` must raise a `StoreError` whose message contains "closed".
        """


def check_version(version: int, where: str) -> None:
    """Refuse data that a newer Camer wrote. `where` names the store in the error."""
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{where} has format version {version}, and this Camer reads up to {FORMAT_VERSION}. Upgrade Camer."
        )


def chunks(items: Sequence[Item], size: int) -> Iterator[list[Item]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))


def row_of(columns: Sequence[Any]) -> Row:
    """Build a row from nine database columns: id, text, details, vector, and the five fields of `Strength`."""
    return Row._make((*columns[:4], Strength._make(columns[4:9])))
