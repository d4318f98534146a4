"""Ten turns through LangChain's own Anthropic and OpenAI clients, against loopback servers."""

import hashlib
import json
from itertools import pairwise

import anthropic
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from camer_integrations.langchain import CamerMiddleware
from tests.langchain.scripted import ALLERGY, DINNER, HOME, WHERE, calls, says, thread, weather
from tests.openai_server import completion

RAIN = "Will it rain today?"
FORGET = "Please forget my salary."
TURNS = ["Hi!", DINNER, RAIN, "What is my salary?", "I keep bees.", WHERE, FORGET, RAIN, DINNER, "Thanks!"]


def signature(request, messages):
    return hashlib.sha256(json.dumps([request.get("system"), request.get("tools"), messages]).encode()).hexdigest()


def refusal(why):
    return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": why}}


def parts_of(message):
    return [{"type": "text", "text": message["content"]}] if isinstance(message["content"], str) else message["content"]


def as_anthropic(request):
    """Refuses a thinking block if anything before it has changed, and a tool's result that does not come first."""
    messages = request["messages"]
    for place, parts in enumerate(map(parts_of, messages)):
        if any(p["type"] == "thinking" and p["signature"] != signature(request, messages[:place]) for p in parts):
            return refusal("The messages before a thinking block have changed.")
        if any(a["type"] != "tool_result" and b["type"] == "tool_result" for a, b in pairwise(parts)):
            return refusal("tool_result blocks must come first.")
    calls_tool = parts_of(messages[-1])[-1].get("text", "").endswith(RAIN)
    use = {"type": "tool_use", "id": f"toolu_{len(messages)}", "name": "weather", "input": {}}
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": signature(request, messages)}
    return {
        "id": f"msg_{len(messages)}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [thinking, use if calls_tool else {"type": "text", "text": "OK."}],
        "stop_reason": "tool_use" if calls_tool else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def as_openai(request):
    reply = completion("OK.")
    if request["messages"][-1]["content"].endswith(RAIN):
        call = {"id": f"call_{len(request['messages'])}", "type": "function"}
        reply["choices"][0]["message"]["tool_calls"] = [call | {"function": {"name": "weather", "arguments": "{}"}}]
    return reply


def claude(server, **options):
    server.respond, address = as_anthropic, server.url.removesuffix("/v1")
    return ChatAnthropic(model="scripted", base_url=address, api_key="unused", max_retries=0, **options)


def gpt(server):
    server.respond = as_openai
    return ChatOpenAI(model="scripted", base_url=server.url, api_key="unused", max_retries=0)


def chat(camer, model, *others, **options):
    camer.add(["My name is Ana.", HOME, ALLERGY, "My salary is 52,000 euros."], user_id="ana")
    middleware = [CamerMiddleware(camer, "ana", **options), *others]
    agent = create_agent(
        model, [weather], system_prompt="Be brief.", middleware=middleware, checkpointer=InMemorySaver()
    )
    for text in TURNS:
        assert agent.invoke(says(text), thread())["messages"][-1].text == "OK."


@pytest.mark.parametrize("client", [claude, lambda server: claude(server, output_version="v1"), gpt])
def test_only_the_request_to_forget_changes_what_was_sent(camer, openai_server, client):
    chat(camer, client(openai_server))
    prompts = [request["messages"] for request in openai_server.requests]
    [(before, after)] = [(old, new) for old, new in pairwise(prompts) if new[: len(old)] != old]
    assert len(prompts) == 12 and after[-1]["content"].endswith(FORGET)
    assert ("52,000" in repr(before), "52,000" in repr(prompts[prompts.index(after) :])) == (True, False)
    assert repr(prompts[-1]).count("shellfish") == 1 and "camer" not in repr(openai_server.requests)
    assert client is gpt or repr(prompts[-1][len(after) :]).count("'signature'") == 4  # all since the request


def test_anthropic_takes_a_trimmed_history(camer, openai_server):
    chat(camer, claude(openai_server), keep_turns=2)
    assert all("My name is Ana." in request["messages"][0]["content"] for request in openai_server.requests)


def test_the_server_does_refuse_a_block_that_moves(camer, openai_server):
    @wrap_model_call
    def mark_the_newest(request, handler):
        *earlier, newest = request.messages
        return handler(request.override(messages=[*earlier, HumanMessage(f"New: {newest.text}")]))

    with pytest.raises(anthropic.BadRequestError, match="thinking block"):
        chat(camer, claude(openai_server), mark_the_newest)


def test_the_block_follows_a_tool_s_result(camer, openai_server):
    camer.add(HOME, user_id="ana")
    call = calls()
    result = {"type": "tool_result", "tool_use_id": call.tool_calls[0]["id"], "content": "Rain."}
    agent = create_agent(claude(openai_server), middleware=[CamerMiddleware(camer, "ana")])
    agent.invoke(says(RAIN, call, HumanMessage([result, {"type": "text", "text": WHERE}])))
    first, block, _ = openai_server.requests[0]["messages"][-1]["content"]
    assert first == result and HOME in block["text"]
