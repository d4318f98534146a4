"""Run the code in the README and the docs, a page at a time, against a scripted OpenAI server."""

import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from camer_integrations import Settings
from camer_integrations.models.thresholds import load_thresholds

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
DATE = r"(\w+day )?\d+ [A-Z]\w+ \d{4}"


def code_of(page):
    return re.findall(
        r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def run(blocks, folder, server):
    environment = os.environ | {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "unused"}
    command = [sys.executable, "-c", "\n".join(blocks)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=lambda page: page.name)
def test_a_page_s_code_runs(page, tmp_path, openai_server):
    run(code_of(page), tmp_path, openai_server)


@pytest.mark.parametrize(
    ("name", "blocks"), [("README.md", 1), ("docs/tutorial.md", None)], ids=["quickstart", "tutorial"]
)
def test_it_prints_what_the_page_shows(name, blocks, tmp_path, openai_server):
    shown = "".join(re.findall(r"^```text\n(.*?)^```", (ROOT / name).read_text("utf-8"), re.DOTALL | re.MULTILINE))
    printed = run(code_of(ROOT / name)[:blocks], tmp_path, openai_server)
    assert re.sub(DATE, "", printed) == re.sub(DATE, "", shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_settings_page_gives_every_default():
    rows = dict(re.findall(r"^\| `(\w+)` \| `?([^|`]+)`? \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE))
    defaults = {field.name: getattr(Settings(), field.name) for field in fields(Settings)}
    plain = {name: repr(value).replace("'", '"') for name, value in defaults.items() if name in rows}
    assert plain.keys() == defaults.keys()
    assert {name for name in plain if rows[name] != plain[name]} == {
        "policy",
        "count_tokens",
        "cache_bytes",
        "keep_hidden",
    }


def test_the_table_of_thresholds_is_of_the_shipped_models():
    rows = re.findall(
        r"^\| [\w -]+ \| `(\w+)` \| ([\d.]+) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
    )
    shown = sorted((name, float(value)) for name, value in rows if name != "need")  # that one is among its weights
    assert shown == sorted(load_thresholds()._asdict().items())
