"""Cross-encoders, which read a query and a memory together."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from camer_integrations.errors import InputError, ModelError, needs_extra

Reranker = Callable[[str, list[str]], NDArray[np.float64]]


def load_reranker(choice: Any) -> Reranker | None:
    if choice is None:
        return None
    if isinstance(choice, str):
        with needs_extra("sentence-transformers"):
            from sentence_transformers import CrossEncoder
        try:
            return partial(_score, partial(CrossEncoder(choice).predict, show_progress_bar=False))
        except Exception as error:
            raise ModelError(
                f"Cannot load the reranker {choice}: {error}. Check its name and the connection."
            ) from error
    if not hasattr(choice, "predict"):
        raise InputError(
            f"reranker must be a cross-encoder's name or an object with predict(pairs), not {type(choice).__name__}."
        )
    return partial(_score, choice.predict)


def _score(predict: Callable[[list[tuple[str, str]]], Any], query: str, texts: list[str]) -> NDArray[np.float64]:
    try:
        scores = np.asarray(predict([(query, text) for text in texts]), np.float64)
    except Exception as error:
        raise ModelError(f"The reranker failed with {type(error).__name__}; see the cause.") from error
    if scores.shape != (len(texts),) or not np.isfinite(scores).all():
        raise ModelError("The reranker must return one finite number for each pair.")
    return scores
