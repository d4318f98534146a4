"""Make a turn's block: the profile, one recall, and news of what earlier blocks show."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from camer_integrations.adapter_core.blocks import Audience, Block, CurrentMemory, Line, Section
from camer_integrations.records import Memory, Recalled
from camer_integrations.retrieval import block
from camer_integrations.retrieval.request import DEFAULT_BUDGET
from camer_integrations.state.entries import Entry

Tracer = Callable[[Callable[[], Recalled]], Recalled]
"""Runs the recall as a step of the framework's trace."""

_RESENT_DEPTH = 100


class Limits(NamedTuple):
    k: int | None
    max_tokens: int | None
    profile: bool

    @property
    def budget(self) -> int | None:
        return DEFAULT_BUDGET if self.k is None and self.max_tokens is None else self.max_tokens


class AlreadyShown(NamedTuple):
    """What the prompt shows already."""

    blocks: Sequence[Block]
    message_ids: Sequence[str]
    unidentified: Sequence[Mapping[str, Any]]
    """The user's messages that may have been admitted under other ids, so that only their words can match."""

    def quotes(self, memory: Memory | Entry) -> bool:
        """A short answer's words alone prove nothing."""
        said = (message["content"] for message in self.unidentified if message["name"] == memory.speaker)
        return not memory.context and any(memory.text in text for text in said)


def recall_turn(
    to: Audience, query: str, context: Sequence[Mapping[str, Any]], view: AlreadyShown, limits: Limits, traced: Tracer
) -> tuple[Block, Recalled]:
    reading: dict[str, Any] = {"user_id": to.user_id, "at": to.now, **to.scope.reading}
    sources = list(view.message_ids)
    if view.unidentified and context and limits.k is not None:  # or what is quoted would use up the k places
        near = to.camer.search(query, k=_RESENT_DEPTH, context=context, **reading).hits
        sources += [source for hit in near if view.quotes(hit.memory) for source in hit.memory.source_ids]
    asked: dict[str, Any] = {"k": limits.k, "max_tokens": limits.max_tokens, "context": context}
    found = traced(partial(to.camer.recall, query, exclude_sources=sources, **asked, **reading))

    wanted: list[tuple[Section, Memory, str | None]] = [("standing", memory, None) for memory in found.standing]
    if limits.profile:
        wanted += [("profile", memory, None) for memory in to.camer.profile(**reading).memories]
    wanted += [("recalled", hit.memory, hit.user_id) for hit in found.hits]
    shown = {line.key: line for earlier in view.blocks for line in earlier.lines}
    held = to.held([*(memory.id for _, memory, _ in wanted), *(line.id for line in shown.values())])

    chosen: list[tuple[Section, CurrentMemory]] = []
    for section, memory, owner in wanted:
        owners = [owner] if owner else [to.user_id, *to.scope.shared]
        chosen += [(section, held[name, memory.id]) for name in owners if (name, memory.id) in held][:1]
    news = list(_news(shown.values(), held))
    chosen += [("recalled", now) for line in news if (now := _holding_now(line, held))]
    in_prompt = set(sources)

    def is_in_prompt(entry: Entry) -> bool:
        return not in_prompt.isdisjoint(entry.source_ids) or view.quotes(entry)

    lines = [_line(section, one, query, limits, to) for section, one in chosen if not is_in_prompt(one.match.entry)]
    return Block(to.now.isoformat(), (*news, *lines)), found


def _news(shown: Iterable[Line], held: Mapping[tuple[str, str], CurrentMemory]) -> Iterator[Line]:
    """The lines that have been outdated or corrected since they were shown, or that hold again."""
    for line in shown:
        if (now := held.get((line.owner, line.id))) and line.version in now.versions:
            is_outdated = line.version != now.version or bool(now.match.entry.outdated_by)
            if is_outdated != line.is_outdated:
                yield line._replace(section="news", is_outdated=is_outdated)


def _holding_now(line: Line, held: Mapping[tuple[str, str], CurrentMemory]) -> CurrentMemory | None:
    now = held[line.owner, line.id]
    if now.match.entry.outdated_by:
        return held[now.match.successor.key] if now.match.successor else None
    return now


def _line(section: Section, held: CurrentMemory, query: str, limits: Limits, to: Audience) -> Line:
    match, entry, span = held.match, held.match.entry, None
    if section != "profile" and limits.budget is not None:
        part = block.shortened(match, query, limits.budget, to.camer.settings).entry.text
        if part != entry.text:
            part = part.removeprefix("… ").removesuffix(" …")
            start = entry.text.find(part)
            span = start, start + len(part)
    outdated_on = match.successor.entry.said_at if entry.outdated_by and match.successor else None
    marks = entry.said_at, entry.kind, bool(entry.outdated_by), outdated_on
    return Line(section, match.owner, entry.id, held.version, *marks, span)
