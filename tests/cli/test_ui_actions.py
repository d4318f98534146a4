"""The actions of `camer ui` on each kind of store. The server is in this process, since Chroma allows only one."""

from datetime import UTC, datetime, timedelta

import pytest
from starlette.testclient import TestClient

from camer_integrations import Camer
from camer_integrations.cli.page.actions import Actions
from camer_integrations.cli.page.server import application
from tests.services import Postgres, wait_until

MARCH = datetime(2024, 3, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres", "chroma"])
def store(request, tmp_path):
    on_disk = {"sqlite": tmp_path / "memory.db", "chroma": f"chroma://{tmp_path}/chroma"}
    with Camer(on_disk.get(request.param) or request.getfixturevalue("postgres").new_store()) as camer:
        camer.add(["I keep bees.", "I live in Ghent."], user_id="ana", at=MARCH)
        camer.add("I live in Oslo.", user_id="ben")
        yield camer


@pytest.fixture
def act(store):
    served = application(Actions(store, ()), "token", None)
    client = TestClient(served, "http://127.0.0.1", headers={"Authorization": "Bearer token"})

    def act_(action, status=200, **body):
        response = client.post(f"/api/{action}", json=body if action == "users" else {"user_id": "ana"} | body)
        assert response.status_code == status, response.text
        return response.json()

    return act_


def test_changes_are_sent_once(act, store):
    bees, town = store.memories(user_id="ana")
    first = act("changes")
    assert [card["id"] for card in first["changed"]] == first["ids"] == [bees.id, town.id]
    assert town.id in first["profile"]["ids"]
    assert act("changes", version=first["version"]) == {"version": first["version"]}

    store.forget(bees.id, user_id="ana")
    [tuba] = store.add("I play the tuba.", user_id="ana")
    second = act("changes", version=first["version"])
    assert (second["ids"], [card["text"] for card in second["changed"]]) == ([town.id, tuba.id], [tuba.text])
    assert len(act("changes", version=first["version"])["changed"]) == 2  # a second tab, left behind
    assert "Ghent" not in str(act("changes", user_id="ben", version=second["version"]))
    assert act("changes", user_id="anna") == {"version": None}

    store.update(tuba.id, user_id="ana", expires_at=datetime.now(UTC) + timedelta(seconds=1))
    seen = act("changes")
    wait_until(lambda: not store.get([tuba.id], user_id="ana"))
    assert (seen | act("changes", version=seen["version"]))["ids"] == [town.id]


def test_mending(act, store):
    chat = [{"role": "assistant", "content": "When is your exam?"}, {"role": "user", "content": "Its tomorow at 9."}]
    store.remember(chat, user_id="ana", at=MARCH)
    bees, town, exam = store.memories(user_id="ana")
    assert exam.context and exam.factors
    assert act("reword", id=exam.id, text="It's tomorrow at 9.") == {"removed_secret": False}
    [mended] = store.get([exam.id], user_id="ana")
    assert (mended.text, mended.due) == ("It's tomorrow at 9.", MARCH.date() + timedelta(days=1))
    for name in ("said_at", "context", "factors", "kind", "source_ids"):
        assert getattr(mended, name) == getattr(exam, name)

    assert act("replace", id=town.id, text="I live in Lyon. My password is Tr0ub4dor&3") == {"removed_secret": True}
    assert act("reword", id=bees.id, text="I keep bees. My password is Tr0ub4dor&3") == {"removed_secret": True}
    assert "Tr0ub4dor" not in str(store.export(user_id="ana"))
    _, old, _, new = store.memories(user_id="ana")
    assert (old.text, old.said_at, old.outdated_by) == (town.text, MARCH, new.id)
    assert "outdate itself" in act("update", 400, id=new.id, outdated_by=old.id)["error"]

    act("update", id=old.id, outdated_by=False, pinned=True, kind="event")
    [old] = store.get([old.id], user_id="ana")
    assert (old.outdated_by, old.pinned, old.kind) == (None, True, "event")

    before = store.export(user_id="ana")
    for action in ("reword", "replace"):
        act(action, 404, id=town.id, text="Mine.", user_id="ben")
        for text in (" ", None, ["a", "b"]):
            act(action, 400, id=town.id, text=text)
    act("update", 400, id=town.id, kind="rumour")
    assert (store.export(user_id="ana"), store.count(user_id="ben")) == (before, 1)


def test_trying_hiding_deleting_and_erasing(act, store):
    bees, town = store.memories(user_id="ana")
    before = store.export(user_id="ana")
    tried = act("trial", text="Where do I live?")
    assert (tried["hits"][0]["memory"]["id"], tried["near_miss"]["memory"]["id"]) == (town.id, bees.id)
    assert store.export(user_id="ana") == before

    act("update", id=town.id, hidden=True)
    assert [card["id"] for card in act("changes")["changed"] if "hidden_at" in card] == [town.id]
    assert "Ghent" not in str(act("trial", text="Where do I live?"))
    act("update", id=town.id, hidden=False)
    assert store.export(user_id="ana") == before

    act("update", id=bees.id, hidden=True)
    act("delete", id=bees.id)
    act("delete", 404, id=bees.id)
    assert act("changes")["ids"] == [town.id]

    assert act("users") == ["ana", "ben"]
    act("erase")
    assert (act("users"), act("changes")) == (["ben"], {"version": None})
