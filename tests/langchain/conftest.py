import asyncio
import threading

import pytest
from langchain_core.embeddings import Embeddings

from camer_integrations import Camer
from camer_integrations.models.embedders import DEFAULT_MODEL
from camer_integrations.models.onnx import OnnxEncoder
from tests.langchain.scripted import Scripted


class WatchedEmbeddings(Embeddings):
    """The real default model as LangChain embeddings, with a switch for an outage."""

    model_name = DEFAULT_MODEL

    def __init__(self, encoder):
        self.encoder, self.threads, self.is_down = encoder, set(), False

    def embed_documents(self, texts):
        self.threads.add(threading.current_thread())
        if self.is_down:
            raise ConnectionError(f"could not embed {texts}")
        return [vector.tolist() for vector in self.encoder.encode(texts)]

    def embed_query(self, text):
        return self.embed_documents([text])[0]


@pytest.fixture(scope="session")
def encoder():
    return OnnxEncoder()


@pytest.fixture
def embeddings(encoder):
    return WatchedEmbeddings(encoder)


@pytest.fixture
def fragile(embeddings):
    """A Camer that fails while `embeddings.is_down`."""
    with Camer(":memory:", embedder=embeddings) as camer:
        yield camer


@pytest.fixture
def model():
    return Scripted()


@pytest.fixture(params=["sync", "async"])
def run(request):
    """Invoke an agent, a retriever or a tool, in each of the two ways."""
    if request.param == "sync":
        return lambda runnable, *args, **kwargs: runnable.invoke(*args, **kwargs)
    return lambda runnable, *args, **kwargs: asyncio.run(runnable.ainvoke(*args, **kwargs))
