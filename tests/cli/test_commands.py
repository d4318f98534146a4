import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from camer_integrations import Camer
from camer_integrations.cli import main

SHELLFISH, GHENT = "I'm allergic to shellfish.", "I live in Ghent."
TERMINAL = {"TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "COLUMNS": "80", "TERM": "xterm"}
READERS = ["list", "users", "search x", "explain x", "forget x", "pin x", "erase --yes", "export", "report"]


def unstyled(output):
    return re.sub(r"\x1b\[[\d;]*m", "", output)


def test_remember_says_what_it_kept_and_why(cli):
    output = cli.ok("remember", SHELLFISH)
    [memory] = cli.json("list")
    assert f"Admitted: {SHELLFISH}" in output and "Kept as" in output and memory["id"] in output
    assert [d["action"] for d in cli.json("remember", "Thanks!")["decisions"]] == ["rejected"]
    assert cli.json("remember", "--as-is", "Thanks!")["text"] == "Thanks!"
    assert cli.texts() == [SHELLFISH, "Thanks!"]


def test_options_after_the_command_win_over_those_before_it_and_the_environment(cli, store):
    for user in ("ana", "ben", "cy"):
        store.add(f"I am {user}.", user_id=user)
    assert cli.texts() == ["I am ana."]
    assert '"I am ben."' in cli.ok("--json", "--user", "ben", "list")
    assert '"I am cy."' in cli.ok("--user", "ben", "list", "--user", "cy", "--json")
    assert cli.ok("--store", "memory.db", "users", CAMER_STORE="other.db") == "ana\nben\ncy\n"
    assert cli.json("users", "--store", "memory.db", CAMER_STORE=None, CAMER_USER=None) == ["ana", "ben", "cy"]


@pytest.mark.parametrize("command", READERS)
def test_a_mistyped_store_is_not_created(cli, command):
    assert "no store at memroy.db" in cli.error(*command.split(), "--store", "memroy.db")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("args", "env", "cause"),
    [
        (["list"], {"CAMER_STORE": None}, "Give --store or set CAMER_STORE"),
        (["remember", GHENT], {"CAMER_USER": None}, "Give --user or set CAMER_USER"),
        (["erase", "--yes", "--user", ""], {}, "empty"),
        (["remember", " "], {}, "empty"),
        (["lsit"], {}, "No such command"),
        (["list", "--all"], {}, "camer list --help"),
        (["search", "x", "-k", "0"], {}, "-k"),
        (["import", "absent.json"], {}, "absent.json"),
        (["list", "--store", __file__], {}, "not a Camer store"),
        (["list", "--store", "mysql://x"], {}, "Unknown kind of store"),
        (["remember", GHENT, "--llm", "gpt"], {}, "openai:MODEL"),
    ],
)
def test_errors_are_one_line(cli, args, env, cause):
    assert cause in cli.error(*args, **env)
    assert not list(Path().iterdir())


def test_a_mistyped_chroma_folder_is_not_created(cli, tmp_path):
    for folder in (tmp_path / "memroy", "./memroy"):
        assert "no store at" in cli.error("list", "--store", f"chroma://{folder}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("store", ["host=db password=hunter2", "postgresql:/ana:hunter2@db/camer"])
def test_a_mistyped_url_does_not_show_its_password(cli, store):
    assert "hunter2" not in cli.error("list", "--store", store)


def test_an_unforeseen_error_is_one_line_too(cli, monkeypatch):
    monkeypatch.setattr(Camer, "users", lambda _: 1 / 0)
    assert "ZeroDivisionError" in cli.error("users", "--store", ":memory:")


def test_search_and_explain_show_the_engines_numbers_and_change_nothing(cli, store):
    store.add([GHENT, "My sister plays the cello."], user_id="ana")
    before, query = store.export(user_id="ana"), "Where do I live?"
    hit = store.search(query, user_id="ana").hits[0]
    [decision] = store.assess(SHELLFISH, user_id="ana").decisions

    assert cli.ok("search", query).splitlines()[1].split()[0] == hit.memory.id
    [shown] = cli.json("explain", "--query", query, "-k", "1")["hits"]
    assert (shown["rank"], shown["cosine"], shown["gate"]) == (1, hit.cosine, hit.gate)
    numbers = f"1 {hit.score:.2f} {hit.cosine:.2f} {hit.jaccard:.2f} {hit.gate:.2f}* 1.00 {GHENT}"
    assert numbers in " ".join(cli.ok("explain", "--query", query).split())

    explained = " ".join(cli.ok("explain", "--text", SHELLFISH).split())
    assert f"type prior {decision.factors.type_prior:.2f} {store.settings.policy.type_prior:.2f}" in explained
    assert f"score {decision.score:.2f}" in explained and "As a query" not in explained
    assert {"hits", "decisions"} <= cli.json("explain", SHELLFISH).keys()
    assert store.export(user_id="ana") == before


def test_search_shows_standing_instructions(cli):
    cli.ok("remember", "From now on, always answer in French.")
    assert "always answer in French" in cli.ok("search", "What is 17 times 23?").split("Standing instruction")[1]


def test_forget_and_pin_change_all_of_the_ids_or_none(cli, store):
    first, second = (memory.id for memory in store.add([GHENT, "I keep bees."], user_id="ana"))
    [bens] = store.add("I live in Oslo.", user_id="ben")
    for command in ("forget", "pin"):
        assert bens.id in cli.error(command, first, bens.id)
    assert [memory["pinned"] for memory in cli.json("list")] == [False, False]
    assert cli.ok("pin", first, second) == "Pinned 2 memories.\n"
    cli.ok("pin", "--unpin", second)
    assert [memory["pinned"] for memory in cli.json("list")] == [True, False]
    assert cli.json("forget", first, first) == {"forgotten": [first]}
    assert cli.texts() == ["I keep bees."]


def test_erase_needs_a_terminal_or_yes(cli, store):
    store.add(GHENT, user_id="ana")
    store.add(GHENT, user_id="ben")
    assert "--yes" in cli.error("erase", input="y\n")
    assert "no user 'anna'" in cli.ok("erase", "--yes", "--user", "anna")
    assert store.users() == ["ana", "ben"]
    assert cli.json("erase", "--yes") == {"user_id": "ana", "erased": 1}
    assert store.users() == ["ben"]


@pytest.mark.parametrize("env", [{}, TERMINAL])
@pytest.mark.parametrize("command", ["list", "users", "search", "explain", "remember", "forget", "list --json"])
def test_text_stays_text(cli, store, command, env):
    text = "Ghent [bold]:smile:[/x] \x1b[2J\x1b]0;t\x07 \x9b31m \u202eabc\u2066\r\nend"
    store.add(text, user_id=text)
    args = command.split() if command.startswith(("list", "users")) else [command, text]
    output = unstyled(cli(*args, "--user", text, **env).output)
    assert "[bold]:smile:[/x]" in output
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\u2066]", output)


@pytest.mark.parametrize("command", ["list", "search Ghent", "explain Ghent"])
def test_tables_fit_80_columns_and_cut_nothing(cli, store, command):
    store.add(f"I live in Ghent, {'near the river, ' * 8}at {'z' * 100}", user_id="ana")
    output = unstyled(cli.ok(*command.split(), **TERMINAL))
    assert max(map(len, output.splitlines())) <= 80
    assert output.count("z") == 100 and "…" not in output


def test_managing_a_store_needs_no_embedder(cli):
    with Camer("memory.db", embedder=lambda texts: [[len(text), text.count("e"), 1] for text in texts]) as camer:
        [memory] = camer.add(GHENT, user_id="ana")
    assert "made with the embedder" in cli.error("search", "Ghent")
    for command in ("list", "users", "export", "report", f"pin {memory.id}", f"forget {memory.id}", "erase -y"):
        cli.ok(*command.split(), CAMER_EMBEDDER="/no/such/model")


def test_embedder_and_llm_reach_the_engine(cli, openai_server):
    env = {"OPENAI_BASE_URL": openai_server.url, "OPENAI_API_KEY": "test"}
    [decision] = cli.json("remember", SHELLFISH, "--llm", "openai:judge", **env)["decisions"]
    assert [request["model"] for request in openai_server.requests] == ["judge"]
    assert decision["scorer"] == "fallback"  # "OK." is no verdict

    openai_server.respond = lambda _: (400, {"error": {"message": "no model of that name"}})
    assert "no model of that name" in cli.error("search", "x", CAMER_EMBEDDER="openai:e1", **env)
    assert openai_server.requests[-1]["model"] == "e1"


def test_the_docs_name_every_command_and_option():
    page = (Path(__file__).parents[2] / "docs/cli.md").read_text(encoding="utf-8")
    commands = {name: command for name, command in main.commands.items() if name != "bench"}
    options = {o for command in (main, *commands.values()) for p in command.params for o in p.opts if o[0] == "-"}
    assert {name for name in commands if not re.search(rf"`camer {name}\b", page)} == set()
    assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", page)) == options | {"--help"}


def test_sweep_and_a_nested_erase(cli, store):
    for user_id in ("store:ana", "store:ana.notes", "store:anabel"):
        store.add(GHENT, user_id=user_id)
        store.add(SHELLFISH, user_id=user_id, expires_at=datetime(2020, 1, 1, tzinfo=UTC))
    assert (cli.ok("sweep"), cli.json("sweep")) == ("Deleted 3 memories.\n", {"deleted": 0})
    erased = cli.ok("erase", "--user", "store:ana", "--nested", "-y")
    assert erased == "Erased the user 'store:ana', 1 id under it, and their 2 memories.\n"
    assert store.users() == ["store:anabel"]
