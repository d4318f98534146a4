"""The report, in a real browser."""

import stat
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.sync_api import expect

from camer_integrations import Camer, Settings

SHELLFISH, TOWN, CELLO = "I'm allergic to shellfish.", "I live in Jyväskylä.", "My sister plays the cello."
TIP = "Fish sauce often holds shrimp, so read the label before you cook with it."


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


def test_it_opens_on_the_person(store, open_report):
    long_ago = datetime(2024, 1, 5, tzinfo=UTC)
    old, rule = store.add(["I live in Ghent.", "Always answer in Dutch."], user_id="ana", at=long_ago)
    store.add("I have an exam tomorrow.", user_id="ana", at=long_ago, kind="plan")
    [town] = store.add(TOWN, user_id="ana")
    [new_rule] = store.add("Always answer in French.", user_id="ana", kind="instruction")
    plans = ["I fly to Lisbon in three weeks.", "I see the dentist tomorrow."]
    store.add(plans, user_id="ana", kind="plan")
    store.update(old.id, user_id="ana", outdated_by=town.id)
    store.update(rule.id, user_id="ana", kind="instruction", outdated_by=new_rule.id)
    page = open_report()
    profile = [memory.text for memory in store.profile(user_id="ana").memories]
    assert TOWN in profile
    expect(page.locator(".profile a")).to_have_text(profile)
    expect(page.locator(".standing a")).to_have_text([new_rule.text])
    expect(page.locator(".upcoming a")).to_have_text(plans[::-1])
    expect(page.locator("article", has_text="exam").locator(".mark")).to_have_text("Past")
    expect(page.locator("h3:text-is('Home') + article")).to_contain_text(f"{old.text}Outdated")
    page.get_by_label("State").select_option("past")
    expect(shown(page)).to_have_text(["I have an exam tomorrow."])

    page.locator(".profile").get_by_role("link", name=TOWN).click()
    expect(shown(page)).to_have_text([old.text, TOWN])
    expect(page.locator("article [open] summary")).to_be_focused()
    expect(page.locator("article [open] summary")).to_contain_text(f"{TOWN}Current")
    expect(page.locator("article").get_by_role("button", include_hidden=True)).to_have_count(0)


def test_a_long_chain_is_cut_and_passes_over_what_is_hidden(store, open_report):
    weights = store.add([f"I weigh {kilos} kg." for kilos in range(70, 78)], user_id="ana")
    for old, new in pairwise(weights):
        store.update(old.id, user_id="ana", outdated_by=new.id)
    store.update(weights[5].id, user_id="ana", hidden=True)
    page = open_report()
    expect(shown(page)).to_have_text([weights[n].text for n in (2, 3, 4, 6, 7)])
    page.get_by_role("link", name="Show all 7 values").click()
    expect(shown(page)).to_have_count(7)
    page.get_by_role("link", name="Hidden", exact=True).click()
    expect(shown(page)).to_have_text([weights[5].text])
    expect(page.get_by_role("button", name="Restore")).to_have_count(0)


def test_sort_filter_and_go_back(page):
    for order, first in [("Newest", CELLO), ("Oldest", SHELLFISH), ("Lowest weight", CELLO), ("Most reinforced", TOWN)]:
        page.get_by_label("Order").select_option(label=order)
        expect(shown(page).first).to_have_text(first)
    page.get_by_text("Timeline").click()
    expect(page.locator("#timeline button")).to_have_count(6)
    page.get_by_role("button", name="2024-06: 2 memories").click()
    expect(page.get_by_role("status")).to_have_text("2 of 3 memories")
    expect(page.get_by_label("Said until")).to_have_value("2024-06-30")
    page.get_by_role("link", name="Show all").click()
    page.get_by_role("combobox", name="Topic", exact=True).select_option("home")
    expect(shown(page)).to_have_text([TOWN])
    page.go_back()
    page.get_by_label("Kind").select_option("health")
    page.get_by_role("link", name="Hidden", exact=True).click()
    expect(shown(page)).to_have_count(0)
    page.go_back()
    expect(page.get_by_label("Kind")).to_have_value("health")
    expect(shown(page)).to_have_text([SHELLFISH])


def test_search_reads_the_words_however_they_are_typed(store, open_report):
    texts = ["My dad’s from Łódź.", 'I read "Dune" in Tromsø.', "I'm on Große Straße.", TOWN]
    *_, town = store.add([*texts[:3], "I live in Ghent."], user_id="ana")
    store.update(town.id, TOWN, user_id="ana")
    page = open_report()
    searches = [["dad's", "dads", "lodz"], ["“dune”", '"in tromso"'], ["I’m", "strasse"], ["JYVASKYLA live", "ghent"]]
    for text, ways in zip(texts, searches, strict=True):
        for words in ways:
            page.get_by_label("Search").fill(words)
            expect(shown(page)).to_have_text([text])
    page.get_by_label("Search").fill(town.id[-6:])
    expect(shown(page)).to_have_count(0)


def test_the_archive_is_counted_apart(open_report):
    with Camer("memory.db", settings=Settings(archive=True)) as camer:
        camer.remember([{"role": "user", "content": SHELLFISH}, {"role": "assistant", "content": TIP}], user_id="ana")
    page = open_report()
    expect(page.locator("#totals")).to_have_text("1 memory. 1 passage in the archive.")
    expect(shown(page)).to_have_text([SHELLFISH])
    page.get_by_role("link", name="Archive").click()
    expect(shown(page)).to_have_text([TIP])


def test_weights_factors_and_history(page, store):
    shellfish, cello, _ = store.memories(user_id="ana")
    assert cello.weight < 0.99
    expect(page.locator("article", has_text=CELLO).locator(".weight")).to_have_text(f"{cello.weight:.2f}")
    shown(page).get_by_text(SHELLFISH).click()
    expect(page.locator("[open] dt:text('Utility') + dd")).to_have_text(f"{shellfish.factors.utility:.2f}")
    shown(page).get_by_text(TOWN).click()
    expect(page.locator("article").get_by_role("listitem")).to_have_text(["2023-01-01I live in Ghent."])
    assert "Oslo" not in Path("camer-report.html").read_text(encoding="utf-8")
    assert stat.S_IMODE(Path("camer-report.html").stat().st_mode) == 0o600


def test_a_mistyped_user_overwrites_no_report(cli, store):
    store.add(TOWN, user_id="ana")
    cli.ok("report")
    assert "no user 'anna'" in cli.error("report", "--user", "anna")
    assert "I live in" in Path("camer-report.html").read_text(encoding="utf-8")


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
    page.locator("article summary").click()
    assert page.locator(".text").all_text_contents() == [f"{text}!", text]
    assert page.title() == f"Memories of {text}"
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_policy_stops_what_is_not_the_pages_own(cli, store, browser):
    store.add(TOWN, user_id="ana")
    cli.ok("report")
    path = Path("camer-report.html").resolve()
    planted = "<script>document.title = 'ran'</script></body>"
    path.write_text(path.read_text(encoding="utf-8").replace("</body>", planted), encoding="utf-8")
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert page.title() == "Memories of ana"


def test_no_memories(store, open_report):
    store.remember("Thanks!", user_id="ana")
    page = open_report()
    expect(page.get_by_text("Nothing is remembered")).to_be_visible()
    expect(page.get_by_label("Search")).to_be_hidden()


def test_a_message_can_be_explained(store, open_report):
    store.add(TOWN, user_id="ana")
    page = open_report("--explain", "Where do I live?")
    [hit] = store.search("Where do I live?", user_id="ana").hits
    expect(page.locator(".hits td:text-is('Cosine') + td")).to_have_text(f"{hit.cosine:.2f}")
    expect(page.get_by_role("button", name="Try")).to_be_hidden()
