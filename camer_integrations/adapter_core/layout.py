"""Lay out a conversation's blocks so that each prompt begins with the one before.

A block is written anew for every prompt, from the store. So it comes out the same until one of its memories is
forgotten, and then that line is gone.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple

from camer_integrations.adapter_core.blocks import Audience, Block, CurrentMemory, Line
from camer_integrations.adapter_core.forgetting import notices
from camer_integrations.language.periods import Period
from camer_integrations.language.quoting import quoted
from camer_integrations.retrieval.block import Recipient, turn_block
from camer_integrations.retrieval.match import Match

_NEWS = "Changes to what was shown above:"
_FORGETTING = "What became of the request to forget in this message:"
_OPENING_WORDS, _OPENING_CHARACTERS = 6, 60

UNKNOWN = Block("2000-01-01T00:00:00+00:00", seal="")
"""For a user's message of which it is not known what it was sent with."""


class Placed(NamedTuple):
    """What to do to one message of the prompt."""

    text: str
    """The block that opens it, if any."""
    keeps_thinking: bool
    """Anthropic refuses a thinking block if anything before it has changed since it was written."""
    seal: str


def lay_out(messages: Sequence[tuple[str, Block | None]], to: Audience | None) -> list[Placed]:
    """Takes each message's words, and its block if it is the user's. With no audience, no memory is shown."""
    ids = (line.id for _, block in messages if block for line in block.lines)
    writer, digest = _Writer(to.held(ids) if to else {}, to.user_id if to else ""), hashlib.sha256()
    placed, is_unchanged = [], False
    for words, block in messages:
        text, lines = writer.write(block) if block else ("", [])
        # Of the lines and not of their text, which a digest would let one guess at.
        digest.update(json.dumps([words, lines, bool(text)]).encode())
        seal = digest.hexdigest()[:16]
        is_unchanged = block.seal == seal if block else is_unchanged
        placed.append(Placed(text, is_unchanged, seal))
    return placed


def text_alone(block: Block, to: Audience) -> str:
    """For a prompt that has no earlier block."""
    return lay_out([("", block)], to)[0].text


class _Writer:
    """Writes blocks in their order, each with only what those before it do not say."""

    def __init__(self, held: Mapping[tuple[str, str], CurrentMemory], user_id: str) -> None:
        self._held, self._user_id = held, user_id
        self._is_outdated: dict[tuple[str, str, str], bool] = {}
        self._shown: set[tuple[object, ...]] = set()
        self._today: date | None = None

    def write(self, block: Block) -> tuple[str, list[Line]]:
        sections, news, written = defaultdict[str, list[Match]](list), [], []
        for line in block.lines:
            held = self._held.get((line.owner, line.id))
            if not held or line.version not in held.versions:
                continue
            if self._is_outdated.get(line.key, line.is_outdated) != line.is_outdated:
                news.append(_change(line, held.versions[line.version].text))
            elif line.section != "news" and (line.key, line.span) not in self._shown:
                sections[line.section].append(_as_it_was(line, held))
                self._shown.add((line.key, line.span))
            else:
                continue
            self._is_outdated[line.key] = line.is_outdated
            written.append(line)

        at, told = datetime.fromisoformat(block.at), notices(block.outcomes)
        is_another_day = block is not UNKNOWN and self._today not in (None, at.date())
        if not (written or told or is_another_day):
            return "", []
        facts = sections["profile"], sections["standing"], sections["recalled"]
        notes = [(_NEWS, news), (_FORGETTING, told)]
        text = turn_block(*facts, notes, Recipient(self._user_id, at), gives_date=at.date() != self._today)
        self._today = at.date()
        return text, written


def _as_it_was(line: Line, held: CurrentMemory) -> Match:
    entry = held.versions[line.version]
    start, end = line.span or (0, len(entry.text))
    text = f"{'… ' * (start > 0)}{entry.text[start:end]}{' …' * (end < len(entry.text))}"
    mark = entry.id if line.is_outdated else None  # any id will do: only the successor's date is shown
    entry = entry._replace(text=text, said_at=line.said_at, kind=line.kind, outdated_by=mark)
    successor = held.match._replace(entry=entry._replace(said_at=line.outdated_on)) if line.outdated_on else None
    return held.match._replace(entry=entry, successor=successor)


def _change(line: Line, text: str) -> str:
    """It names the line by its first words, so as not to send the memory again."""
    words, day = text.split(), datetime.fromisoformat(line.said_at).date()
    opening = " ".join(words[: min((len(words) + 1) // 2, _OPENING_WORDS)])[:_OPENING_CHARACTERS]
    return f"- {Period(day, day)}: {quoted(f'{opening} …')} {'no longer holds' if line.is_outdated else 'holds again'}."
