"""Every way in which a model or its server may answer."""

import json
import threading

import openai
import pytest

from camer_integrations import Camer, InputError, OpenAIChat, OpenAIEmbeddings, Settings
from tests.helpers import A_FACT, item, reply, stored, tell
from tests.openai_server import OpenAIServer, completion


def scorers(camer, *texts):
    return [decision.scorer for decision in tell(camer, *texts or ["I keep bees."])]


@pytest.mark.parametrize(
    "answer",
    [
        "I cannot help with that.",
        "",
        reply(item(use=42)),
        reply(item("gossip")),
        reply(item(link="changes", to=["M7"])),
        A_FACT + A_FACT,
        f"<think>{A_FACT}",
        completion(None),
        {"choices": None},
        b"<html>Sign in to the proxy</html>",
        (500, {"error": {"message": "I keep bees."}}),
        (429, {"error": {"message": "pay up", "code": "insufficient_quota"}}),
    ],
)
def test_the_local_scorer_takes_over_from_a_bad_reply(camer, openai_server, script, caplog, answer):
    script(answer)
    [decision] = tell(camer, "I keep bees.")
    assert (decision.action, decision.scorer) == ("admitted", "fallback")
    assert "local scorer" in decision.reason and "local scorer" in caplog.text
    assert ("bees" in caplog.text, len(openai_server.requests)) == (False, 1)


def test_a_cut_reply_is_used_as_far_as_it_goes(camer, script):
    script(reply(item(), item())[:-20])
    assert (scorers(camer, "I keep bees. I am a vet."), len(stored(camer))) == (["llm", "fallback"], 2)


@pytest.mark.parametrize(
    "answer",
    [
        f"Here you are:\n```json\n{A_FACT}\n```",
        f"<think>{reply(item('plan'))}</think>{A_FACT}",
        f"{reply(item('plan'))} or rather</think>{A_FACT}",
        json.dumps([{"is": "fact", "s": "S1", "use": 9}]),
        completion([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": A_FACT}]),
    ],
)
def test_a_reply_is_read_in_any_wrapping(camer, script, answer):
    script(answer)
    assert [(d.scorer, d.kind) for d in tell(camer, "I keep bees.")] == [("llm", "fact")]


def test_a_rate_limit_is_waited_out(camer, script):
    script((429, {"error": {"message": "slow down"}}), A_FACT)
    assert scorers(camer) == ["llm"]


def test_a_cap_that_reasoning_used_up_is_raised_and_both_calls_are_counted(camer, openai_server, script):
    spent = completion("")
    spent["choices"][0]["finish_reason"] = "length"
    script(spent, A_FACT)
    result = camer.remember("I keep bees.", user_id="ana")
    assert (result.decisions[0].scorer, result.usage.prompt_tokens) == ("llm", 200)
    assert [request["max_completion_tokens"] for request in openai_server.requests] == [2000, 16_000]


async def test_an_async_client_works_inside_a_running_loop(openai_server, script):
    script(A_FACT, A_FACT)
    llm = OpenAIChat("m", client=openai.AsyncOpenAI(base_url=openai_server.url, api_key="unused"))
    with Camer(":memory:", llm=llm) as camer:
        assert scorers(camer) == ["llm"]
        assert (await camer.aremember("I am a vet.", user_id="ana")).decisions[0].scorer == "llm"


def test_an_async_client_keeps_its_proxy_headers_and_hooks(openai_server):
    async def sign(request):
        request.headers["X-Signature"] = "signed"

    with OpenAIServer() as proxy:
        vectors = {"data": [{"index": 0, "embedding": [1.0]}]}
        proxy.respond = lambda request: vectors if "input" in request else A_FACT
        http = openai.DefaultAsyncHttpxClient(
            proxy=proxy.url.removesuffix("/v1"), headers={"X-Team": "bees"}, event_hooks={"request": [sign]}
        )
        client = openai.AsyncOpenAI(base_url=openai_server.url, api_key="unused", http_client=http)
        with Camer(":memory:", llm=OpenAIChat("m", client=client)) as camer:
            assert scorers(camer) == ["llm"]
        assert OpenAIEmbeddings("m", client=client).embed_documents(["bees"]) == [[1.0]]
    assert [(sent["X-Team"], sent["X-Signature"]) for sent in proxy.headers] == [("bees", "signed")] * 2
    assert (openai_server.requests, client.is_closed()) == ([], False)


@pytest.mark.parametrize("through_sdk", [True, False])
def test_a_time_out_loses_nothing(openai_server, through_sdk):
    release = threading.Event()
    openai_server.respond = hang = lambda _: release.wait(30) and A_FACT
    llm = OpenAIChat("m", base_url=openai_server.url) if through_sdk else hang
    with Camer(":memory:", llm=llm, settings=Settings(llm_timeout=0.1)) as camer:
        [decision] = tell(camer, "I keep bees.")
    release.set()
    assert (decision.action, decision.scorer, "Timeout" in decision.reason) == ("admitted", "fallback", True)


def test_a_function_s_tokens_are_marked_as_estimates():
    with Camer(":memory:", llm=lambda prompt: A_FACT, settings=Settings(count_tokens=len)) as camer:
        usage = camer.remember("I keep bees.", user_id="ana").usage
    assert (usage.calls, usage.completion_tokens, usage.estimated) == (1, len(A_FACT), True)


def test_parameters_that_a_server_refuses_are_dropped_for_good(camer, openai_server):
    def strict(request):
        refused = [name for name in ("store", "max_completion_tokens", "response_format") if name in request]
        return (422, {"detail": f"Extra inputs are not permitted: {refused[0]}"}) if refused else A_FACT

    openai_server.respond = strict
    assert scorers(camer, "I keep bees.", "I am a vet.") == ["llm", "llm"]
    assert [request.keys() for request in openai_server.requests[4:]] == [{"model", "messages", "max_tokens"}] * 2


def test_a_model_can_be_named_in_a_string(openai_server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        Camer(":memory:", llm="openai:small")
    monkeypatch.setenv("OPENAI_BASE_URL", openai_server.url)
    with Camer(":memory:", llm="openai:small") as camer:
        tell(camer, "I keep bees.")
    assert openai_server.requests[0]["model"] == "small"


def test_the_openai_key_is_not_sent_to_another_server(openai_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    with Camer(":memory:", llm=OpenAIChat("m", base_url=openai_server.url)) as camer:
        tell(camer, "I keep bees.")
    assert "sk-private" not in openai_server.headers[0]["Authorization"]


@pytest.mark.parametrize("llm", ["gpt", 4, object()])
def test_an_unusable_llm_is_refused(llm):
    with pytest.raises(InputError, match="'openai:"):
        Camer(":memory:", llm=llm)


@pytest.mark.parametrize(
    ("answer", "utility"), [("1. Personal", 1), ("**1:** <minor>", 0.4), ("chat", 0), ('{"1": "personal"}', 1)]
)
def test_the_paper_preset_asks_only_for_a_rating(openai_server, script, answer, utility):
    script(answer)
    llm = OpenAIChat("m", base_url=openai_server.url)
    with Camer(":memory:", llm=llm, settings=Settings.paper(stack="light")) as camer:
        [decision] = tell(camer, "I love bees.")
    assert (decision.scorer, decision.factors.utility) == ("llm", utility)
    assert "response_format" not in openai_server.requests[0]
