"""Turn a conversation's blocks into text, so that each prompt begins with the previous one and can be cached.

Every block's text is rebuilt from the store for every prompt. It comes out the same each time until one of its memories
is forgotten, and from then on that memory's line is left out.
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
_OPENING_WORDS, _OPENING_CHARACTERS = 6, 60  # the most that a notice of change quotes from a memory

UNKNOWN = Block("2000-01-01T00:00:00+00:00", prompt_digest="")
"""Stands in for the block of a user message that has no record of one. It shows nothing, and matches no digest."""


class MessageLayout(NamedTuple):
    """What to do to one message of the prompt."""

    text: str
    """The text of the block to put at the start of the message, or ""."""
    keeps_thinking: bool
    """Anthropic refuses a thinking block if anything before it has changed since it was written."""
    prompt_digest: str
    """A digest of the prompt up to and including this message."""


def lay_out(messages: Sequence[tuple[str, Block | None]], audience: Audience | None) -> list[MessageLayout]:
    """Decide, for each message, what block text it gets and whether its thinking can stay.

    `messages` has each message's text and, for a user message, its block. With no audience, no memory is shown.
    """
    ids = (line.id for _, block in messages if block for line in block.lines)
    writer, digest = (
        _Writer(audience.current_memories(ids) if audience else {}, audience.user_id if audience else ""),
        hashlib.sha256(),
    )
    layouts, is_unchanged = [], False
    for message_text, block in messages:
        text, lines = writer.write(block) if block else ("", [])
        # Hash the lines' ids, not their text: the digest is saved, and could confirm a guess at a forgotten text.
        digest.update(json.dumps([message_text, lines, bool(text)]).encode())
        prompt_digest = digest.hexdigest()[:16]
        is_unchanged = block.prompt_digest == prompt_digest if block else is_unchanged
        layouts.append(MessageLayout(text, is_unchanged, prompt_digest))
    return layouts


def full_block_text(block: Block, audience: Audience) -> str:
    """The full text of one block, for a prompt that has no earlier block."""
    return lay_out([("", block)], audience)[0].text


class _Writer:
    """Writes a conversation's blocks in order, leaving out of each what the earlier ones already show."""

    def __init__(self, memories: Mapping[tuple[str, str], CurrentMemory], user_id: str) -> None:
        self._memories, self._user_id = memories, user_id
        self._is_outdated: dict[tuple[str, str, str], bool] = {}
        self._shown: set[tuple[object, ...]] = set()
        self._today: date | None = None

    def write(self, block: Block) -> tuple[str, list[Line]]:
        """Return the block's text ("" if it has nothing new), and the lines that the text includes."""
        sections, news, written = defaultdict[str, list[Match]](list), [], []
        for line in block.lines:
            current = self._memories.get((line.owner, line.id))
            if not current or line.version not in current.versions:
                continue
            if self._is_outdated.get(line.key, line.is_outdated) != line.is_outdated:
                news.append(_change_notice(line, current.versions[line.version].text))
            elif line.section != "news" and (line.key, line.span) not in self._shown:
                sections[line.section].append(_match_as_shown(line, current))
                self._shown.add((line.key, line.span))
            else:
                continue
            self._is_outdated[line.key] = line.is_outdated
            written.append(line)

        at, forget_notices = datetime.fromisoformat(block.at), notices(block.outcomes)
        is_another_day = block is not UNKNOWN and self._today not in (None, at.date())
        if not (written or forget_notices or is_another_day):
            return "", []
        facts = sections["profile"], sections["standing"], sections["recalled"]
        notes = [(_NEWS, news), (_FORGETTING, forget_notices)]
        text = turn_block(*facts, notes, Recipient(self._user_id, at), gives_date=at.date() != self._today)
        self._today = at.date()
        return text, written


def _match_as_shown(line: Line, current: CurrentMemory) -> Match:
    """Rebuild a memory as it was when the line was recorded, so that an old block's text does not change."""
    entry = current.versions[line.version]
    start, end = line.span or (0, len(entry.text))
    text = f"{'… ' * (start > 0)}{entry.text[start:end]}{' …' * (end < len(entry.text))}"
    mark = entry.id if line.is_outdated else None  # any id will do: only the successor's date is shown
    entry = entry._replace(text=text, said_at=line.said_at, kind=line.kind, outdated_by=mark)
    successor = current.match._replace(entry=entry._replace(said_at=line.outdated_on)) if line.outdated_on else None
    return current.match._replace(entry=entry, successor=successor)


def _change_notice(line: Line, text: str) -> str:
    """Say that a memory became outdated or true again. Only its first words are quoted, to avoid resending it."""
    words, day = text.split(), datetime.fromisoformat(line.said_at).date()
    opening = " ".join(words[: min((len(words) + 1) // 2, _OPENING_WORDS)])[:_OPENING_CHARACTERS]
    return f"- {Period(day, day)}: {quoted(f'{opening} …')} {'no longer holds' if line.is_outdated else 'holds again'}."
