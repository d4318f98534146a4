"""`camer ui` as a process, in a real browser."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

BEES, TOWN = "I keep bees.", "I live in Ghent."


@pytest.fixture
def page(browser, address):
    """Also checks that the page asks nothing of another server, and throws nothing."""
    requests, problems = [], []
    with browser.new_page(viewport={"width": 360, "height": 700}) as page:
        expect.set_options(timeout=60_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", problems.append)
        page.goto(address)
        expect(shown(page)).to_have_text([TOWN, BEES])
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert ({urlsplit(url).netloc for url in requests}, problems) == ({urlsplit(address).netloc}, [])


def shown(page):
    return page.locator("#memories summary .text")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_edit_pin_forget_and_undo_by_keyboard(page, store):
    page.locator("summary", has_text=TOWN).focus()
    press(page, "Enter", "Tab", "Enter")
    page.get_by_label("New text").fill("I live in <b>Oulu</b>.")
    store.recall("Where do I live?", user_id="ana")  # another process rewrites the very memory meanwhile
    store.add("I play the tuba.", user_id="ana")
    expect(shown(page)).to_have_count(3)
    press(page, "Tab", "Enter")
    expect(page.get_by_role("listitem")).to_contain_text([TOWN])
    press(page, "Tab", "Enter")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    town = store.memories(user_id="ana")[1]
    assert (town.text, town.pinned, page.locator("b").count()) == ("I live in <b>Oulu</b>.", True, 0)

    press(page, "Tab", "Enter")
    expect(page.get_by_role("button", name="Undo")).to_be_focused()
    assert store.get([town.id], user_id="ana") == []
    press(page, "Enter")
    expect(shown(page)).to_have_count(3)
    assert store.get([town.id], user_id="ana") == [town]
    assert [old.text for old in store.history(town.id, user_id="ana")] == [TOWN]


def test_a_message_is_tried_and_nothing_changes(page, store):
    before = store.export(user_id="ana")
    page.get_by_label("Message", exact=True).fill("I moved to Lyon. Where did I live before?")
    press(page, "Enter")
    expect(page.locator(".admission")).to_contain_text(re.compile("Admitted: I moved to Lyon.*Utility"))
    expect(page.locator(".recall")).to_contain_text(re.compile("Ghent.*Cosine"))
    assert store.export(user_id="ana") == before


def test_choose_a_user_and_erase_them_after_confirming(page, store):
    page.get_by_label("User", exact=True).fill("ben")
    press(page, "Enter")
    expect(shown(page)).to_have_text(["I live in Oslo."])
    for answer, users in (("Cancel", ["ana", "ben"]), ("Erase for good", ["ana"])):
        page.get_by_role("button", name="Erase this user").click()
        expect(page.get_by_role("dialog")).to_contain_text("Erase ben and their 1 memory?")
        page.get_by_role("button", name=answer).click()
        expect(page.get_by_text("Nothing is remembered")).to_be_visible(visible=answer != "Cancel")
        assert store.users() == users


def test_a_failed_change_is_shown_and_the_typing_is_kept(page):
    page.get_by_text(BEES).click()
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("New text").fill(" ")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("text")
    expect(page.get_by_label("New text")).to_be_visible()


def test_a_hundred_thousand_memories(page, store):
    header, record, _ = store.export(user_id="ana")
    start = datetime(2015, 1, 1, tzinfo=UTC)
    notes = [
        record | {"id": f"m{n}", "text": f"Note {n:05}.", "said_at": (start + timedelta(minutes=n)).isoformat()}
        for n in range(99_998)
    ]
    store.load([header | {"memories": len(notes)}, *notes])
    expect(page.get_by_role("status")).to_have_text("100,000 memories")
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("Page 2 of 2,000")).to_be_visible()
    expect(shown(page).first).to_have_text("Note 99949.")
    page.get_by_label("Search").fill("note 00042.")
    expect(shown(page)).to_have_text(["Note 00042."])
