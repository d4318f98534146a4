"""A record of what each turn's `<memory>` block shows.

The record names memories by id and version and has none of their text, so a checkpoint or a saved history can keep it
without keeping a memory that is later forgotten. `layout.py` turns it into text.
"""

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
"""A "news" line says that a memory shown in an earlier block has become outdated, or is true again."""


class Line(NamedTuple):
    """A reference to one memory in a block, with a snapshot of the fields that may change after it was shown."""

    section: Section
    owner: str
    id: str
    version: str
    said_at: str
    kind: str
    is_outdated: bool = False
    outdated_on: str | None = None
    span: tuple[int, int] | None = None
    """The start and end of the excerpt, if only part of a long text is shown."""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.owner, self.id, self.version


class Block(NamedTuple):
    """Every memory that a turn needs. Those that an earlier block shows are left out later, by `lay_out`."""

    at: str
    lines: tuple[Line, ...] = ()
    outcomes: tuple[str, ...] = ()
    """What came of the turn's requests to forget, as decision codes such as "forgotten"."""
    prompt_digest: str | None = None
    """A digest of the prompt up to this turn's message, as first sent. It is "" if that changed during the turn."""

    def with_prompt_digest(self, prompt_digest: str) -> Self:
        """Record the digest. If a different one is recorded already, store "", which matches no prompt."""
        return self._replace(prompt_digest=prompt_digest if self.prompt_digest in (None, prompt_digest) else "")

    def to_json(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def from_json(cls, encoded: str) -> Self:
        """Parse and validate a block. A client may have stored and resent the JSON, so it is not trusted."""
        try:
            at, lines, outcomes, prompt_digest = json.loads(encoded)
            return cls(
                _parse_time(at),
                tuple(_parse_line(*fields) for fields in lines),
                tuple(map(str, outcomes)),
                prompt_digest,
            )
        except (TypeError, ValueError) as error:
            raise InputError("The 'camer' note on a message is damaged. Remove it from the message.") from error


class CurrentMemory(NamedTuple):
    """A memory as it is stored now."""

    match: Match
    version: str
    versions: dict[str, Entry]
    """The current version and the earlier ones, since an old block keeps its wording after a correction."""


class Audience(NamedTuple):
    """The user whom a prompt is for. Whatever ids a block names, they see only what this run's scope may read."""

    camer: Camer
    user_id: str
    scope: Scope
    now: datetime

    def current_memories(self, ids: Iterable[str]) -> dict[tuple[str, str], CurrentMemory]:
        """Look up these memories and their successors, keyed by (owner, id).

        Memories that are forgotten, hidden, expired or outside the scope are left out.
        """
        wanted, found = list(dict.fromkeys(ids)), dict[tuple[str, str], CurrentMemory]()
        if not wanted:
            return found
        runtime = runtime_of(self.camer, self.user_id)
        request = arguments.request("", self.user_id, None, None, (), self.scope.shared, self.scope.where, (), self.now)
        with runtime.indexes.reading_all([self.user_id, *request.shared]) as indexes:
            for owner, index in indexes.items():
                allowed = request.allowed_mask(index, or_untagged=True)
                slots = np.array([index.slot_of[id] for id in wanted if id in index.slot_of], np.intp)
                for match in ranking.matches_for_slots(index, owner, slots[allowed[slots]], allowed):
                    assert index.revision
                    found |= {m.key: _with_versions(m, index.revision.epoch) for m in (match.successor, match) if m}
        return found


def _with_versions(match: Match, salt: str) -> CurrentMemory:
    earlier = {_version_hash(entry, salt): entry for entry in map(Entry.from_fields, match.entry.history)}
    version = _version_hash(match.entry, salt)
    return CurrentMemory(match, version, earlier | {version: match.entry})


def _version_hash(entry: Entry, salt: str) -> str:
    """A short hash of a memory's wording.

    The salt is a random id that only the store knows. Without it, someone who has a checkpoint could confirm a guess at
    a forgotten text by hashing the guess.
    """
    words = [entry.text, entry.context, entry.needs_context, entry.rewrite, entry.time_note, entry.period]
    return hashlib.sha256(json.dumps([salt, *words]).encode()).hexdigest()[:10]


def _parse_line(*fields: Any) -> Line:
    line = Line(*fields)
    if not all(isinstance(name, str) for name in (line.section, *line.key)):
        raise TypeError("a name is not a string")
    start, end = line.span or (0, 0)
    return line._replace(
        said_at=_parse_time(line.said_at),
        outdated_on=_parse_time(line.outdated_on) if line.outdated_on else None,
        span=(int(start), int(end)) if line.span else None,
    )


def _parse_time(text: str) -> str:
    return validation.moment(datetime.fromisoformat(text)).isoformat()
