"""What Camer asks of a model that you bring. Any object of the right shape will do, with no base class."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from numpy.typing import ArrayLike


class Embedder(Protocol):
    def __call__(self, texts: list[str], /) -> ArrayLike:
        """One vector for each text, all of one length."""


class KeywordExtractor(Protocol):
    def __call__(self, text: str, /) -> Iterable[str]:
        """The text's few most distinctive words or phrases."""


class Reranker(Protocol):
    def predict(self, pairs: list[tuple[str, str]], /) -> ArrayLike:
        """For each query and passage, a score that rises with relevance."""


class LLM(Protocol):
    def __call__(self, prompt: str, /) -> str:
        """The reply's text. The prompt says what JSON it must hold."""


class _LangChainEmbeddings(Protocol):
    def embed_documents(self, texts: list[str], /) -> Sequence[Sequence[float]]: ...


class _LlamaIndexEmbedding(Protocol):
    def get_query_embedding(self, query: str, /) -> Sequence[float]: ...


class _SentenceTransformer(Protocol):
    def encode_document(self, *args: Any, **kwargs: Any) -> Any: ...


class _KeywordLibrary(Protocol):
    def extract_keywords(self, *args: Any, **kwargs: Any) -> Any: ...


class _LangChainModel(Protocol):
    def invoke(self, *args: Any, **kwargs: Any) -> Any: ...


class _LlamaIndexModel(Protocol):
    def complete(self, *args: Any, **kwargs: Any) -> Any: ...


class _OpenAIChat(Protocol):
    def _complete(self, *args: Any, **kwargs: Any) -> Any: ...


AnyEmbedder = str | os.PathLike[str] | Embedder | _LangChainEmbeddings | _LlamaIndexEmbedding | _SentenceTransformer
AnyKeywords = str | KeywordExtractor | _KeywordLibrary
AnyLLM = str | LLM | _LangChainModel | _LlamaIndexModel | _OpenAIChat
