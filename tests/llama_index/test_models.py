"""An application's own LlamaIndex models as Camer's `llm=` and `embedder=`."""

from llama_index.core.callbacks import CallbackManager, TokenCountingHandler
from llama_index.core.llms import MockLLM

from camer_integrations import Camer, Usage
from tests.helpers import A_FACT
from tests.llama_index.scripted import FACT, QUESTION, ScriptedLLM, text_of


def test_the_llm_rates_and_its_token_counts_are_reported():
    llm = ScriptedLLM(usual=A_FACT, counts={"prompt_tokens": 120, "completion_tokens": 4})
    with Camer(":memory:", llm=llm) as camer:
        result = camer.remember(FACT, user_id="ana")
    assert [(d.action, d.scorer) for d in result.decisions] == [("admitted", "llm")]
    assert result.usage == Usage(calls=1, prompt_tokens=120, completion_tokens=4)
    assert FACT in text_of(llm.prompts[0])


def test_an_llm_without_counts_is_estimated_and_reaches_the_applications_counter():
    counter = TokenCountingHandler(tokenizer=str.split)
    with Camer(":memory:", llm=MockLLM(max_tokens=3, callback_manager=CallbackManager([counter]))) as camer:
        result = camer.remember(FACT, user_id="ana")
    assert [(d.action, d.scorer) for d in result.decisions] == [("admitted", "fallback")]
    assert result.usage.estimated
    assert result.usage.prompt_tokens > 0
    assert counter.completion_llm_token_count == 3


def test_the_embedder_embeds_queries_as_queries_and_shares_the_default_models_store(tmp_path, embedder):
    with Camer(tmp_path / "memory.db") as camer:
        camer.add(FACT, user_id="ana")
    with Camer(tmp_path / "memory.db", embedder=embedder) as camer:
        camer.remember("I live in Ghent.", user_id="ana")
        found = [camer.search(query, user_id="ana").hits[0].memory.text for query in (QUESTION, "Where do I live?")]
    assert found == [FACT, "I live in Ghent."]
    assert embedder.queries == [QUESTION, "Where do I live?"]
