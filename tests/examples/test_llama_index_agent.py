import os
import subprocess
import sys
from pathlib import Path

import pytest
from llama_index.llms.openai_like import OpenAILike

from camer_integrations import Camer, Usage
from tests.helpers import A_FACT

EXAMPLE = Path(__file__).parents[2] / "examples" / "llama_index_agent.py"
FACT = "I'm allergic to shellfish."


def run(folder, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")} | variables
    command = [sys.executable, EXAMPLE, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("by_flag", [True, False])
def test_the_second_conversation_is_sent_what_the_first_one_taught(tmp_path, openai_server, by_flag):
    flags = ["--base-url", openai_server.url] if by_flag else []
    result = run(tmp_path, *flags, OPENAI_API_KEY="test-key", OPENAI_BASE_URL=openai_server.url)

    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[-2:] == ["bot> OK.", f"remembered: {FACT}"]
    system, question = openai_server.requests[1]["messages"]
    assert (system["role"], question["role"]) == ("system", "user")
    assert FACT in question["content"]
    assert openai_server.headers[0]["Authorization"] == f"Bearer {'unused' if by_flag else 'test-key'}"
    assert list(tmp_path.iterdir()) == []


def test_with_no_server_it_says_what_to_set(tmp_path):
    result = run(tmp_path)
    assert result.returncode == 2
    assert "set OPENAI_API_KEY or give --base-url" in result.stderr


def test_the_examples_llm_can_rate_memories_and_reports_the_servers_token_counts(openai_server):
    openai_server.respond = lambda request: A_FACT
    llm = OpenAILike(model="scripted", api_base=openai_server.url, api_key="unused", is_chat_model=True)
    with Camer(":memory:", llm=llm) as camer:
        result = camer.remember(FACT, user_id="ana")
    assert [(decision.action, decision.scorer) for decision in result.decisions] == [("admitted", "llm")]
    assert result.usage == Usage(calls=1, prompt_tokens=100, completion_tokens=7)
