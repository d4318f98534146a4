"""A-MAC's admission policy: a weight for each factor, and a threshold."""

import json
import math
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from camer_integrations.common.validation import Share, checked
from camer_integrations.errors import InputError
from camer_integrations.records import Factors


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    """A candidate is admitted when the weighted sum of its factors reaches `threshold`."""

    utility: float = 0.60
    confidence: float = 0.05
    novelty: float = 0.05
    recency: float = 0.05
    type_prior: float = 0.25
    threshold: float = 0.50

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            checked(value, Share, f"Policy.{name}")
        total = self.utility + self.confidence + self.novelty + self.recency + self.type_prior
        if not math.isclose(total, 1, abs_tol=1e-6):
            raise InputError(f"A policy's five weights must add up to 1, not {total:g}.")

    def score(self, factors: Factors) -> float:
        return (
            self.utility * factors.utility
            + self.confidence * factors.confidence
            + self.novelty * factors.novelty
            + self.recency * factors.recency
            + self.type_prior * factors.type_prior
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        try:
            Path(path).write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write the policy to {path}: {error.strerror}.") from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            values = json.loads(Path(path).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read a policy from {path}: {error}.") from error
        names = asdict(cls()).keys()
        if not isinstance(values, dict) or values.keys() != names:
            raise InputError(f"{path} is not a policy: it must be a JSON object with the keys {', '.join(names)}.")
        try:
            return cls(**values)
        except InputError as error:
            raise InputError(f"{path} is not a valid policy: {error}") from error
