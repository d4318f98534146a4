"""The tunable numbers, and the two presets."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import Annotated, Any, Literal, Protocol, Self, get_args, get_origin, runtime_checkable

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from camer_integrations.common.ranking_weights import FITTED
from camer_integrations.common.validation import Share, checked, one_of
from camer_integrations.errors import InputError
from camer_integrations.policy import Policy

_MAX_DURATION = timedelta(days=36525)
_Cosine = Annotated[float, Meta(ge=-1, le=1)]
_Decay = Annotated[float, Meta(ge=0.001, le=1)]
_Size = Annotated[int, Meta(ge=1)]


def estimate_tokens(text: str) -> int:
    """Estimate one token for every four bytes of UTF-8. Counting bytes allows for the higher cost of other scripts."""
    return math.ceil(len(text.encode(errors="replace")) / 4)


@runtime_checkable
class DecayModel(Protocol):
    def rates(
        self, weights: NDArray[np.float64], frequencies: NDArray[np.float64], gaps: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Each memory's decay rate for this round, from its weight, activations per round and idle rounds.

        A round is one call of `recall`.
        """


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """docs/settings.md describes each field."""

    # Admission
    policy: Policy = field(default_factory=Policy)
    admission: Literal["camer", "paper"] = "camer"
    merge_similarity: Share = 0.9
    recency_rate: Share = 0.01
    admit_assistant: bool = False
    forget_requests: Literal["obey", "session", "ignore"] = "obey"
    keep_hidden: timedelta = timedelta(days=30)
    pin_health: bool = True
    archive: bool = False
    cross_encoder: Literal["auto", "on", "off"] = "auto"
    llm_share: Share = 0.75
    llm_timeout: Annotated[float, Meta(ge=0.001, le=3600)] = 20.0

    # The gate and the weights
    gate_cosine_share: Share = 0.6
    gate_threshold: _Cosine = 0.25
    reinforce: Literal["recalled", "gated"] = "recalled"
    reinforcement: Share = 0.2
    decay: _Decay = 0.99
    long_term_decay: _Decay = 0.995
    long_term_rate: Share = 0.1
    learned_decay: DecayModel | None = None
    retention: timedelta | None = None
    capacity: _Size | None = None
    archive_capacity: _Size = 20_000
    eviction_weight_share: Share = 0.5

    # Ranking
    ranking: Literal["hybrid", "paper"] = "hybrid"
    weight_share: Share = 0.1
    bm25_weight: Share = FITTED["bm25_weight"]
    need_weight: Share = FITTED["need_weight"]
    neighbour_share: Share = 0.3
    speaker_bonus: Share = 0.3
    time_bonus: Share = 0.3
    personal_floor: _Cosine = FITTED["personal_floor"]
    general_floor: _Cosine = FITTED["general_floor"]
    rerank_depth: Annotated[int, Meta(ge=1, le=1000)] = 30
    standing_limit: Annotated[int, Meta(ge=0, le=100)] = 5
    count_tokens: Callable[[str], int] = estimate_tokens

    # The process
    stack: Literal["light", "paper"] = "light"
    cache_bytes: Annotated[int, Meta(ge=0)] = 512 * 2**20
    queue_size: _Size = 256
    resume_queued: bool = True

    def __post_init__(self) -> None:
        for setting in fields(self):
            _check_setting(getattr(self, setting.name), setting.type, f"Settings.{setting.name}")

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """CAMeR and A-MAC as published, with any fields that you change."""
        published: dict[str, Any] = {
            "policy": Policy(utility=0.1, confidence=0.1, novelty=0.1, recency=0.1, type_prior=0.6, threshold=0.55),
            "admission": "paper",
            "merge_similarity": 0.85,
            "forget_requests": "ignore",
            "pin_health": False,
            "cross_encoder": "off",
            "llm_share": 1.0,
            "reinforce": "gated",
            "ranking": "paper",
            "standing_limit": 0,
            "stack": "paper",
        }
        return cls(**published | changes)


def _check_setting(value: Any, annotation: Any, what: str) -> None:
    if get_origin(annotation) is Literal:
        one_of(value, get_args(annotation), what)
    elif annotation in (Policy, timedelta, timedelta | None):  # msgspec would also take a dict or a string for these
        if not isinstance(value, annotation):
            raise InputError(f"{what} must be a {'Policy' if annotation is Policy else 'timedelta'}, not {value!r}.")
        if isinstance(value, timedelta) and not timedelta(0) <= value <= _MAX_DURATION:
            raise InputError(f"{what} must be a timedelta from zero to 100 years, not {value!r}.")
    else:
        checked(value, annotation, what)
