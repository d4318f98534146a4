from datetime import UTC, datetime

import pytest
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import QueryFusionRetriever

from camer_integrations import InputError, ModelError
from camer_integrations.llama_index import CamerRetriever
from tests.llama_index.scripted import FACT, QUESTION, Handbook, ScriptedLLM, text_of

ALLERGIES = [FACT, "I am allergic to pollen.", "I am allergic to cats."]


async def sync(target, method, query):
    return getattr(target, method)(query)


async def awaited(target, method, query):
    return await getattr(target, f"a{method}")(query)


@pytest.fixture(params=[sync, awaited])
def run(request):
    return request.param


async def test_nodes_are_the_users_hits_and_no_weight_moves(camer, run):
    camer.add([*ALLERGIES, "I drive a blue van."], user_id="ana")
    camer.add("I am allergic to shellfish and nuts.", user_id="bob")
    before, hits = camer.export(user_id="ana"), camer.search(QUESTION, user_id="ana", k=2).hits
    nodes = await run(CamerRetriever(camer=camer, user_id="ana", similarity_top_k=2), "retrieve", QUESTION)

    assert [(node.node_id, node.text) for node in nodes] == [(hit.memory.id, hit.memory.text) for hit in hits]
    assert [node.score for node in nodes] == pytest.approx([hit.score for hit in hits])
    assert (len(nodes), nodes[0].text) == (2, FACT)
    assert camer.export(user_id="ana") == before
    assert await run(CamerRetriever(camer=camer, user_id="cy"), "retrieve", QUESTION) == []


async def test_a_query_engine_sees_the_date_and_none_of_the_bookkeeping(camer, llm, run):
    camer.add(FACT, user_id="ana", at=datetime(2025, 3, 1, tzinfo=UTC), metadata={"ticket": "T-77"}, pinned=True)
    engine = RetrieverQueryEngine.from_args(CamerRetriever(camer=camer, user_id="ana"), llm=llm)
    [source] = (await run(engine, "query", QUESTION)).source_nodes

    assert f"--\nsaid_at: 2025-03-01T00:00:00+00:00\n\n{FACT}\n--" in text_of(llm.prompts[0])
    assert (source.metadata["metadata"], source.metadata["pinned"]) == ({"ticket": "T-77"}, True)


def test_a_short_answer_reaches_the_llm_with_its_question(camer, llm):
    question = "Which town do you live in?"
    camer.remember("Leeds.", context=[{"role": "assistant", "content": question}], user_id="ana")
    RetrieverQueryEngine.from_args(CamerRetriever(camer=camer, user_id="ana"), llm=llm).query(
        "Which town do I live in?"
    )
    assert f"context: {question}\n\nLeeds." in text_of(llm.prompts[0])


@pytest.mark.parametrize("mode", ["simple", "reciprocal_rerank", "relative_score", "dist_based_score"])
@pytest.mark.parametrize("use_async", [False, True])
async def test_fusion_counts_a_memory_that_two_queries_find_once(camer, run, mode, use_async):
    camer.add(ALLERGIES, user_id="ana")
    fusion = QueryFusionRetriever(
        [CamerRetriever(camer=camer, user_id="ana"), Handbook()],
        llm=ScriptedLLM(usual="What am I allergic to?"),
        mode=mode,
        num_queries=2,
        similarity_top_k=10,
        use_async=use_async,
    )
    assert sorted(node.text for node in await run(fusion, "retrieve", QUESTION)) == sorted([*ALLERGIES, Handbook.TEXT])


async def test_where_filters_on_metadata(camer, run):
    camer.add(FACT, user_id="ana", metadata={"app": "kitchen"})
    camer.add(ALLERGIES[1], user_id="ana", metadata={"app": "garden"})
    retriever = CamerRetriever(camer=camer, user_id="ana", where={"app": "garden"})
    assert [node.text for node in await run(retriever, "retrieve", "What am I allergic to?")] == [ALLERGIES[1]]


async def test_a_failure_raises_unless_it_is_to_be_ignored(watched, embedder, run, caplog):
    watched.add(FACT, user_id="ana")
    embedder.down = True
    with pytest.raises(ModelError):
        await run(CamerRetriever(camer=watched, user_id="ana"), "retrieve", QUESTION)
    assert await run(CamerRetriever(camer=watched, user_id="ana", on_error="ignore"), "retrieve", QUESTION) == []
    assert "Going on without memory" in caplog.text
    assert "shellfish" not in caplog.text


@pytest.mark.parametrize(("option", "value"), [("user_id", ""), ("similarity_top_k", -1), ("where", "app")])
def test_a_bad_option_is_refused_by_name(camer, option, value):
    with pytest.raises(InputError, match=f"^{option}[: ]"):
        CamerRetriever(**{"camer": camer, "user_id": "ana", option: value})
