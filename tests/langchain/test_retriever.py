import json

import pytest
from langchain_core.runnables import ConfigurableField
from langchain_tests.integration_tests import RetrieversIntegrationTests

from camer_integrations import InputError, ModelError
from camer_integrations.langchain import CamerRetriever
from tests.langchain.scripted import HOME, WHERE

HOMES = [HOME, "I live near the station.", "I live on the third floor.", "I live in a small flat."]


class TestStandardSuite(RetrieversIntegrationTests):
    @pytest.fixture(autouse=True)
    def seeded(self, camer):
        camer.add(HOMES, user_id="ana")
        self.camer = camer

    retriever_constructor = property(lambda self: CamerRetriever)
    retriever_constructor_params = property(lambda self: {"camer": self.camer, "user_id": "ana"})
    retriever_query_example = property(lambda self: WHERE)


def test_documents_are_the_users_hits_and_nothing_changes(camer, run):
    camer.add(HOMES, user_id="ana", metadata={"score": "mine"})
    camer.add("I live in Oslo.", user_id="bob")
    before, hits = camer.memories(user_id="ana"), camer.search(WHERE, user_id="ana", k=2).hits
    documents = run(CamerRetriever(camer=camer, user_id="ana"), WHERE, k=2)
    assert len(documents) == 2
    assert [(d.id, d.page_content) for d in documents] == [(hit.memory.id, hit.memory.text) for hit in hits]
    metadata = json.loads(json.dumps(documents[0].metadata))
    assert (metadata["score"], metadata["metadata"]) == (pytest.approx(hits[0].score), {"score": "mine"})
    assert camer.memories(user_id="ana") == before


def test_a_short_answer_comes_with_its_question(camer):
    question = [{"role": "assistant", "content": "Which town do you live in?"}]
    camer.remember("Leeds.", user_id="ana", context=question)
    [document] = CamerRetriever(camer=camer, user_id="ana").invoke(WHERE)
    assert document.page_content == "Which town do you live in? Leeds."


def test_where_filters_by_metadata(camer):
    camer.add(HOMES[1:], user_id="ana")
    camer.add(HOME, user_id="ana", metadata={"app": "maps"})
    documents = CamerRetriever(camer=camer, user_id="ana", where={"app": "maps"}).invoke(WHERE)
    assert [document.page_content for document in documents] == [HOME]


def test_the_user_can_be_a_configurable_field(camer):
    camer.add(HOME, user_id="bob")
    retriever = CamerRetriever(camer=camer, user_id="ana").configurable_fields(user_id=ConfigurableField("user_id"))
    assert retriever.invoke(WHERE) == []
    assert len(retriever.invoke(WHERE, {"configurable": {"user_id": "bob"}})) == 1


def test_bad_fields_are_refused(camer):
    for fields in (
        {"where": "app"},
        {"user_id": ""},
        {"user_id": "ana", "k": -1},
        {"user_id": "ana", "on_error": "warn"},
    ):
        with pytest.raises(InputError):
            CamerRetriever(camer=camer, **fields)
    with pytest.raises(ValueError, match="top_k"):
        CamerRetriever(camer=camer, user_id="ana", top_k=3)


def test_a_failure_raises_or_finds_nothing(fragile, embeddings, run, caplog):
    fragile.add(HOME, user_id="ana")
    embeddings.is_down = True
    with pytest.raises(ModelError):
        run(CamerRetriever(camer=fragile, user_id="ana"), WHERE)
    assert run(CamerRetriever(camer=fragile, user_id="ana", on_error="ignore"), WHERE) == []
    assert "search failed with ModelError" in caplog.text
