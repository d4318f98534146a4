"""Each provider's real client, against a loopback server that answers in that provider's form."""

import asyncio
import json
import threading

import openai
import pytest

from camer_integrations import Camer, OpenAIChat, Settings
from tests.helpers import A_FACT, item, reply, tell
from tests.openai_server import OpenAIServer, completion

pytestmark = pytest.mark.filterwarnings("ignore:.*structured output.*:UserWarning")

TOOL = "memory_items"
CUT = reply(item(), item(words="The user is a vet in Leeds."))[:-14]


class Anthropic:
    refusal = (400, {"type": "error", "error": {"type": "invalid_request_error", "message": "Bad input_schema."}})

    def __init__(self, model, **options):
        self.options = {"model": model, "api_key": "unused", "max_retries": 0, **options}

    def connect(self, url):
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(base_url=url, max_tokens=2000, **self.options)

    def says(self, text, is_cut=False):
        return self._message({"type": "text", "text": text}, "max_tokens" if is_cut else "end_turn")

    def calls(self, arguments):
        return self._message({"type": "tool_use", "id": "1", "name": TOOL, "input": json.loads(arguments)}, "tool_use")

    def _message(self, part, stop_reason):
        content = [{"type": "thinking", "thinking": "Hm.", "signature": "signed"}, part]
        message = {"id": "1", "type": "message", "role": "assistant", "model": "scripted", "content": content}
        return message | {"stop_reason": stop_reason, "usage": {"input_tokens": 100, "output_tokens": 7}}


class Google:
    refusal = (400, {"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": "Too many states."}})

    def connect(self, url):
        from llama_index.llms.google_genai import GoogleGenAI

        limits = {"max_tokens": 2000, "context_window": 100_000, "max_retries": 0}
        return GoogleGenAI("gemini-2.5-flash", api_key="unused", http_options={"base_url": url}, **limits)

    def says(self, text, is_cut=False):
        return self._message({"text": text}, "MAX_TOKENS" if is_cut else "STOP")

    def calls(self, arguments):
        return self._message({"functionCall": {"name": TOOL, "args": json.loads(arguments)}}, "STOP")

    def _message(self, part, reason):
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 4, "thoughtsTokenCount": 3, "totalTokenCount": 107}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": reason}
        return {"candidates": [candidate], "usageMetadata": usage}


class Bedrock:
    refusal = (400, {"__type": "ValidationException", "message": "This model doesn't support tool use."})

    def connect(self, url):
        from langchain_aws import ChatBedrockConverse

        return ChatBedrockConverse(**self._options(url))

    def _options(self, url):
        keys = {"aws_access_key_id": "unused", "aws_secret_access_key": "unused"}
        return {"model": "amazon.nova-pro-v1:0", "region_name": "us-east-1", "endpoint_url": url, **keys}

    def says(self, text, is_cut=False):
        return self._message({"text": text}, "max_tokens" if is_cut else "end_turn")

    def calls(self, arguments):
        return self._message({"toolUse": {"toolUseId": "1", "name": TOOL, "input": json.loads(arguments)}}, "tool_use")

    def _message(self, part, stop_reason):
        return {
            "output": {"message": {"role": "assistant", "content": [part]}},
            "stopReason": stop_reason,
            "usage": {"inputTokens": 100, "outputTokens": 7, "totalTokens": 107},
            "metrics": {"latencyMs": 1},
        }


class BedrockInLlamaIndex(Bedrock):
    def connect(self, url):
        from llama_index.llms.bedrock_converse import BedrockConverse

        return BedrockConverse(**self._options(url))


class OpenAI:
    refusal = (400, {"error": {"message": "Invalid schema."}})

    def connect(self, url):
        from langchain_openai import ChatOpenAI

        return ChatOpenAI(model="m", base_url=url, api_key="unused", max_retries=0)

    def says(self, text, is_cut=False):
        answer = completion(text)
        answer["choices"][0]["finish_reason"] = "length" if is_cut else "stop"
        return answer

    calls = says  # its structured output is text


class OpenAIInLlamaIndex(OpenAI):
    def connect(self, url):
        from llama_index.llms.openai_like import OpenAILike

        abilities = {"is_chat_model": True, "is_function_calling_model": True}
        return OpenAILike(model="m", api_base=url, api_key="unused", max_retries=0, **abilities)

    def calls(self, arguments):
        answer, call = completion(None), {"name": TOOL, "arguments": arguments}
        answer["choices"][0]["message"]["tool_calls"] = [{"id": "1", "type": "function", "function": call}]
        return answer


PROVIDERS = {
    "anthropic": Anthropic("claude-haiku-4-5"),
    "anthropic-thinking": Anthropic("claude-haiku-4-5", thinking={"type": "enabled", "budget_tokens": 1024}),
    "anthropic-unforced": Anthropic("claude-sonnet-5-6"),
    "google": Google(),
    "bedrock": Bedrock(),
    "bedrock-llama-index": BedrockInLlamaIndex(),
    "openai": OpenAI(),
    "openai-llama-index": OpenAIInLlamaIndex(),
}


def only(*names):
    return pytest.mark.parametrize("provider", names, indirect=True)


@pytest.fixture(params=PROVIDERS)
def provider(request, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")  # no client may look past the loopback server
    monkeypatch.delenv("GOOGLE_GENAI_USE_VERTEXAI", raising=False)
    return PROVIDERS[request.param]


@pytest.fixture
def camer(provider, openai_server):
    with Camer(":memory:", llm=provider.connect(openai_server.url)) as memory:
        yield memory


def has_schema(request):
    return any(name in request for name in ("tools", "toolConfig", "response_format"))


def schemas_sent(server):
    return [has_schema(request) for request in server.requests]


def outcome(camer, text="I keep bees."):
    """Who decided each sentence, and the tokens that the provider reported."""
    result = camer.remember(text, user_id="ana")
    assert not result.usage.estimated
    return [decision.scorer for decision in result.decisions], result.usage.total_tokens


@pytest.mark.parametrize("form", ["calls", "says"])
def test_a_reply_is_used_and_counted_as_a_tool_call_or_as_text(camer, provider, openai_server, script, form):
    script(getattr(provider, form)(A_FACT))
    assert (outcome(camer), schemas_sent(openai_server)) == ((["llm"], 107), [True])


def test_a_reply_s_case_does_not_matter(camer, provider, script):
    script(provider.calls(reply(item("Plan", link="New", use="9"))))
    assert [(d.scorer, d.kind) for d in tell(camer, "I keep bees.")] == [("llm", "plan")]


@only("anthropic", "bedrock", "bedrock-llama-index")
def test_a_list_that_a_model_sent_as_a_string_is_read(camer, provider, script):
    script(provider.calls(json.dumps({"items": json.dumps(json.loads(A_FACT)["items"])})))
    assert outcome(camer) == (["llm"], 107)


@only("google")
def test_google_gets_the_choices_as_strings(camer, openai_server):
    tell(camer, "I keep bees.")
    [declaration] = openai_server.requests[0]["tools"][0]["functionDeclarations"]
    fields = declaration["parameters"]["properties"]["items"]["items"]["properties"]
    assert (fields["s"]["enum"], fields["use"]["enum"]) == (["S1"], list("0123456789"))


@only(*(name for name in PROVIDERS if name != "google"))
def test_a_cut_reply_keeps_its_whole_items(camer, provider, openai_server, script):
    script(provider.says(CUT, is_cut=True))
    assert outcome(camer, "I keep bees. I am a vet in Leeds.") == (["llm", "fallback"], 107)
    assert len(openai_server.requests) == 1


@only("openai-llama-index")
def test_a_cut_tool_call_keeps_its_whole_items(camer, provider, script):
    script(provider.calls(CUT))
    assert outcome(camer, "I keep bees. I am a vet in Leeds.") == (["llm", "fallback"], 107)


@only("google")
def test_the_local_scorer_takes_over_when_the_client_withholds_a_cut_reply(camer, provider, openai_server):
    openai_server.respond = lambda _: provider.says(CUT, is_cut=True)
    assert [(d.action, d.scorer) for d in tell(camer, "I keep bees.")] == [("admitted", "fallback")]


def test_a_refused_schema_gives_way_to_plain_text_and_is_given_up(camer, provider, openai_server):
    openai_server.respond = lambda request: provider.refusal if has_schema(request) else provider.says(A_FACT)
    for text in ("I keep bees.", "I am a vet.", "I live in Leeds.", "I drive a Corsa."):
        assert outcome(camer, text) == (["llm"], 107)
    assert schemas_sent(openai_server) == [True, False] * 3 + [False]


@only("anthropic", "google")
def test_failures_now_and_then_do_not_cost_the_schema(camer, provider, openai_server, script):
    script(*[provider.refusal, provider.says(A_FACT), provider.calls(A_FACT)] * 4)
    tell(camer, *(f"I keep {number} hives of bees." for number in range(2, 10)))
    assert schemas_sent(openai_server) == [True, False, True] * 4


@only("anthropic", "google", "bedrock")
def test_a_server_that_refuses_everything_does_not_cost_the_schema(camer, provider, openai_server):
    openai_server.respond = lambda _: provider.refusal
    decisions = tell(camer, "I keep bees.", "I am a vet.", "I live in Leeds.", "I drive a Corsa.")
    assert {(d.action, d.scorer) for d in decisions} == {("admitted", "fallback")}
    assert schemas_sent(openai_server) == [True, False] * 4


@only("anthropic")
def test_plain_text_is_not_paid_for_after_the_time_out(provider, openai_server):
    release = threading.Event()
    openai_server.respond = lambda _: release.wait(30) and provider.refusal
    with Camer(":memory:", llm=provider.connect(openai_server.url), settings=Settings(llm_timeout=0.1)) as camer:
        assert [d.scorer for d in tell(camer, "I keep bees.")] == ["fallback"]
    release.set()
    for thread in threading.enumerate():
        if thread.name == "camer-llm":
            thread.join()
    assert schemas_sent(openai_server) == [True]


class Signing:
    """An application's own transport, around the stock one."""

    def __init__(self):
        self.inner = openai.DefaultAsyncHttpxClient()._transport

    async def handle_async_request(self, request):
        request.headers["X-Signature"] = "signed"
        return await self.inner.handle_async_request(request)

    async def aclose(self):
        await self.inner.aclose()


HTTP_CLIENTS = {
    "stock": lambda: None,
    "signing": lambda: openai.DefaultAsyncHttpxClient(transport=Signing()),
    "aiohttp": openai.DefaultAioHttpClient,
}


@pytest.mark.parametrize("kind", HTTP_CLIENTS)
async def test_an_async_client_is_shared_with_an_application_that_keeps_connections_open(kind):
    http = HTTP_CLIENTS[kind]()
    with OpenAIServer(keep_alive=True) as server:
        server.respond = lambda _: A_FACT
        client = openai.AsyncOpenAI(base_url=server.url, api_key="unused", http_client=http, max_retries=0)

        async def application():
            answers = await asyncio.gather(*(client.chat.completions.create(model="m", messages=[]) for _ in range(2)))
            assert [answer.choices[0].message.content for answer in answers] == [A_FACT] * 2

        async with client:
            with Camer(":memory:", llm=OpenAIChat("m", client=client)) as camer:
                await application()
                assert outcome(camer) == (["llm"], 107)
                await application()
                assert (await camer.aremember("I am a vet.", user_id="ana")).decisions[0].scorer == "llm"
                await application()
    assert ["X-Signature" in sent for sent in server.headers] == [kind == "signing"] * 8
