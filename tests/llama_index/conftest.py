import pytest

from camer_integrations import Camer
from camer_integrations.llama_index import CamerMemory
from tests.llama_index.scripted import MiniLM, ScriptedLLM


@pytest.fixture
def llm():
    return ScriptedLLM()


@pytest.fixture
def new_memory(camer):
    """Starts a conversation."""
    return lambda user_id="ana", **options: CamerMemory.from_defaults(**{"camer": camer, **options}, user_id=user_id)


@pytest.fixture
def rounds(camer, monkeypatch):
    """The query of each round, sync or async."""
    queries, recall, arecall = [], camer.recall, camer.arecall
    monkeypatch.setattr(camer, "recall", lambda query, **options: queries.append(query) or recall(query, **options))
    monkeypatch.setattr(camer, "arecall", lambda query, **options: queries.append(query) or arecall(query, **options))
    return queries


@pytest.fixture(scope="session")
def shared_embedder():
    return MiniLM(embed_batch_size=256)


@pytest.fixture
def embedder(shared_embedder):
    shared_embedder.down, shared_embedder.queries, shared_embedder.threads = False, [], set()
    return shared_embedder


@pytest.fixture
def watched(embedder):
    """A Camer whose embedder the test can watch and break."""
    with Camer(":memory:", embedder=embedder) as camer:
        yield camer
