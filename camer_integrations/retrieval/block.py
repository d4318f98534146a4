"""Write the blocks of text that go into a prompt. Memories from one message share a line, oldest message first."""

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
# A memory with one of these among its first two words refers to something earlier, so its context is shown too.
_BACK_REFERENCES = frozenset(
    {"it", "it's", "its", "they", "they're", "that", "that's", "he", "he's", "she", "she's", "yes", "yep", "yeah"}
)
_CHARACTERS_A_TOKEN = 4
_SHORTEST_EXCERPT = 400  # characters


class Recipient(NamedTuple):
    """Who a block is for, and when. `now` is None for the profile, so that its text does not change from day to day."""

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
    """The block for a recall. Standing instructions get room first, then the other matches by rank.

    A long memory that would take over half of `max_tokens` is cut to an excerpt.
    """
    standing_keys = {match.key for match in standing}
    wanted = [*standing, *(match for match in found if match.key not in standing_keys)]
    if max_tokens is not None:
        wanted = [shorten_to_excerpt(match, query, max_tokens, settings) for match in wanted]

    def build_block(chosen: Sequence[Match]) -> Block:
        keys = {match.key for match in chosen}
        instructions, others = (
            [m for m in chosen if (m.key in standing_keys) == is_standing] for is_standing in (True, False)
        )
        standing_lines = [_format_line([match], to) for match in instructions]
        text = _format_block([(_STANDING, standing_lines), (QUOTED, _format_lines(others, to))], chosen, to)
        # Return the original matches, since those in `chosen` may have been cut to excerpts.
        shown = ([match for match in part if match.key in keys] for part in (standing, found))
        return Block(next(shown), next(shown), text, settings.count_tokens(text) if text else 0)

    return _fit_to_budget(wanted, build_block, to, max_tokens, settings)


def profile_block(facts: list[Match], user_id: str, max_tokens: int | None, settings: Settings) -> Block:
    to, by_key = Recipient(user_id, None), {match.key: match for match in facts}

    def build_block(chosen: Sequence[Match]) -> Block:
        text = _format_block([(PROFILE, _format_lines(chosen, to))], chosen, to)
        return Block([], [by_key[match.key] for match in chosen], text, settings.count_tokens(text) if text else 0)

    return _fit_to_budget(list(map(_shorten_for_profile, facts)), build_block, to, max_tokens, settings)


def turn_block(
    profile: list[Match],
    standing: list[Match],
    found: list[Match],
    notes: list[tuple[str, list[str]]],
    to: Recipient,
    *,
    gives_date: bool,
) -> str:
    """The block for one turn of an adapter, which has already chosen what fits.

    `notes` are the adapter's extra sections, each a title and its lines.
    """
    sections = [
        (PROFILE, _format_lines(list(map(_shorten_for_profile, profile)), to)),
        (_STANDING, [_format_line([match], to) for match in standing]),
        (QUOTED, _format_lines(found, to)),
    ]
    dated = to if gives_date else to._replace(now=None)
    text = _format_block([*sections, *notes], [*profile, *standing, *found], dated)
    return text or "\n".join([OPEN, *_today_lines(to), CLOSE])


def _shorten_for_profile(match: Match) -> Match:
    """Use the LLM's short rewrite of the memory if there is one. Otherwise cut a long text to its start."""
    entry = match.entry
    if entry.rewrite:
        entry = entry._replace(text=entry.rewrite, rewrite=None, context=None)
    elif len(entry.text) > MAX_SENTENCE:
        entry = entry._replace(text=excerpt(entry.text, "", MAX_SENTENCE))
    return match._replace(entry=entry)


def shorten_to_excerpt(match: Match, query: str, max_tokens: int, settings: Settings) -> Match:
    """Cut a long memory that would take over half of `max_tokens` to the excerpt that best matches the query."""
    text = match.entry.text
    if len(text) <= _SHORTEST_EXCERPT or (tokens := settings.count_tokens(text)) <= max_tokens // 2:
        return match
    length = max(max_tokens * _CHARACTERS_A_TOKEN // 2, _SHORTEST_EXCERPT)
    length = min(length, len(text) * max_tokens // (2 * tokens))  # in some scripts a character is a token
    return match._replace(entry=match.entry._replace(text=excerpt(text, query, length)))


def _fit_to_budget(
    wanted: list[Match],
    build_block: Callable[[Sequence[Match]], Block],
    to: Recipient,
    budget: int | None,
    settings: Settings,
) -> Block:
    """Build a block from the matches that fit the budget, taking them in order.

    An outdated memory gets room only after its successor has.
    """
    if budget is None:
        return build_block(wanted)
    count_tokens, by_key = settings.count_tokens, {match.key: match for match in wanted}
    room = budget - count_tokens(_format_block([(QUOTED, [""])], [], to))
    chosen, started_lines = dict[tuple[str, str], Match](), set()
    for match in wanted:
        successor = by_key.get(match.successor.key) if match.successor and match.entry.outdated_by else None
        for candidate in (candidate for candidate in (successor, match) if candidate and candidate.key not in chosen):
            if _message_key(candidate) in started_lines:  # it joins that line, which has its date and labels already
                cost = count_tokens(f" {_format_memory(candidate, to)}")
            else:
                cost = count_tokens(f"{_format_line([candidate], to)}\n")
            if cost > room:
                break
            room, chosen[candidate.key] = room - cost, candidate
            started_lines.add(_message_key(candidate))
    fitting = list(chosen.values())
    if (whole := build_block(fitting)).tokens <= budget:
        return whole
    # The estimate was too low: it leaves out some headings, and a text can have more tokens than its parts together.
    # Find by bisection how many of the matches do fit.
    count = bisect_left(range(1, len(fitting)), True, key=lambda n: build_block(fitting[:n]).tokens > budget)
    return build_block(fitting[:count])


def _format_block(sections: list[tuple[str, list[str]]], matches: Sequence[Match], to: Recipient) -> str:
    """Join the sections that have lines into a block. It is empty if none has."""
    lines = [line for title, section_lines in sections if section_lines for line in (title, *section_lines)]
    shared = [_SHARED] if any(match.owner != to.user_id for match in matches) else []
    return "\n".join([OPEN, *_today_lines(to), *lines, *shared, CLOSE]) if lines else ""


def _today_lines(to: Recipient) -> list[str]:
    return [f"Today is {WEEKDAYS[to.now.weekday()].title()} {_format_day(to.now.date())}."] if to.now else []


def _format_lines(matches: Sequence[Match], to: Recipient) -> list[str]:
    ordered = sorted(matches, key=lambda match: (match.entry.said, match.owner, match.entry.turn, match.entry.part))
    return [_format_line(list(message), to) for _, message in groupby(ordered, _message_key)]


def _format_day(day: date) -> str:
    return str(Period(day, day))


def _message_key(match: Match) -> tuple[object, ...]:
    """A key that is equal for memories from the same message."""
    entry = match.entry
    return match.owner, entry.turn, entry.said_at, entry.speaker, entry.archived


def _format_line(message: list[Match], to: Recipient) -> str:
    """One line for the memories of one message: its date and source, then each memory."""
    owner, entry = message[0].owner, message[0].entry
    labels = [_format_day(entry.said.date())]
    if owner != to.user_id:
        labels.append(f"from {quoted(owner)}")
    if entry.archived:
        labels.append("typed or pasted by the user" if entry.role == "user" else entry.role)
    if entry.speaker and entry.speaker not in labels:
        labels.append(quoted(entry.speaker)[1:-1])
    return f"- {', '.join(labels)}: {' '.join(_format_memory(match, to) for match in message)}"


def _format_memory(match: Match, to: Recipient) -> str:
    """The quoted text, with its context in front if it needs one, and notes such as "outdated" behind."""
    entry, successor = match.entry, match.successor
    notes = [
        entry.rewrite and f"meaning {quoted(entry.rewrite)}",
        entry.time_note and quoted(entry.time_note)[1:-1],
        to.now and entry.due and entry.due < to.now.date() and "now past",
        entry.outdated_by
        and (f"outdated; see {_format_day(successor.entry.said.date())}" if successor else "outdated"),
    ]
    joined_notes = "; ".join(note for note in notes if isinstance(note, str) and note)
    shows_context = (
        entry.context
        and not entry.rewrite
        and (entry.needs_context or not _BACK_REFERENCES.isdisjoint(words(entry.text[:40])[:2]))
    )
    prefix = f"(after {quoted(entry.context or '')}) " if shows_context else ""
    return f"{prefix}{quoted(entry.text)}{f' ({joined_notes})' if joined_notes else ''}"
