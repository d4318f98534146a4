import runpy
from pathlib import Path

import pytest

from tests.openai_server import completion

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def prompts_of(tmp_path, monkeypatch, openai_server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", openai_server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")

    def run(name):
        runpy.run_path(str(EXAMPLES / name))
        last = (request["messages"][-1] for request in openai_server.requests)
        return [message["content"] for message in last if message["role"] == "user"]

    return run


def test_a_customer_reads_their_own_company_and_no_one_else(prompts_of):
    _, ana, ben, elsewhere = prompts_of("support_graph.py")
    assert [("7731" in p, "30 days" in p, "14 days" in p) for p in (ana, ben, elsewhere)] == [
        (True, True, False),
        (False, True, False),
        (False, False, True),
    ]


def test_projects_stay_apart_and_a_tool_s_output_is_recalled(prompts_of, openai_server):
    def respond(request):
        if not request["messages"][-1]["content"].endswith("Run the tests."):
            return "OK."
        reply, call = completion(None), {"name": "run_tests", "arguments": "{}"}
        reply["choices"][0]["message"]["tool_calls"] = [{"id": "1", "type": "function", "function": call}]
        return reply

    openai_server.respond = respond
    *_, shop, ledger = prompts = prompts_of("coding_agent.py")
    assert all("as a diff" in prompt for prompt in prompts)
    assert ("checkout.spec.ts" in shop, "poetry" in shop) == (True, False)
    assert ("poetry" in ledger, "pnpm" in ledger, "checkout" in ledger) == (True, False, False)
