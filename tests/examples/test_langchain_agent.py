import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "langchain_agent.py"


def test_the_second_conversation_is_told_of_the_first(tmp_path, monkeypatch, openai_server, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", openai_server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    runpy.run_path(str(EXAMPLE))
    [message] = openai_server.requests[1]["messages"]
    assert "allergic to shellfish" in message["content"] and message["content"].endswith("What should I cook tonight?")
    assert capsys.readouterr().out.endswith('Remembered: ["I\'m allergic to shellfish."]\n')
