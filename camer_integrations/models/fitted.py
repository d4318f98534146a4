"""Where an embedder's classifier comes from: the package, the cache on disk, or a fresh fit."""

import hashlib
import logging
import os
import threading
import uuid
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from camer_integrations.errors import ModelError
from camer_integrations.models import examples, fitting
from camer_integrations.models.classifier import Classifier
from camer_integrations.models.embedders import Embedder, Identity

_log = logging.getLogger(__name__)

SHIPPED = Path(__file__).with_name("fitted.npz")  # for the default model; scripts/fit-classifier writes it
_fitting_lock = threading.Lock()


def load_classifier(embedder: Embedder) -> Classifier:
    """Fitting embeds every example, so the result is cached. It holds no user's text."""
    if arrays := read(SHIPPED, embedder):
        return Classifier(arrays)
    key = hashlib.sha256(f"{_recipe()} {embedder.identity}".encode()).hexdigest()[:24]
    path = Path(os.environ.get("CAMER_CACHE") or platformdirs.user_cache_dir("camer")) / f"classifier-{key}.npz"
    with _fitting_lock:
        if not (arrays := read(path, embedder)):
            _log.info("Fitting the classifier for %s, once.", embedder.name)
            arrays = fitting.fit(embedder)
            if not arrays["anchors"][0] < arrays["anchors"][1]:
                raise ModelError(f"The embedder {embedder.name} does not tell texts apart; use another.")
            try:
                write(path, arrays)
            except OSError as error:
                _log.warning(
                    "Cannot cache the classifier (%s), so each start fits it. Set CAMER_CACHE to a writable folder.",
                    error,
                )
    return Classifier(arrays)


def read(path: Path, embedder: Embedder) -> fitting.Arrays | None:
    """None unless the file was fitted for this embedder, from today's examples."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        _log.warning("Cannot read the classifier in %s (%s); fitting it again.", path, error)
        return None
    is_current = arrays.pop("recipe", None) == _recipe()
    return arrays if is_current and embedder.identity.matches(Identity("", arrays["probe"])) else None


def write(path: Path, arrays: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.npz")
    np.savez_compressed(draft, recipe=_recipe(), **arrays)
    draft.replace(path)


@cache
def _recipe() -> str:
    return f"{fitting.VERSION} {examples.digest()}"
