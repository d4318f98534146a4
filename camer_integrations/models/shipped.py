"""The files in data/. scripts/fit-reader writes them. Every sentence in them is model-written."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

FOLDER = Path(__file__).with_name("data")


@cache
def arrays(name: str) -> Arrays:
    """Stored in half precision, which is slow to compute with. The large table stays so: few of its rows are read."""
    with np.load(FOLDER / f"{name}.npz") as stored:
        return {
            key: value.astype(np.float32) if value.dtype == np.float16 and key != "buckets.weight" else value
            for key, value in stored.items()
        }


def layer(weights: Arrays, name: str, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
    # Not a matrix product: BLAS would start threads that then compete with the embedder's.
    outputs: NDArray[np.float32] = np.vecdot(inputs[..., None, :], weights[f"{name}.weight"]) + weights[f"{name}.bias"]
    return outputs


def samples(*groups: str) -> list[str]:
    """Sentences from the examples, of the groups named or of all: statement, health, request, foreign and other."""
    return [text for group, text in _samples() if not groups or group in groups]


@cache
def _samples() -> list[list[str]]:
    return [line.split("\t") for line in (FOLDER / "samples.tsv").read_text(encoding="utf-8").splitlines()]
