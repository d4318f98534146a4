"""`camer ui` as a process, in a real browser. test_report.py has the views and filters that need no server."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.services import free_port

BEES, TOWN, MOVE = "I keep bees.", "I live in Ghent.", "I live in Lyon now."


@pytest.fixture
def page(browser, address):
    """Also checks that the page fits a phone, asks nothing of another server, and throws nothing."""
    requests, problems = [], []
    with browser.new_page(viewport={"width": 360, "height": 700}) as page:
        expect.set_options(timeout=60_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(f"{address}#order=newest")
        expect(shown(page)).to_have_text([TOWN, BEES])
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert ({urlsplit(url).netloc for url in requests}, problems) == ({urlsplit(address).netloc}, [])


def shown(page):
    return page.locator("#memories summary .text")


def card(page, text):
    return page.locator("article", has=page.locator("summary .text", has_text=text))


def opened(page, text):
    card(page, text).locator("summary").click()
    return card(page, text)


def click(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def view(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def try_out(page, text):
    view(page, "Try a message")
    page.get_by_label("Message", exact=True).fill(text)
    press(page, "Enter")


def stored(store, text):
    return next(memory for memory in store.memories(user_id="ana") if memory.text == text)


def load_notes(store, count):
    header, record, *_ = store.export(user_id="ana")
    start = datetime(2015, 1, 1, tzinfo=UTC)
    notes = [
        record | {"id": f"m{n}", "text": f"Note {n:05}.", "said_at": (start + timedelta(hours=n)).isoformat()}
        for n in range(count)
    ]
    store.load([header | {"memories": count}, *notes])


def test_edit_pin_forget_and_undo_by_keyboard(page, store):
    before = stored(store, TOWN)
    card(page, TOWN).locator("summary").focus()
    press(page, "Enter", "Tab", "Enter")
    page.get_by_label("New text").fill("I live in <b>Gent</b>.")
    store.recall("Where do I live?", user_id="ana")  # another process rewrites the very memory meanwhile
    store.add("I play the tuba.", user_id="ana")
    expect(page.get_by_role("status")).to_have_text("3 memories")
    press(page, "Tab", "Enter")
    expect(card(page, "Gent").get_by_role("listitem")).to_contain_text([TOWN])
    press(page, "Tab", "Tab", "Enter")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    [town] = store.get([before.id], user_id="ana")
    assert (town.text, town.said_at, town.pinned) == ("I live in <b>Gent</b>.", before.said_at, True)
    assert page.locator("b").count() == 0

    press(page, "Tab", "Tab", "Enter")
    expect(page.get_by_role("button", name="Undo")).to_be_focused()
    assert store.get([town.id], user_id="ana") == []
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("Restored")
    assert store.get([town.id], user_id="ana") == [town]


def test_an_edit_can_say_that_the_fact_has_changed(page, store):
    click(opened(page, TOWN), "Edit")
    page.get_by_label("New text").fill(MOVE)
    click(page, "The fact has changed")
    expect(shown(page)).to_have_text([TOWN, MOVE, BEES])
    expect(page.locator(".mark")).to_have_text(["Outdated", "Current"])
    assert stored(store, TOWN).outdated_by == stored(store, MOVE).id


def test_mark_and_unmark_as_outdated(page, store):
    [move] = store.add(MOVE, user_id="ana")
    expect(shown(page)).to_have_count(3)
    click(opened(page, TOWN), "Mark as outdated")
    expect(page.locator(".offered button")).to_have_text([MOVE, BEES])
    click(page, MOVE)
    expect(card(page, TOWN)).to_contain_text(f"Replaced by {MOVE}")
    expect(page.locator(".profile")).not_to_contain_text(TOWN)
    assert stored(store, TOWN).outdated_by == move.id

    click(page, "Still true")
    expect(page.locator(".mark")).to_have_count(0)
    assert stored(store, TOWN).outdated_by is None

    click(opened(page, BEES), "Mark as outdated")
    page.get_by_label("What holds now?").fill("I gave the hives away.")
    click(page, "Save as a new memory")
    expect(card(page, BEES)).to_contain_text("Replaced by I gave the hives away.")


def test_set_the_kind(page, store):
    opened(page, BEES).get_by_label("Its kind").select_option("instruction")
    expect(page.locator(".standing")).to_contain_text(BEES)
    assert stored(store, BEES).kind == "instruction"


def test_a_secret_in_an_edit_is_removed_and_said_so(page, store):
    click(opened(page, BEES), "Edit")
    page.get_by_label("New text").fill("I keep bees. My password is Tr0ub4dor&3")
    click(page, "Save the wording")
    expect(page.get_by_role("alert")).to_contain_text("without the secret")
    expect(shown(page).last).to_contain_text("[secret]")
    assert "Tr0ub4dor" not in str(store.export(user_id="ana"))


def test_a_failed_change_is_shown_and_the_typing_is_kept(page):
    click(opened(page, BEES), "Edit")
    page.get_by_label("New text").fill(" ")
    click(page, "Save the wording")
    expect(page.get_by_role("alert")).to_contain_text("Write some text")
    expect(page.get_by_label("New text")).to_be_visible()


def test_a_cancelled_edit_shows_what_was_written_meanwhile(page, store):
    click(opened(page, BEES), "Edit")
    store.update(stored(store, BEES).id, "I keep wasps.", user_id="ana")
    store.add("I play the tuba.", user_id="ana")
    expect(page.get_by_role("status")).to_have_text("3 memories")
    press(page, "Escape")
    expect(shown(page)).to_have_text(["I play the tuba.", "I keep wasps.", TOWN])


def test_a_double_click_hides_one_memory_and_names_it(page, store):
    opened(page, BEES)
    opened(page, TOWN).get_by_role("button", name="Forget").hover()
    page.mouse.down()
    page.mouse.up()
    expect(shown(page)).to_have_text([BEES])
    card(page, BEES).get_by_role("button", name="Forget").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.get_by_role("alert")).to_contain_text(f"Hid {TOWN}")
    click(card(page, BEES), "Pin")  # steps run in order, so a second hiding would be done by the time this is
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    assert [memory.text for memory in store.memories(user_id="ana", hidden=True)] == [TOWN]


def test_hidden_memories_are_restored_or_deleted_after_a_reload(page, store):
    town = stored(store, TOWN)
    click(opened(page, TOWN), "Forget")
    expect(shown(page)).to_have_text([BEES])
    store.update(stored(store, BEES).id, user_id="ana", hidden=True)  # as a request in a chat does
    page.reload()
    view(page, "Hidden")
    expect(shown(page)).to_have_text([TOWN, BEES])
    expect(card(page, TOWN)).to_contain_text(f"until {datetime.now(UTC) + timedelta(days=30):%Y-%m-%d}")
    click(card(page, TOWN), "Restore")
    expect(shown(page)).to_have_text([BEES])
    for answer, left in (("Cancel", 1), ("Delete for good", 0)):
        click(page, "Delete now")
        expect(page.get_by_role("dialog")).to_contain_text(BEES)
        click(page, answer)
        expect(shown(page)).to_have_count(left)
        assert store.count(user_id="ana", hidden=True) == left
    assert [replace(memory, weight=town.weight) for memory in store.memories(user_id="ana")] == [town]


def test_a_question_is_explained_and_follows_an_edit(page, store):
    store.add("Always answer in French.", user_id="ana", kind="instruction")
    before = store.export(user_id="ana")
    try_out(page, "Where do I live?")
    expect(page.locator(".admission")).to_contain_text("Would not be kept: Where do I live?")
    expect(page.locator(".hits .result").first).to_contain_text(re.compile(f"{TOWN}.*It (is|shares) "))
    expect(page.locator(".rules")).to_contain_text("French")
    expect(page.locator(".miss")).to_contain_text(re.compile(f"{BEES}.*, but "))
    prompt = "\n\n".join(
        [store.profile(user_id="ana").text, store.search("Where do I live?", user_id="ana", k=None).text]
    )
    assert page.locator("pre").text_content() == prompt
    expect(page.get_by_role("cell", name="Nearness in meaning")).to_have_count(0)
    page.locator(".hits").get_by_text("The numbers").first.click()
    expect(page.get_by_role("cell", name="Nearness in meaning")).to_be_visible()
    assert store.export(user_id="ana") == before

    page.locator(".hits").get_by_role("link", name=TOWN).click()
    expect(shown(page)).to_have_text([TOWN])
    click(page, "Edit")
    page.get_by_label("New text").fill("I live in Gent.")
    click(page, "Save the wording")
    page.go_back()
    expect(page.locator(".hits")).to_contain_text("I live in Gent.")


def test_a_trial_says_what_would_happen_and_does_none_of_it(page, store):
    before = store.export(user_id="ana")
    try_out(page, "I've moved to Lyon, so I don't live in Ghent any more.")
    expect(page.locator(".admission")).to_contain_text(re.compile(f"Would be kept.*would mark as outdated: {TOWN}"))
    try_out(page, "Please forget that I keep bees.")
    expect(page.locator(".admission")).to_contain_text(re.compile(f"Would be (deleted|hidden).*{BEES}"))
    expect(page.locator(".admission")).not_to_contain_text(re.compile("Deleted|Hidden"))
    assert store.export(user_id="ana") == before


def test_the_address_holds_the_user_and_nothing_carries_over(page):
    try_out(page, "Where do I live?")
    expect(page.locator(".hits")).to_contain_text(TOWN)
    view(page, "Memories")
    page.get_by_label("Search").press_sequentially("bees")
    page.get_by_label("User", exact=True).fill("ben")
    press(page, "Enter")
    expect(shown(page)).to_have_text(["I live in Oslo."])
    expect(page.get_by_label("Search")).to_have_value("")
    assert "Ghent" not in page.locator("main").text_content()
    expect(page.locator("#message")).to_have_value("")
    page.reload()
    expect(shown(page)).to_have_text(["I live in Oslo."])
    page.go_back()
    expect(shown(page)).to_have_text([BEES])
    expect(page.get_by_label("Search")).to_have_value("bees")
    page.go_back()
    expect(shown(page)).to_have_count(2)


def test_a_mistyped_user_is_no_user_and_the_list_of_users_follows(page, store):
    page.get_by_label("User", exact=True).fill("anna")
    press(page, "Enter")
    expect(page.get_by_text("There is no such user")).to_be_visible()
    store.add("I row.", user_id="cy")
    store.erase(user_id="ben")
    expect(page.locator("#users option")).to_have_text(["ana", "cy"])
    page.get_by_role("link", name="cy").click()
    expect(shown(page)).to_have_text(["I row."])


def test_erase_a_user_after_confirming(page, store):
    for answer, users in (("Cancel", ["ana", "ben"]), ("Erase for good", ["ben"])):
        click(page, "Erase this user…")
        expect(page.get_by_role("dialog")).to_contain_text("Erase ana and their 2 memories?")
        click(page, answer)
        expect(page.get_by_text("There is no such user")).to_be_visible(visible=answer != "Cancel")
        assert store.users() == users
    assert "Ghent" not in page.locator("body").inner_text()


def test_paging_while_another_process_writes_repeats_and_skips_nothing(page, store):
    load_notes(store, 148)
    expect(page.get_by_role("status")).to_have_text("150 memories")
    seen = shown(page).all_text_contents()
    click(page, "Next")
    store.add([f"New {n}." for n in range(7)], user_id="ana")
    store.forget("m147", user_id="ana")
    expect(page.get_by_role("status")).to_have_text("156 memories")
    seen += shown(page).all_text_contents()
    click(page, "Next")
    seen += shown(page).all_text_contents()
    assert seen == [TOWN, BEES, *(f"Note {n:05}." for n in reversed(range(148)))]
    click(page, "Show what is new")
    expect(shown(page).first).to_have_text("New 6.")


def test_twenty_thousand_memories(page, store):
    load_notes(store, 19_998)
    expect(page.get_by_role("status")).to_have_text("20,000 memories")
    page.get_by_label("Page", exact=True).fill("200")
    press(page, "Enter")
    expect(shown(page).first).to_have_text("Note 10049.")
    page.reload()
    expect(shown(page).first).to_have_text("Note 10049.")
    page.get_by_label("Said from").fill("2016-02-01")
    page.get_by_label("Said until").fill("2016-02-01")
    expect(page.get_by_role("status")).to_have_text("24 of 20,000 memories")
    page.get_by_role("link", name="Show all").click()
    page.get_by_label("Search").fill("note 00042.")
    expect(shown(page)).to_have_text(["Note 00042."])


def test_after_a_restart_the_page_says_what_to_do(browser, store, serve):
    store.add(BEES, user_id="ana")
    port = free_port()
    with browser.new_page() as page:
        with serve("--port", port) as address:
            page.goto(address)
            expect(shown(page)).to_have_text([BEES], timeout=60_000)
        expect(page.get_by_role("alert")).to_contain_text("Start it again", timeout=60_000)
        with serve("--port", port):
            page.reload()
            expect(page.get_by_role("heading")).to_have_text("This address does not open the page")
            expect(page.get_by_role("paragraph")).to_contain_text("Open the address that 'camer ui' printed")
