"""The blocks of text that go into a prompt: a line for each message, in the order of saying."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

from camer_integrations.language.periods import WEEKDAYS, Period
from camer_integrations.language.quoting import CLOSE, OPEN, PROFILE, QUOTED, quoted
from camer_integrations.language.sentences import MAX_SENTENCE
from camer_integrations.language.words import words
from camer_integrations.retrieval.excerpts import excerpt
from camer_integrations.retrieval.match import Match
from camer_integrations.settings import Settings

_STANDING = "Standing instructions from the user (newest first):"
_SHARED = 'Lines "from" a name are shared, not the user\'s.'
_POINTING = frozenset(
    {"it", "it's", "its", "they", "they're", "that", "that's", "he", "he's", "she", "she's", "yes", "yep", "yeah"}
)
_CHARACTERS_A_TOKEN = 4
_SHORTEST_EXCERPT = 400  # characters


class Recipient(NamedTuple):
    """Whom and when a block is for. The profile is for no one day, so that its text stays the same."""

    user_id: str
    now: datetime | None


class Block(NamedTuple):
    standing: list[Match]
    found: list[Match]
    text: str
    tokens: int


def recall_block(
    standing: list[Match], found: list[Match], query: str, to: Recipient, max_tokens: int | None, settings: Settings
) -> Block:
    """Standing instructions get room first, then the others by rank. None may take over half the room."""
    rules = {match.key for match in standing}
    wanted = [*standing, *(match for match in found if match.key not in rules)]
    if max_tokens is not None:
        wanted = [shortened(match, query, max_tokens, settings) for match in wanted]

    def block(some: Sequence[Match]) -> Block:
        keys = {match.key for match in some}
        own_rules, others = ([m for m in some if (m.key in rules) == is_rule] for is_rule in (True, False))
        text = _text([(_STANDING, [_line([match], to) for match in own_rules]), (QUOTED, _lines(others, to))], some, to)
        shown = ([match for match in part if match.key in keys] for part in (standing, found))  # whole, not excerpts
        return Block(next(shown), next(shown), text, settings.count_tokens(text) if text else 0)

    return _within_budget(wanted, block, to, max_tokens, settings)


def profile_block(facts: list[Match], user_id: str, max_tokens: int | None, settings: Settings) -> Block:
    to, by_key = Recipient(user_id, None), {match.key: match for match in facts}

    def block(some: Sequence[Match]) -> Block:
        text = _text([(PROFILE, _lines(some, to))], some, to)
        return Block([], [by_key[match.key] for match in some], text, settings.count_tokens(text) if text else 0)

    return _within_budget(list(map(_brief, facts)), block, to, max_tokens, settings)


def turn_block(
    profile: list[Match],
    standing: list[Match],
    found: list[Match],
    notes: list[tuple[str, list[str]]],
    to: Recipient,
    *,
    gives_date: bool,
) -> str:
    """For an adapter, which has chosen what fits. `notes` are sections of its own, each a title and lines."""
    sections = [
        (PROFILE, _lines(list(map(_brief, profile)), to)),
        (_STANDING, [_line([match], to) for match in standing]),
        (QUOTED, _lines(found, to)),
    ]
    dated = to if gives_date else to._replace(now=None)
    return _text([*sections, *notes], [*profile, *standing, *found], dated) or "\n".join([OPEN, *_today(to), CLOSE])


def _brief(match: Match) -> Match:
    """An LLM's short wording takes the place of a long sentence."""
    entry = match.entry
    if entry.rewrite:
        entry = entry._replace(text=entry.rewrite, rewrite=None, context=None)
    elif len(entry.text) > MAX_SENTENCE:
        entry = entry._replace(text=excerpt(entry.text, "", MAX_SENTENCE))
    return match._replace(entry=entry)


def shortened(match: Match, query: str, max_tokens: int, settings: Settings) -> Match:
    text = match.entry.text
    if len(text) <= _SHORTEST_EXCERPT or (tokens := settings.count_tokens(text)) <= max_tokens // 2:
        return match
    length = max(max_tokens * _CHARACTERS_A_TOKEN // 2, _SHORTEST_EXCERPT)
    length = min(length, len(text) * max_tokens // (2 * tokens))  # in some scripts a character is a token
    return match._replace(entry=match.entry._replace(text=excerpt(text, query, length)))


def _within_budget(
    wanted: list[Match],
    block: Callable[[Sequence[Match]], Block],
    to: Recipient,
    budget: int | None,
    settings: Settings,
) -> Block:
    """What does not fit is left out. An outdated memory gets room only after its successor."""
    if budget is None:
        return block(wanted)
    count, by_key = settings.count_tokens, {match.key: match for match in wanted}
    room, chosen, lines = budget - count(_text([(QUOTED, [""])], [], to)), dict[tuple[str, str], Match](), set()
    for match in wanted:
        successor = by_key.get(match.successor.key) if match.successor and match.entry.outdated_by else None
        for one in (one for one in (successor, match) if one and one.key not in chosen):
            cost = count(f" {_said(one, to)}" if _message(one) in lines else f"{_line([one], to)}\n")
            if cost > room:
                break
            room, chosen[one.key] = room - cost, one
            lines.add(_message(one))
    fitting = list(chosen.values())
    if (whole := block(fitting)).tokens <= budget:
        return whole
    # Headings and notes come on top, and the parts' counts may add up to less than the count of the whole.
    return block(fitting[: bisect_left(range(1, len(fitting)), True, key=lambda n: block(fitting[:n]).tokens > budget)])


def _text(sections: list[tuple[str, list[str]]], matches: Sequence[Match], to: Recipient) -> str:
    lines = [line for title, own in sections if own for line in (title, *own)]
    shared = [_SHARED] if any(match.owner != to.user_id for match in matches) else []
    return "\n".join([OPEN, *_today(to), *lines, *shared, CLOSE]) if lines else ""


def _today(to: Recipient) -> list[str]:
    return [f"Today is {WEEKDAYS[to.now.weekday()].title()} {_day(to.now.date())}."] if to.now else []


def _lines(matches: Sequence[Match], to: Recipient) -> list[str]:
    ordered = sorted(matches, key=lambda match: (match.entry.said, match.owner, match.entry.turn, match.entry.part))
    return [_line(list(message), to) for _, message in groupby(ordered, _message)]


def _day(day: date) -> str:
    return str(Period(day, day))


def _message(match: Match) -> tuple[object, ...]:
    entry = match.entry
    return match.owner, entry.turn, entry.said_at, entry.speaker, entry.archived


def _line(message: list[Match], to: Recipient) -> str:
    owner, entry = message[0].owner, message[0].entry
    labels = [_day(entry.said.date())]
    if owner != to.user_id:
        labels.append(f"from {quoted(owner)}")
    if entry.archived:
        labels.append("typed or pasted by the user" if entry.role == "user" else entry.role)
    if entry.speaker and entry.speaker not in labels:
        labels.append(quoted(entry.speaker)[1:-1])
    return f"- {', '.join(labels)}: {' '.join(_said(match, to) for match in message)}"


def _said(match: Match, to: Recipient) -> str:
    entry, successor = match.entry, match.successor
    notes = [
        entry.rewrite and f"meaning {quoted(entry.rewrite)}",
        entry.time_note and quoted(entry.time_note)[1:-1],
        to.now and entry.due and entry.due < to.now.date() and "now past",
        entry.outdated_by and (f"outdated; see {_day(successor.entry.said.date())}" if successor else "outdated"),
    ]
    noted = "; ".join(note for note in notes if isinstance(note, str) and note)
    leans = (
        entry.context
        and not entry.rewrite
        and (entry.needs_context or not _POINTING.isdisjoint(words(entry.text[:40])[:2]))
    )
    lead = f"(after {quoted(entry.context or '')}) " if leans else ""
    return f"{lead}{quoted(entry.text)}{f' ({noted})' if noted else ''}"
