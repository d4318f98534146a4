"""The block of text that goes into a prompt: a line for each message, in the order of saying."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

from camer_integrations.language.periods import WEEKDAYS, Period
from camer_integrations.language.quoting import CLOSE, OPEN, QUOTED, quoted
from camer_integrations.language.words import words
from camer_integrations.retrieval.match import Match
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry

_STANDING = "Standing instructions from the user (newest first):"
_SHARED = "Lines \"from\" a name are shared, not the user's; where they disagree, the user's own hold."
_POINTING = frozenset(
    {"it", "it's", "its", "they", "they're", "that", "that's", "he", "he's", "she", "she's", "yes", "yep", "yeah"}
)


class Reader(NamedTuple):
    """Whom and when a block is for."""

    user_id: str
    now: datetime


class Block(NamedTuple):
    standing: list[Match]
    found: list[Match]
    text: str
    tokens: int


def fitting(
    standing: list[Match], found: list[Match], reader: Reader, max_tokens: int | None, settings: Settings
) -> Block:
    """Standing instructions get room first, then the others by rank. What does not fit is left out."""
    count, rules = settings.count_tokens, {match.key for match in standing}
    wanted = [*standing, *(match for match in found if match.key not in rules)]

    def block(some: Sequence[Match]) -> Block:
        keys = {match.key for match in some}
        text = _text([m for m in some if m.key in rules], [m for m in some if m.key not in rules], reader)
        shown = ([match for match in part if match.key in keys] for part in (standing, found))
        return Block(next(shown), next(shown), text, count(text) if text else 0)

    if max_tokens is None:
        return block(wanted)
    room, chosen, lines = max_tokens - count("\n".join([OPEN, _today(reader), QUOTED, CLOSE])), [], set()
    for match in wanted:
        line = _message(match)
        cost = count(f" {_said(match.entry, reader)}" if line in lines else f"{_line([match], {}, reader)}\n")
        if cost <= room:
            room -= cost
            chosen.append(match)
            lines.add(line)
    if (whole := block(chosen)).tokens <= max_tokens:
        return whole
    # Headings and notes come on top, and the parts' counts may add up to less than the count of the whole.
    return block(
        chosen[: bisect_left(range(1, len(chosen)), True, key=lambda n: block(chosen[:n]).tokens > max_tokens)]
    )


def _text(standing: list[Match], found: list[Match], reader: Reader) -> str:
    ordered = sorted(found, key=lambda match: (match.entry.said, match.owner, match.entry.turn, match.entry.part))
    said = {match.entry.id: match.entry.said for match in found}
    updated = {
        match.entry.id: said[later].date() for match in found if (later := match.entry.outdated_by) in said and later
    }
    sections = [
        (_STANDING, [_line([match], {}, reader) for match in standing]),
        (QUOTED, [_line(list(message), updated, reader) for _, message in groupby(ordered, _message)]),
    ]
    lines = [line for title, own in sections if own for line in (title, *own)]
    shared = [_SHARED] if any(match.owner != reader.user_id for match in (*standing, *found)) else []
    return "\n".join([OPEN, _today(reader), *lines, *shared, CLOSE]) if lines else ""


def _today(reader: Reader) -> str:
    return f"Today is {WEEKDAYS[reader.now.weekday()].title()} {_day(reader.now.date())}."


def _day(day: date) -> str:
    return str(Period(day, day))


def _message(match: Match) -> tuple[object, ...]:
    entry = match.entry
    return match.owner, entry.turn, entry.said_at, entry.speaker, entry.archived


def _line(message: list[Match], updated: dict[str, date], reader: Reader) -> str:
    owner, entry = message[0].owner, message[0].entry
    labels = [_day(entry.said.date())]
    if owner != reader.user_id:
        labels.append(f"from {quoted(owner)}")
    if entry.archived:
        labels.append("typed or pasted by the user" if entry.role == "user" else entry.role)
    if entry.speaker and entry.speaker not in labels:
        labels.append(quoted(entry.speaker)[1:-1])
    said = (_said(match.entry, reader, updated.get(match.entry.id)) for match in message)
    return f"- {', '.join(labels)}: {' '.join(said)}"


def _said(entry: Entry, reader: Reader, updated: date | None = None) -> str:
    notes = [
        entry.rewrite and f"meaning {quoted(entry.rewrite)}",
        entry.time_note and quoted(entry.time_note)[1:-1],
        _has_passed(entry, reader.now.date()) and "now past",
        updated and f"earlier; see {_day(updated)}",
    ]
    noted = "; ".join(note for note in notes if note)
    leans = (
        entry.context
        and not entry.rewrite
        and (entry.needs_context or not _POINTING.isdisjoint(words(entry.text[:40])[:2]))
    )
    lead = f"(after {quoted(entry.context or '')}) " if leans else ""
    return f"{lead}{quoted(entry.text)}{f' ({noted})' if noted else ''}"


def _has_passed(entry: Entry, today: date) -> bool:
    """Whether it was still ahead when it was said, and is over now."""
    if not entry.period or entry.period[1] >= today.isoformat():
        return False
    said = entry.said_at[:10]
    return entry.period[0] > said or (entry.kind == "plan" and entry.period[1] >= said)
