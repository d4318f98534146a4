"""The records that `Camer`'s methods return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal

Action = Literal["admitted", "merged", "superseded", "rejected", "forgot"]
Code = Literal[
    "new",
    "change",
    "repeat",
    "correction",
    "conflict",
    "forgotten",
    "hidden",
    "low_score",
    "role",
    "empty",
    "seen",
    "erased",
    "secret",
    "code",
    "echo",
    "pasted",
    "imagined",
    "joke",
    "automated",
    "guest",
    "private",
    "forget_unclear",
    "forget_all",
    "forget_ignored",
    "forget_limit",
]
MissCode = Literal["unrelated", "outranked", "no_room"]
Scorer = Literal["llm", "local", "fallback"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Factors:
    """A-MAC's five factors, each from 0 to 1."""

    utility: float
    confidence: float
    novelty: float
    recency: float
    type_prior: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Memory:
    """One thing that a user said. A snapshot: changing it changes nothing in the store."""

    id: str
    text: str
    context: str | None
    """The question that the text answers, or the earlier words that it continues or corrects."""
    speaker: str | None
    kind: str
    source_ids: tuple[str, ...]
    session_id: str | None
    said_at: datetime
    time_note: str | None
    """A relative date in the text, resolved: "yesterday = 28 February 2025"."""
    weight: float
    activations: int
    long_term: bool
    pinned: bool
    metadata: dict[str, Any] = field(hash=False)
    score: float | None
    """The admission score; None, like `factors`, for a text stored with `add`."""
    factors: Factors | None
    rewrite: str | None
    """An LLM's wording of the text, where the text is unclear alone."""
    role: str
    """Who said it: "user", "assistant" or "tool"."""
    archived: bool
    """True if it is kept only in the archive. It is then never treated as a fact about the user or an instruction."""
    expires_at: datetime | None
    topics: tuple[str, ...]
    """What it is about, the likeliest first: "home", "job", "pets". docs/api.md lists them."""
    outdated_by: str | None
    """The id of the memory that changed or withdrew it."""
    hidden_at: datetime | None
    """When it was hidden. It is deleted `Settings.keep_hidden` later, unless it is restored."""
    due: date | None
    """The last day of a plan or event that was still in the future when it was said. After that day it is past."""
    earlier_versions: int
    """The number of earlier versions that `history` returns for it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """What admission did with one statement, or with a message that it did not read, and why."""

    action: Action
    text: str
    score: float
    factors: Factors
    reason: str
    code: Code
    """The reason as a stable identifier, for programs to test. docs/api.md lists them."""
    kind: str
    scorer: Scorer = "local"
    """What rated the utility. "fallback" means that the LLM failed, and the local scorer was used instead."""
    memory_id: str | None = None
    """The memory that was stored, merged into, superseded, forgotten or hidden."""
    related_ids: tuple[str, ...] = ()
    """The memories that it repeats or changes, or that an unclear request may have meant."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """What the LLM call for utility cost."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated: bool = False
    """True when the provider gave no counts, so these are Camer's estimates."""

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True, slots=True, kw_only=True)
class Remembered:
    """The result of `remember` and `assess`."""

    decisions: list[Decision]
    evicted: list[Memory]
    usage: Usage


class Added(list[Memory]):
    """The result of `add`: the new memories, as a list."""

    def __init__(self, memories: list[Memory], evicted: list[Memory]) -> None:
        super().__init__(memories)
        self.evicted = evicted


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """A memory that a query found. `memory.weight` is the weight that it was ranked with."""

    memory: Memory
    score: float
    cosine: float
    jaccard: float
    gate: float
    """The mix of `cosine` and `jaccard` that the gate compares with its threshold."""
    activated: bool
    signals: Mapping[str, float] = field(hash=False)
    """The named parts of `score`, which add up to it. docs/api.md lists them."""
    user_id: str
    """Whose memory it is: the id of the user, or of a shared scope."""


@dataclass(frozen=True, slots=True, kw_only=True)
class NearMiss:
    """The best memory that a search left out."""

    hit: Hit
    code: MissCode
    """Why: it has too little to do with the query, better hits took its place, or `max_tokens` left no room."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Recalled:
    """The result of `recall` and `search`."""

    hits: list[Hit]
    standing: list[Memory]
    """The user's standing instructions."""
    text: str
    """The block for the prompt; empty when there is nothing to say."""
    tokens: int
    near_miss: NearMiss | None = None
    """Set only by `search(near_miss=True)`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    """The result of `profile`."""

    memories: list[Memory]
    """The most important facts about the user come first."""
    text: str
    """The block for the prompt; empty when there is nothing to say. It changes only when its memories do."""
    tokens: int
