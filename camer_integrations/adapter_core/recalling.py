"""Make a turn's block from the profile, one recall, and any changes to the memories that earlier blocks show."""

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

_RESENT_DEPTH = 100  # how many search hits to check for memories that a resent history already quotes


class Limits(NamedTuple):
    """How much one turn may recall, and whether the user's profile is sent too."""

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
    """User messages that may have been admitted under other ids, and so can be matched to memories only by text."""

    def quotes(self, memory: Memory | Entry) -> bool:
        """Whether one of the `unidentified` messages contains the memory's text.

        A short answer that needs its question, such as "Yes", never counts: the same words may answer another one.
        """
        said = (message["content"] for message in self.unidentified if message["name"] == memory.speaker)
        return not memory.context and any(memory.text in text for text in said)


def recall_turn(
    audience: Audience,
    query: str,
    context: Sequence[Mapping[str, Any]],
    already_shown: AlreadyShown,
    limits: Limits,
    tracer: Tracer,
) -> tuple[Block, Recalled]:
    """Recall for one turn. Return its block, without memories of messages in the prompt, and the recall's result."""
    read_args: dict[str, Any] = {"user_id": audience.user_id, "at": audience.now, **audience.scope.read_options}
    sources = list(already_shown.message_ids)
    if already_shown.unidentified and context and limits.k is not None:
        # Exclude the memories that the prompt quotes before recalling, or they would use up the k results.
        nearest = audience.camer.search(query, k=_RESENT_DEPTH, context=context, **read_args).hits
        sources += [source for hit in nearest if already_shown.quotes(hit.memory) for source in hit.memory.source_ids]
    recall_args: dict[str, Any] = {"k": limits.k, "max_tokens": limits.max_tokens, "context": context}
    found = tracer(partial(audience.camer.recall, query, exclude_sources=sources, **recall_args, **read_args))

    wanted: list[tuple[Section, Memory, str | None]] = [("standing", memory, None) for memory in found.standing]
    if limits.profile:
        wanted += [("profile", memory, None) for memory in audience.camer.profile(**read_args).memories]
    wanted += [("recalled", hit.memory, hit.user_id) for hit in found.hits]
    shown = {line.key: line for earlier in already_shown.blocks for line in earlier.lines}
    current = audience.current_memories(
        [*(memory.id for _, memory, _ in wanted), *(line.id for line in shown.values())]
    )

    chosen: list[tuple[Section, CurrentMemory]] = []
    for section, memory, owner in wanted:
        owners = [owner] if owner else [audience.user_id, *audience.scope.shared]
        chosen += [(section, current[name, memory.id]) for name in owners if (name, memory.id) in current][:1]
    news = list(_changed_lines(shown.values(), current))
    chosen += [("recalled", latest) for line in news if (latest := _current_replacement(line, current))]
    in_prompt = set(sources)

    def is_in_prompt(entry: Entry) -> bool:
        return not in_prompt.isdisjoint(entry.source_ids) or already_shown.quotes(entry)

    lines = [
        _line_for(section, memory, query, limits, audience)
        for section, memory in chosen
        if not is_in_prompt(memory.match.entry)
    ]
    return Block(audience.now.isoformat(), (*news, *lines)), found


def _changed_lines(shown: Iterable[Line], current: Mapping[tuple[str, str], CurrentMemory]) -> Iterator[Line]:
    """Yield a line for each shown memory that has since been outdated or corrected, or has become true again."""
    for line in shown:
        if (latest := current.get((line.owner, line.id))) and line.version in latest.versions:
            is_outdated = line.version != latest.version or bool(latest.match.entry.outdated_by)
            if is_outdated != line.is_outdated:
                yield line._replace(section="news", is_outdated=is_outdated)


def _current_replacement(line: Line, current: Mapping[tuple[str, str], CurrentMemory]) -> CurrentMemory | None:
    """The memory to show with a notice of change: the successor of an outdated one, or else its latest version."""
    latest = current[line.owner, line.id]
    if latest.match.entry.outdated_by:
        return current[latest.match.successor.key] if latest.match.successor else None
    return latest


def _line_for(section: Section, memory: CurrentMemory, query: str, limits: Limits, audience: Audience) -> Line:
    """Record a memory as a line of the block, with the span of its excerpt if it is too long to show whole."""
    match, entry, span = memory.match, memory.match.entry, None
    if section != "profile" and limits.budget is not None:
        excerpt = block.shorten_to_excerpt(match, query, limits.budget, audience.camer.settings).entry.text
        if excerpt != entry.text:
            excerpt = excerpt.removeprefix("… ").removesuffix(" …")
            start = entry.text.find(excerpt)
            span = start, start + len(excerpt)
    outdated_on = match.successor.entry.said_at if entry.outdated_by and match.successor else None
    snapshot = entry.said_at, entry.kind, bool(entry.outdated_by), outdated_on
    return Line(section, match.owner, entry.id, memory.version, *snapshot, span)
