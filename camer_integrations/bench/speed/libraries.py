"""Time other libraries' searches over the same memories, with Camer's embedder. Unlike a recall, they never write."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import chromadb
from chromadb.config import Settings as ChromaSettings
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from llama_index.core import VectorStoreIndex
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.schema import QueryBundle, TextNode

from camer_integrations.bench.speed.corpus import USER, Corpus
from camer_integrations.bench.speed.floor import Floor, Timing
from camer_integrations.bench.speed.sizes import Sizes
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.models.embedders import load_embedder
from camer_integrations.stores.contract import chunks

Embed = Callable[[str], list[float]]
Search = Callable[[str], Sequence[object]]

_K = 5  # hits for each query
_PER_CALL = 1000  # memories inserted at a time


def measure(folder: Path, corpus: Corpus, floor: Floor, sizes: Sizes, seed: int) -> dict[str, Timing]:
    embedder, texts = load_embedder(None), Texts(f"{seed} calls")
    questions = [texts.question() for _ in range(sizes.rival_calls)]
    memory_vectors: dict[str, list[float]] = {corpus.text(n): corpus.vector(n).tolist() for n in range(sizes.many)}

    def embed(text: str) -> list[float]:
        return memory_vectors.get(text) or embedder.embed_query(text).tolist()

    timings = {"Camer's embedder alone": floor.beside(embed, questions)}
    for library in (_chroma, _langgraph, _llama_index):
        with library(list(memory_vectors), embed, folder) as (name, search):
            hits = len(search("Where do I live?"))  # also warms it up
            timings[name] = floor.beside(search, questions) | {"hits a query": hits}
    return timings


@contextmanager
def _chroma(memories: list[str], embed: Embed, folder: Path) -> Iterator[tuple[str, Search]]:
    """Queries have no filter for the user, which is the quickest case for Chroma."""
    client: Any = chromadb.PersistentClient(folder / "plain-chroma", ChromaSettings(anonymized_telemetry=False))
    with client:
        collection = client.create_collection("plain", configuration={"hnsw": {"space": "ip"}}, embedding_function=None)
        for texts in chunks(memories, _PER_CALL):
            collection.add(ids=texts, embeddings=[embed(text) for text in texts], documents=texts)
        yield "Chroma query", lambda text: collection.query([embed(text)], n_results=_K)["documents"][0]


@contextmanager
def _langgraph(memories: list[str], embed: Embed, folder: Path) -> Iterator[tuple[str, Search]]:
    index: Any = {"dims": len(embed(memories[0])), "embed": lambda texts: list(map(embed, texts)), "fields": ["text"]}
    with ExitStack() as stack:
        if hasattr(sqlite3.Connection, "enable_load_extension") and find_spec("langgraph.store.sqlite"):
            on_disk = import_module("langgraph.store.sqlite").SqliteStore
            store = stack.enter_context(on_disk.from_conn_string(str(folder / "langgraph.db"), index=index))
        else:
            store = InMemoryStore(index=index)
        for texts in chunks(list(enumerate(memories)), _PER_CALL):
            store.batch([PutOp((USER,), str(number), {"text": text}) for number, text in texts])
        yield f"LangGraph {type(store).__name__}", lambda text: store.search((USER,), query=text, limit=_K)


@contextmanager
def _llama_index(memories: list[str], embed: Embed, _: Path) -> Iterator[tuple[str, Search]]:
    nodes = [TextNode(text=text, embedding=embed(text)) for text in memories]
    # Nodes and queries bring their vectors, so this model is never called. Without one, OpenAI's would be loaded.
    index = VectorStoreIndex(nodes, embed_model=MockEmbedding(len(embed(memories[0]))), transformations=[])
    retriever = index.as_retriever(similarity_top_k=_K)
    yield "LlamaIndex VectorStoreIndex", lambda text: retriever.retrieve(QueryBundle(text, embedding=embed(text)))
