"""Load the weights and sample sentences in data/, which scripts/fit-reader writes. The sentences are model-written."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

FOLDER = Path(__file__).with_name("data")
_TABLES = ("buckets.weight", "differences.weight")  # large, and only a few rows are read at a time


@cache
def arrays(name: str) -> Arrays:
    """Load a file of weights, and convert them from half precision, which is slow to compute with.

    The large tables stay in half precision, to save memory.
    """
    with np.load(FOLDER / f"{name}.npz") as stored:
        return {
            key: value.astype(np.float32) if value.dtype == np.float16 and not key.endswith(_TABLES) else value
            for key, value in stored.items()
        }


def layer(weights: Arrays, name: str, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
    """Apply the linear layer of this name."""
    # Not a matrix product: BLAS would start threads that then compete with the embedder's.
    outputs: NDArray[np.float32] = np.vecdot(inputs[..., None, :], weights[f"{name}.weight"]) + weights[f"{name}.bias"]
    return outputs


def samples(*groups: str) -> list[str]:
    """The sample sentences of these groups, or of all. The groups are statement, health, request, foreign and other."""
    return [text for group, text in _samples() if not groups or group in groups]


@cache
def _samples() -> list[list[str]]:
    return [line.split("\t") for line in (FOLDER / "samples.tsv").read_text(encoding="utf-8").splitlines()]
