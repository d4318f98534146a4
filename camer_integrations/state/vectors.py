"""A user's vectors, kept twice: exactly, as float32, and rounded to int8, so that a scan reads a quarter as much."""

from collections.abc import Sequence

import numpy as np
import simsimd
from numpy.typing import NDArray

from camer_integrations.models.embedders import Vectors


class VectorTable:
    def __init__(self) -> None:
        self._exact: list[bytes] = []
        self._int8: NDArray[np.int8] = np.zeros((0, 0), np.int8)
        self._scales: Vectors = np.zeros(0, np.float32)

    @property
    def nbytes(self) -> int:
        return self._int8.nbytes + len(self._exact) * 4 * int(self._int8.shape[1])

    def packed(self, slot: int) -> bytes:
        return self._exact[slot]

    def of(self, slots: Sequence[int] | NDArray[np.intp]) -> Vectors:
        joined = b"".join(map(self._exact.__getitem__, np.asarray(slots).tolist()))
        return np.frombuffer(joined, "<f4").reshape(len(slots), self._int8.shape[1])

    def one(self, slot: int) -> Vectors:
        return np.frombuffer(self._exact[slot], "<f4")

    def dots(self, slots: NDArray[np.intp], vector: Vectors) -> Vectors:
        """The exact dot products of these slots' vectors with `vector`."""
        # Not a matrix product: BLAS would start threads that then compete with the embedder's.
        exact: Vectors = np.vecdot(self.of(slots), vector) if len(slots) else np.zeros(0, np.float32)
        return exact

    def estimates(self, vector: Vectors) -> Vectors:
        """The dot product with every slot, from the int8 vectors.

        The error is at most about 0.002 times `vector`'s norm.
        """
        size = len(self._exact)
        if not size:
            return np.zeros(0, np.float32)
        coarse, scale = _quantise(vector[None])
        # Never with out=: simsimd 6.5 then drops a reference to None, which in time crashes Python 3.11.
        dots = np.asarray(simsimd.cdist(self._int8[:size], coarse, metric="dot", out_dtype="float32"))
        estimates: Vectors = dots[:, 0] * self._scales[:size] * scale
        return estimates

    def reserve(self, capacity: int, dimensions: int) -> None:
        """Make room for `capacity` vectors in all. `put` does not grow the arrays."""
        size, coarse, scales = len(self._exact), self._int8, self._scales
        self._int8, self._scales = np.zeros((capacity, dimensions), np.int8), np.zeros(capacity, np.float32)
        if size:
            self._int8[:size], self._scales[:size] = coarse[:size], scales[:size]

    def put(self, start: int, packed: list[bytes]) -> None:
        end = start + len(packed)
        self._exact[start:end] = packed
        vectors = np.frombuffer(b"".join(packed), "<f4").reshape(len(packed), -1)
        self._int8[start:end], self._scales[start:end] = _quantise(vectors)


def _quantise(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    """Round each vector to int8. Returns the rounded vectors, and for each the factor that scales it back."""
    scales = np.maximum(np.maximum(vectors.max(axis=1), -vectors.min(axis=1)), 1e-12) / np.float32(127)
    scaled = vectors / scales[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), scales


def highest(values: Vectors, count: int) -> NDArray[np.intp]:
    """The positions of the `count` highest values, not sorted by value. In a tie at the cut, later positions win."""
    if len(values) <= count:
        return np.arange(len(values))
    cut = np.partition(values, -count)[-count]
    return np.append(np.flatnonzero(values > cut), np.flatnonzero(values == cut)[-count:])
