"""What a turn's block shows, noted without any memory's text, so that a checkpoint or a saved history may hold it."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from camer_integrations.adapter_core.options import Scope
from camer_integrations.common import validation
from camer_integrations.engine import arguments
from camer_integrations.engine.camer import Camer, runtime_of
from camer_integrations.errors import InputError
from camer_integrations.retrieval import ranking
from camer_integrations.retrieval.match import Match
from camer_integrations.state.entries import Entry

Section = Literal["profile", "standing", "recalled", "news"]


class Line(NamedTuple):
    """One memory, with all about it that may change after it was shown."""

    section: Section
    owner: str
    id: str
    version: str
    said_at: str
    kind: str
    is_outdated: bool = False
    outdated_on: str | None = None
    span: tuple[int, int] | None = None
    """The excerpt of a long text."""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.owner, self.id, self.version


class Block(NamedTuple):
    """All that a turn needs. What an earlier block shows is left out only when the prompt is laid out."""

    at: str
    lines: tuple[Line, ...] = ()
    outcomes: tuple[str, ...] = ()
    """The codes of what became of the turn's requests to forget."""
    seal: str | None = None
    """A digest of the prompt that the turn was answered under. Empty if that changed during the turn."""

    def sealed(self, seal: str) -> Self:
        return self._replace(seal=seal if self.seal in (None, seal) else "")

    def to_json(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def from_json(cls, encoded: str) -> Self:
        """It may have been through a client's hands."""
        try:
            at, lines, outcomes, seal = json.loads(encoded)
            return cls(_time(at), tuple(_line(*fields) for fields in lines), tuple(map(str, outcomes)), seal)
        except (TypeError, ValueError) as error:
            raise InputError("The 'camer' note on a message is damaged. Remove it from the message.") from error


class CurrentMemory(NamedTuple):
    """A memory as it is stored now."""

    match: Match
    version: str
    versions: dict[str, Entry]
    """With the earlier ones, since a block goes on showing the words that were corrected after it."""


class Audience(NamedTuple):
    """Whom a prompt is for. Whatever a block names, they are shown only what their run may read."""

    camer: Camer
    user_id: str
    scope: Scope
    now: datetime

    def held(self, ids: Iterable[str]) -> dict[tuple[str, str], CurrentMemory]:
        """By owner and id, with their successors. What is forgotten, hidden or expired is missing."""
        wanted, found = list(dict.fromkeys(ids)), dict[tuple[str, str], CurrentMemory]()
        if not wanted:
            return found
        runtime = runtime_of(self.camer, self.user_id)
        request = arguments.request("", self.user_id, None, None, (), self.scope.shared, self.scope.where, (), self.now)
        with runtime.indexes.reading_all([self.user_id, *request.shared]) as indexes:
            for owner, index in indexes.items():
                allowed = request.allows(index, or_untagged=True)
                slots = np.array([index.slot_of[id] for id in wanted if id in index.slot_of], np.intp)
                for match in ranking.by_id(index, owner, slots[allowed[slots]], allowed):
                    assert index.revision
                    found |= {m.key: _held(m, index.revision.epoch) for m in (match.successor, match) if m}
        return found


def _held(match: Match, salt: str) -> CurrentMemory:
    earlier = {_version(entry, salt): entry for entry in map(Entry.from_fields, match.entry.history)}
    version = _version(match.entry, salt)
    return CurrentMemory(match, version, earlier | {version: match.entry})


def _version(entry: Entry, salt: str) -> str:
    """Salted with what only the store knows, or a checkpoint would confirm a guess at a forgotten text."""
    words = [entry.text, entry.context, entry.needs_context, entry.rewrite, entry.time_note, entry.period]
    return hashlib.sha256(json.dumps([salt, *words]).encode()).hexdigest()[:10]


def _line(*fields: Any) -> Line:
    line = Line(*fields)
    if not all(isinstance(name, str) for name in (line.section, *line.key)):
        raise TypeError("a name is not a string")
    start, end = line.span or (0, 0)
    return line._replace(
        said_at=_time(line.said_at),
        outdated_on=_time(line.outdated_on) if line.outdated_on else None,
        span=(int(start), int(end)) if line.span else None,
    )


def _time(text: str) -> str:
    return validation.moment(datetime.fromisoformat(text)).isoformat()
