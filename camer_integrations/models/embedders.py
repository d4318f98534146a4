"""One interface over every kind of embedder that a user may bring."""

import base64
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from camer_integrations.errors import CamerError, InputError, ModelError, needs_extra
from camer_integrations.models.openai import OpenAIEmbeddings

Vectors = NDArray[np.float32]

DEFAULT_MODEL = "all-MiniLM-L6-v2"
PAPER_MODEL = f"sentence-transformers/{DEFAULT_MODEL}"
_MAX_CHARACTERS = 2000  # more than small models read, and within what hosted ones accept
# The sentence whose vector identifies a model. Stores keep that vector, so the sentence must never change.
_PROBE = "On Tuesday my sister and I took the early train to the coast."
# The least cosine between two probe vectors of the same model. Its int8 and float32 forms agree to about 0.99.
_SAME_MODEL = 0.95


def pack(vector: Vectors) -> str:
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


def unpack(packed: str) -> Vectors:
    return np.frombuffer(base64.b64decode(packed, validate=True), "<f4")


@dataclass(frozen=True, eq=False)
class Identity:
    """Identifies a model by its vector for one fixed sentence, so that its name and its runtime do not matter."""

    name: str
    probe: Vectors

    def matches(self, other: "Identity") -> bool:
        return len(self.probe) == len(other.probe) and float(self.probe @ other.probe) >= _SAME_MODEL

    def to_json(self) -> str:
        return json.dumps({"name": self.name, "probe": pack(self.probe)})

    @classmethod
    def from_json(cls, encoded: str) -> Self:
        fields = json.loads(encoded)
        return cls(fields["name"], unpack(fields["probe"]))

    def __str__(self) -> str:
        return f"{self.name} ({len(self.probe)} dimensions)"


class Embedder:
    """Wraps any embedding model. It returns unit vectors, and raises `ModelError` for any failure."""

    def __init__(
        self,
        name: str,
        texts: Callable[[list[str]], Any],
        query: Callable[[str], Any] | None = None,
        tokens: Callable[[list[str]], list[tuple[Vectors, Vectors]]] | None = None,
    ) -> None:
        self.name, self.gives_tokens = name, tokens is not None
        self._texts, self._tokens = texts, tokens
        self._query = query or (lambda text: texts([text])[0])

    @cached_property
    def identity(self) -> Identity:
        return Identity(self.name, self.embed([_PROBE])[0])

    def embed(self, texts: list[str]) -> Vectors:
        if not texts:
            return np.empty((0, 0), np.float32)
        return self._unit_vectors(lambda: self._texts([text[:_MAX_CHARACTERS] for text in texts]), len(texts))

    def embed_tokens(self, texts: list[str]) -> tuple[Vectors, list[Vectors]]:
        """What `embed` gives, and the vectors of each text's tokens from the same pass."""
        encoded: list[tuple[Vectors, Vectors]] = []

        def vectors() -> list[Vectors]:
            assert self._tokens
            encoded.extend(self._tokens([text[:_MAX_CHARACTERS] for text in texts]))
            return [vector for vector, _ in encoded]

        return self._unit_vectors(vectors, len(texts)), [tokens for _, tokens in encoded]

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self._unit_vectors(lambda: [self._query(text[:_MAX_CHARACTERS])], 1)[0]
        return vector

    def _unit_vectors(self, call: Callable[[], Any], count: int) -> Vectors:
        """Call the model, check that it returned `count` finite vectors, and scale them to unit length."""
        try:
            vectors = np.asarray(call(), np.float32)
        except Exception as error:
            raise ModelError(f"The embedder {self.name} failed with {type(error).__name__}; see the cause.") from error
        if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
            raise ModelError(f"The embedder {self.name} must return one vector of finite numbers for each text.")
        unit: Vectors = vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-24)[:, None]
        return unit


def load_embedder(choice: object) -> Embedder:
    """`None` is the default model. docs/models.md lists the other forms."""
    if choice is not None and not isinstance(choice, str | os.PathLike):
        return _wrap(choice)
    try:
        return _load(None if choice is None else os.fspath(choice))
    except CamerError:
        raise
    except Exception as error:
        raise ModelError(
            f"Cannot load the embedder {choice or DEFAULT_MODEL}: {error}. Check its name, files and the connection."
        ) from error


def _load(name: str | None) -> Embedder:
    from camer_integrations.models.onnx import OnnxEncoder, model_in

    if name is None:
        return _wrap(OnnxEncoder(), DEFAULT_MODEL)
    if not name.strip():
        raise InputError("embedder is empty; give a model's name or folder, or leave it out.")
    if name.startswith("openai:"):
        return _wrap(OpenAIEmbeddings(name.removeprefix("openai:")))
    folder = Path(name)
    # A folder with modules.json defines its own pooling, so it is left to sentence-transformers.
    if model_in(folder) and not (folder / "modules.json").exists():
        return _wrap(OnnxEncoder(folder), folder.resolve().name)
    if folder.is_absolute() and not folder.is_dir():
        raise ModelError(f"The embedder's folder {folder} does not exist.")
    with needs_extra("sentence-transformers"):
        from sentence_transformers import SentenceTransformer
    return _wrap(SentenceTransformer(name), folder.name)


def _wrap(model: Any, name: str | None = None) -> Embedder:
    """Recognise a model by its methods, so that no framework has to be imported."""
    labels = (name, getattr(model, "model_name", None), getattr(model, "model", None), type(model).__name__)
    label = next(label for label in labels if isinstance(label, str))
    if hasattr(model, "encode_tokens"):
        return Embedder(label, model.encode, tokens=model.encode_tokens if model.gives_tokens else None)
    if hasattr(model, "embed_documents"):
        return Embedder(label, model.embed_documents, getattr(model, "embed_query", None))
    if hasattr(model, "get_text_embedding_batch"):
        return Embedder(label, model.get_text_embedding_batch, model.get_query_embedding)
    if hasattr(model, "encode_document"):
        return Embedder(
            label,
            lambda texts: model.encode_document(texts, show_progress_bar=False),
            lambda text: model.encode_query(text, show_progress_bar=False),
        )
    if callable(model):
        return Embedder(label, model)
    raise InputError(
        "embedder must be a model's name or folder, a LangChain, LlamaIndex or sentence-transformers model, "
        f"or a function from texts to vectors, not {type(model).__name__}."
    )
