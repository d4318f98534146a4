"""Put any embedder on the scale of the default one, for which the reader was fitted and every threshold chosen."""

import hashlib
import logging
import os
import threading
import uuid
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from camer_integrations.errors import ModelError
from camer_integrations.models import shipped
from camer_integrations.models.embedders import Embedder, Identity, Vectors
from camer_integrations.models.shipped import Arrays

_log = logging.getLogger(__name__)

_VERSION = 1  # raise it when `measure` changes, so that caches are made again
# Language axes are directions that show only a text's language. A text counts as foreign when more than
# `_FOREIGN_SHARE` of its vector's squared length lies along them.
_FOREIGN_SHARE, _MAX_LANGUAGE_AXES = 0.25, 24
# How much of a query's language component is removed. What is left favours memories in the query's language.
_LANGUAGE_REMOVED = 0.65
_RIDGE = 0.1  # the strength of the regression's penalty
_measuring = threading.Lock()


class Calibration:
    """Converts one embedder's vectors and cosines to the default embedder's scale."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self.is_default = "map.weight" not in arrays

    def as_default(self, vectors: Vectors) -> Vectors:
        """The nearest guess at the vectors that the default model would give."""
        if self.is_default:
            return vectors
        mapped = shipped.layer(self._arrays, "map", vectors)
        unit: Vectors = mapped / np.linalg.norm(mapped, axis=-1, keepdims=True)
        return unit

    def from_default(self, direction: Vectors) -> tuple[Vectors, float]:
        """A direction and a constant that score this model's vectors as `direction` scores the default's."""
        if self.is_default:
            return direction, 0.0
        return np.einsum("i,ij->j", direction, self._arrays["map.weight"]), float(direction @ self._arrays["map.bias"])

    def as_text(self, query: Vectors) -> Vectors:
        """Estimate the vector that a query would have as a stored text. Some models embed the two differently."""
        if self.is_default:
            return query
        moved = query + self._arrays["query_shift"]
        unit: Vectors = moved / np.linalg.norm(moved)
        return unit

    def calibrated(self, cosines: Vectors, *, of_query: bool = False) -> Vectors:
        """The cosines between texts, or between a query and texts, as the default model would give them."""
        if self.is_default:
            return cosines
        low, high = self._arrays["query_anchors" if of_query else "anchors"]
        reference = [-0.3, *shipped.arrays("calibration")["anchors"], 1]
        return np.asarray(np.interp(cosines, [2 * low - high, low, high, 1], reference), np.float32)

    def without_language(self, vector: Vectors) -> tuple[Vectors, float]:
        """Remove most of what only shows a text's language: to an English embedder, any two Russian texts look alike.

        Returns the vector, and the share of it that was language. A vector that is not foreign is returned as it is,
        with a share of 0.
        """
        axes = self._arrays["language_axes"]
        parts = np.vecdot(axes, vector)
        share = float(parts @ parts)
        return (
            (vector - _LANGUAGE_REMOVED * np.einsum("i,ij->j", parts, axes), share)
            if share > _FOREIGN_SHARE
            else (vector, 0.0)
        )


def load_calibration(embedder: Embedder) -> Calibration:
    """The default embedder's calibration is shipped. Any other is measured once and cached, with no user's text."""
    default = shipped.arrays("calibration")
    if _was_measured_with(embedder, default):
        return Calibration(default)
    key = hashlib.sha256(f"{_VERSION} {embedder.identity} {_sample_texts()}".encode()).hexdigest()[:24]
    path = Path(os.environ.get("CAMER_CACHE") or platformdirs.user_cache_dir("camer")) / f"calibration-{key}.npz"
    with _measuring:
        arrays = _read_cache(path)
        if not (arrays and _was_measured_with(embedder, arrays)):
            _log.info("Calibrating %s, once.", embedder.name)
            arrays = measure(embedder)
            arrays |= _fit_map(arrays.pop("vectors"), default["vectors"])
            _write_cache(path, arrays)
    return Calibration(arrays)


def measure(embedder: Embedder) -> Arrays:
    """Embed the shipped sample sentences, and derive the embedder's statistics from their vectors."""
    texts = _sample_texts()
    vectors = embedder.embed(texts)
    row_of = {text: row for row, text in enumerate(texts)}

    def vectors_of(group: list[str]) -> Vectors:
        return vectors[[row_of[text] for text in group]]

    requests, statements = vectors_of(shipped.samples("request")), vectors_of(shipped.samples("statement"))
    queries = np.array([embedder.embed_query(text) for text in shipped.samples("request")])
    return {
        "probe": embedder.identity.probe,
        "vectors": vectors,
        "anchors": _anchors(requests @ statements.T, embedder),
        "query_anchors": _anchors(queries @ statements.T, embedder),
        "query_shift": (requests - queries).mean(axis=0),
        "language_axes": _language_axes(vectors_of(shipped.samples("foreign")), statements),
    }


def _anchors(cosines: Vectors, embedder: Embedder) -> NDArray[np.float64]:
    """Two reference points: the typical cosine of unrelated texts, and that of a request and its nearest statement."""
    anchors = np.array([np.median(cosines), np.median(cosines.max(axis=1))], np.float64)
    if not anchors[0] < anchors[1]:
        raise ModelError(f"The embedder {embedder.name} does not tell texts apart; use another.")
    return anchors


def _sample_texts() -> list[str]:
    return list(dict.fromkeys(shipped.samples()))


def _was_measured_with(embedder: Embedder, arrays: Arrays) -> bool:
    """Whether these arrays were measured with this embedder."""
    return embedder.identity.matches(Identity("", arrays["probe"]))


def _fit_map(source: Vectors, default: Vectors) -> Arrays:
    """Fit a ridge regression from another model's vectors to the default model's."""
    centred = source - source.mean(axis=0)
    scatter = centred.T @ centred
    penalty = _RIDGE * np.trace(scatter) / default.shape[1] * np.eye(len(scatter))
    weight = np.linalg.solve(scatter + penalty, centred.T @ default).T.astype(np.float32, order="C")
    return {"map.weight": weight, "map.bias": default.mean(axis=0) - weight @ source.mean(axis=0)}


def _language_axes(foreign: Vectors, english: Vectors) -> Vectors:
    """The directions that show only a text's language. An embedder that understands those languages has none."""
    axes: Vectors = np.linalg.svd(foreign, full_matrices=False)[2][:_MAX_LANGUAGE_AXES]
    foreign_energy, english_energy = (((rows @ axes.T) ** 2).mean(axis=0) for rows in (foreign, english))
    foreign_axes: Vectors = axes[foreign_energy > 4 * english_energy]
    return foreign_axes


def _read_cache(path: Path) -> dict[str, NDArray[Any]] | None:
    try:
        with path.open("rb") as file:
            return dict(np.load(file))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        _log.warning("Cannot read the calibration in %s (%s); making it again.", path, error)
        return None


def _write_cache(path: Path, arrays: dict[str, Any]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"{uuid.uuid4().hex}.npz")
        np.savez(unfinished, **arrays)
        unfinished.replace(path)
    except OSError as error:
        _log.warning(
            "Cannot cache the calibration (%s), so each start makes it. Set CAMER_CACHE to a writable folder.", error
        )
