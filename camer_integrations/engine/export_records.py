"""The records of an export, as types that msgspec checks. docs/format.md describes their fields."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from camer_integrations.common.validation import MAX_ITEMS, MAX_NAME, MAX_TEXT, Share
from camer_integrations.models.labels import TOPICS, TRAITS

_STORABLE = r"^[^\x00\ud800-\udfff]*$"  # PostgreSQL refuses NUL, and UTF-8 has no lone surrogates
_MAX_COUNT = 2**53

Count = Annotated[int, Meta(ge=0, le=_MAX_COUNT)]
Round = Annotated[int, Meta(gt=-_MAX_COUNT)]
"""Negative for a memory that was loaded into a user who has had fewer rounds."""
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME, pattern=_STORABLE)]
Names = Annotated[list[Name], Meta(max_length=MAX_ITEMS)]
Text = Annotated[str, Meta(min_length=1, max_length=MAX_TEXT, pattern=_STORABLE)]
Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
Weight = Annotated[float, Meta(ge=0, le=1 + 1e-6)]  # allows for rounding


class EmbedderRecord(Struct):
    name: str
    probe: str


class UserRecord(Struct):
    format: Count
    user_id: Name
    memories: Count
    round: Count
    salts: list[Digest]
    embedder: EmbedderRecord | None


class WithheldFields(Struct, forbid_unknown_fields=True):
    context: Text | UnsetType | None = UNSET
    needs_context: bool | UnsetType = UNSET
    rewrite: Text | UnsetType | None = UNSET
    hidden_at: datetime | UnsetType | None = UNSET
    hidden_until: datetime | UnsetType | None = UNSET


class Withheld(Struct):
    by: Names
    fields: WithheldFields


class EntryRecord(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """The fields of an `Entry`. None stands for one that is left out."""

    id: Name
    text: Text
    said_at: datetime
    turn: Count
    part: Count | None = None
    kind: Name | None = None
    context: Text | None = None
    needs_context: bool | None = None
    speaker: Name | None = None
    session_id: Name | None = None
    source_ids: Names | None = None
    pinned: bool | None = None
    metadata: dict[str, Any] | None = None
    score: Weight | None = None
    factors: tuple[Weight, Weight, Weight, Weight, Weight] | None = None
    keywords: list[str] | None = None
    period: tuple[date, date] | None = None
    time_note: Text | None = None
    history: "list[EntryRecord] | None" = None
    updates: Names | None = None
    rewrite: Text | None = None
    role: Name | None = None
    archived: bool | None = None
    expires_at: datetime | None = None
    topics: list[Literal[TOPICS]] | None = None  # type: ignore[valid-type]
    traits: list[Literal[TRAITS]] | None = None  # type: ignore[valid-type]
    core: Share | None = None
    outdated_by: Name | None = None
    maybe_outdated_by: Name | None = None
    hidden_at: datetime | None = None
    hidden_until: datetime | None = None
    withheld: Withheld | None = None
    rest_of: Name | None = None
    attribute: Name | None = None
    """Only in formats 1 and 2. It is accepted, and dropped on loading."""


class StrengthRecord(Struct):
    weight: Weight
    gamma: Weight
    round: Round
    activations: Count
    last_active: Round


class MemoryRecord(EntryRecord, tag="memory", tag_field="type", kw_only=True):
    strength: StrengthRecord
    vector: str


class SeenRecord(Struct, tag="seen", tag_field="type"):
    digests: list[Digest]


class WaitingRecord(Struct, tag="waiting", tag_field="type"):
    key: Name
    call: Annotated[str, Meta(pattern=_STORABLE)]
