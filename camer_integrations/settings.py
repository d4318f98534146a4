"""The tunable numbers, and the two presets."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import Any, Literal, Protocol, Self, get_args, get_origin, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from camer_integrations.errors import InputError
from camer_integrations.policy import Policy
from camer_integrations.ranking_weights import FITTED

_LONGEST = timedelta(days=36525)


def estimate_tokens(text: str) -> int:
    """A token for every four bytes of UTF-8, which needs no tokenizer and allows for other scripts."""
    return math.ceil(len(text.encode(errors="replace")) / 4)


@runtime_checkable
class DecayModel(Protocol):
    def rates(
        self, weights: NDArray[np.float64], frequencies: NDArray[np.float64], gaps: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Each memory's decay rate for this round, from its weight, activations per round and idle rounds."""


def _between(default: float | None, low: float = 0, high: float = 1) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """docs/settings.md describes each field."""

    # Admission
    policy: Policy = field(default_factory=Policy)
    admission: Literal["camer", "paper"] = "camer"
    merge_similarity: float = _between(0.9)
    recency_rate: float = _between(0.01)
    admit_assistant: bool = False
    forget_requests: Literal["obey", "session", "ignore"] = "obey"
    keep_hidden: timedelta = timedelta(days=30)
    pin_health: bool = True
    archive: bool = False
    cross_encoder: Literal["auto", "on", "off"] = "auto"
    llm_share: float = _between(0.75)
    llm_timeout: float = _between(20.0, 0.001, 3600)

    # The gate and the weights
    gate_cosine_share: float = _between(0.6)
    gate_threshold: float = _between(0.25, -1)
    reinforce: Literal["recalled", "gated"] = "recalled"
    reinforcement: float = _between(0.2)
    decay: float = _between(0.99, 0.001)
    long_term_decay: float = _between(0.995, 0.001)
    long_term_rate: float = _between(0.1)
    learned_decay: DecayModel | None = None
    retention: timedelta | None = None
    capacity: int | None = _between(None, 1, math.inf)
    archive_capacity: int = _between(20_000, 1, math.inf)
    eviction_weight_share: float = _between(0.5)

    # Ranking
    ranking: Literal["hybrid", "paper"] = "hybrid"
    weight_share: float = _between(0.1)
    bm25_weight: float = _between(FITTED["bm25_weight"])
    need_weight: float = _between(FITTED["need_weight"])
    neighbour_share: float = _between(0.3)
    speaker_bonus: float = _between(0.3)
    time_bonus: float = _between(0.3)
    personal_floor: float = _between(FITTED["personal_floor"], -1)
    general_floor: float = _between(FITTED["general_floor"], -1)
    rerank_depth: int = _between(30, 1, 1000)
    standing_limit: int = _between(5, 0, 100)
    count_tokens: Callable[[str], int] = estimate_tokens

    # The process
    stack: Literal["light", "paper"] = "light"
    cache_bytes: int = _between(512 * 2**20, 0, math.inf)
    queue_size: int = _between(256, 1, math.inf)
    resume_queued: bool = True

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if wanted := _complaint(value, setting.type, setting.metadata.get("range")):
                raise InputError(f"Settings.{setting.name} must be {wanted}, not {value!r}.")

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


def _complaint(value: Any, annotation: Any, bounds: tuple[float, float] | None) -> str | None:
    """What the value should have been, or None if it is valid."""
    if get_origin(annotation) is Literal:
        return None if value in get_args(annotation) else " or ".join(map(repr, get_args(annotation)))
    if get_origin(annotation) is Callable:
        return None if callable(value) else "a callable"
    if timedelta in (annotation, *get_args(annotation)) and isinstance(value, timedelta):
        return None if timedelta(0) <= value <= _LONGEST else "a timedelta from zero to 100 years"
    if bounds is None:
        return None if isinstance(value, annotation) else f"a {(get_args(annotation) or [annotation])[0].__name__}"
    low, high = bounds
    is_number = isinstance(value, annotation | int) and not isinstance(value, bool)
    if is_number and (value is None or low <= value <= high):
        return None
    noun = "a number" if annotation is float else "a whole number"
    return f"{noun} of at least {low}" if high == math.inf else f"{noun} from {low} to {high}"
