"""The report, in a real browser."""

import stat
from datetime import UTC, datetime
from pathlib import Path

import pytest
from playwright.sync_api import expect

SHELLFISH, TOWN, CELLO = "I'm allergic to shellfish.", "I live in Jyväskylä.", "My sister plays the cello."


@pytest.fixture
def open_report(cli, browser):
    """Also checks that the page asks for nothing else and reports no error."""
    context, requests, problems = browser.new_context(offline=True), [], []

    def open_(*args):
        cli.ok("report", *args)
        page = context.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.goto(Path("camer-report.html").resolve().as_uri())
        return page

    yield open_
    context.close()
    assert (len(requests), problems) == (1, [])


@pytest.fixture
def page(store, open_report):
    store.remember(SHELLFISH, user_id="ana", at=datetime(2024, 1, 5, tzinfo=UTC))
    store.add(CELLO, user_id="ana", at=datetime(2024, 6, 20, tzinfo=UTC))
    [town] = store.add("I live in Ghent.", user_id="ana", at=datetime(2023, 1, 1, tzinfo=UTC))
    store.update(town.id, TOWN, user_id="ana", at=datetime(2024, 6, 1, tzinfo=UTC))
    store.add("I live in Oslo.", user_id="ben")
    for _ in range(5):
        store.recall("Where do I live?", user_id="ana", k=1)
    return open_report()


def shown(page):
    return page.locator("summary .text")


def test_search_sort_and_timeline(page):
    expect(shown(page)).to_have_text([CELLO, TOWN, SHELLFISH])
    for order, first in [("Oldest", SHELLFISH), ("Lowest weight", CELLO), ("Most reinforced", TOWN)]:
        page.get_by_label("Sort by").select_option(label=order)
        expect(shown(page).first).to_have_text(first)
    for words, found in [("JYVASKYLA live", [TOWN]), ("ghent", [TOWN]), ("oslo", []), ("", [TOWN, SHELLFISH, CELLO])]:
        page.get_by_label("Search").fill(words)
        expect(shown(page)).to_have_text(found)
    expect(page.locator("#timeline button")).to_have_count(6)
    page.get_by_role("button", name="2024-06: 2 memories").click()
    expect(page.get_by_role("status")).to_have_text("2 of 3 memories, from 2024-06")
    page.get_by_role("button", name="Show all dates").click()
    page.get_by_label("Kind").select_option("health")
    expect(shown(page)).to_have_text([SHELLFISH])


def test_weights_factors_and_history(page, store):
    shellfish, cello, _ = store.memories(user_id="ana")
    assert cello.weight < 0.99
    expect(page.locator("summary", has_text=CELLO)).to_contain_text(f"Weight{cello.weight:.2f}")
    page.get_by_text(SHELLFISH).click()
    expect(page.locator("[open] dt:text('Utility') + dd")).to_have_text(f"{shellfish.factors.utility:.2f}")
    page.get_by_text(TOWN).click()
    expect(page.get_by_role("listitem")).to_have_text(["2023-01-01I live in Ghent."])
    assert "Oslo" not in Path("camer-report.html").read_text(encoding="utf-8")
    assert stat.S_IMODE(Path("camer-report.html").stat().st_mode) == 0o600


def test_light_and_dark(page):
    def red_of(name):
        return int(page.evaluate(f"getComputedStyle(document.body).{name}")[4:].split(",")[0])

    assert red_of("backgroundColor") > 200 > 50 > red_of("color")
    page.emulate_media(color_scheme="dark")
    assert red_of("color") > 200 > 50 > red_of("backgroundColor")


def test_text_stays_text_and_fits_a_phone(store, open_report):
    text = "</script></title><!--<script><img src=x onerror=console.log(1)> $data &amp; " + "w" * 300
    [memory] = store.add(text, user_id=text, metadata={text: text})
    store.update(memory.id, f"{text}!", user_id=text)
    page = open_report("--user", text)
    page.set_viewport_size({"width": 320, "height": 600})
    page.locator("summary").click()
    assert page.locator(".text").all_text_contents() == [f"{text}!", text]
    assert page.title() == f"Memories of {text}"
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_policy_stops_what_is_not_the_pages_own(cli, store, browser):
    cli.ok("report")
    path = Path("camer-report.html").resolve()
    planted = "<script>document.title = 'ran'</script></body>"
    path.write_text(path.read_text(encoding="utf-8").replace("</body>", planted), encoding="utf-8")
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert page.title() == "Memories of ana"


def test_no_memories(store, open_report):
    page = open_report()
    expect(page.get_by_text("Nothing is remembered")).to_be_visible()
    expect(page.get_by_label("Search")).to_be_hidden()


def test_a_message_can_be_explained(store, open_report):
    store.add(TOWN, user_id="ana")
    page = open_report("--explain", "Where do I live?")
    [hit] = store.search("Where do I live?", user_id="ana").hits
    expect(page.locator(".recall dt:text('Cosine') + dd")).to_have_text(f"{hit.cosine:.2f}")
    expect(page.get_by_role("button", name="Try")).to_be_hidden()
