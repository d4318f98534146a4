import logging
import re
import threading
import traceback
from contextlib import ExitStack, closing, contextmanager

import pytest

from camer_integrations import CamerError, StoreError
from camer_integrations.stores import contract, open_store, postgres_server
from camer_integrations.stores import postgres as postgres_store
from camer_integrations.testing.store_steps import at_once, commit, count_up, row, rows_of
from tests.services import HOST, free_port, sql, wait_until
from tests.stores.helpers import child
from tests.stores.proxy import Proxy


@pytest.fixture
def target(postgres):
    return postgres.new_store()


@pytest.fixture
def proxy(postgres):
    with Proxy(postgres.port) as running:
        yield running


@pytest.fixture
def proxied_url(target, postgres, proxy):
    return target.replace(f":{postgres.port}/", f":{proxy.port}/") + "&connect_timeout=2"


@pytest.fixture
def proxied(proxied_url):
    with closing(open_store(proxied_url)) as opened:
        yield opened


@contextmanager
def impatient():
    """Only around a call that must fail: on a busy machine, a healthy one could take this long."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(postgres_server, "_RETRY_SECONDS", 0.5)
        patch.setattr(postgres_server, "_SILENCE_SECONDS", 0.5)
        yield


def test_every_key_of_a_users_data_starts_with_the_user(store, target):
    query = "SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema() AND tablename != 'camer_meta'"
    assert {re.search(r"\((\w+)", definition)[1] for (definition,) in sql(target, query)} == {"user_id"}


def test_many_threads_share_a_few_connections(target):
    with closing(open_store(target + "&application_name=pooled")) as store:
        at_once(20, lambda number: commit(store, f"user {number}", rows=[row("a")]))
        [(connections,)] = sql(target, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pooled'")
        assert len(store.users()) == 20
        assert 1 <= connections <= postgres_server._POOL_SIZE


def test_both_schemes_open_the_same_store(store, target):
    commit(store, rows=[row("a")])
    with closing(open_store(target.replace("postgresql://", "postgres://"))) as other:
        assert rows_of(other) == [row("a")]


@pytest.mark.parametrize("delivered", [True, False])
@pytest.mark.parametrize("earlier", [0, 1])
def test_a_commit_cut_off_lands_once_though_others_write_meanwhile(store, proxy, proxied, delivered, earlier):
    for _ in range(earlier):
        store.write("ana", None, count_up)
    proxy.cut_next_commit(delivered=delivered, meanwhile=lambda: store.write("ana", None, count_up))
    revision = proxied.write("ana", None, count_up)
    assert proxy.fault is None
    assert store.read("ana", None).state == str(earlier + 2)
    assert revision.counter == earlier + (1 if delivered else 2)


def test_what_is_forgotten_between_two_attempts_leaves_a_cold_index(open_camer, target, proxy, proxied_url):
    other = open_camer(target)
    first, second, _ = other.add(["I keep bees.", "I have diabetes.", "I play the oboe."], user_id="ana")
    camer = open_camer(proxied_url)
    proxy.cut_next_commit(delivered=False, meanwhile=lambda: other.forget(second.id, user_id="ana"))
    camer.forget(first.id, user_id="ana")
    assert [memory.text for memory in camer.memories(user_id="ana")] == ["I play the oboe."]


@pytest.mark.parametrize("delivered", [True, False])
def test_a_cut_doubles_no_memory_and_no_round(open_camer, target, proxy, proxied_url, delivered):
    camer = open_camer(proxied_url)
    camer.add("I keep bees.", user_id="ana")
    proxy.cut_next_commit(delivered=delivered)
    camer.add("I play the oboe.", user_id="ana")
    proxy.cut_next_commit(delivered=delivered)
    camer.recall("I play the oboe.", user_id="ana", k=1)
    assert proxy.fault is None
    assert [(m.text, m.activations) for m in camer.memories(user_id="ana")] == [
        ("I keep bees.", 0),
        ("I play the oboe.", 1),
    ]
    assert camer.export(user_id="ana") == open_camer(target).export(user_id="ana")


def test_a_commit_that_cannot_be_traced_is_reported_and_not_repeated(target, store, proxy, proxied, monkeypatch):
    monkeypatch.setattr(postgres_store, "_WRITERS_KEPT", 2)

    def crowd():
        for _ in range(2):
            with closing(open_store(target)) as other:
                other.write("ana", None, count_up)

    proxy.cut_next_commit(delivered=True, meanwhile=crowd)
    with pytest.raises(StoreError, match="whole or not at all"):
        proxied.write("ana", None, count_up)
    assert store.read("ana", None).state == "3"


def test_a_silent_server_is_an_error_and_not_a_hang(proxy, proxied):
    commit(proxied, rows=[row("a")])
    proxy.silent = True
    with impatient(), pytest.raises(StoreError, match=r"no (answer|connection) for 0.5 seconds"):
        commit(proxied, rows=[row("b")])
    proxy.silent = False
    assert rows_of(proxied) == [row("a")]


def test_a_recall_takes_at_most_five_round_trips(open_camer, proxy, proxied_url):
    camer = open_camer(proxied_url)
    camer.add("I keep bees.", user_id="ana")
    for _ in range(12):  # preparing a statement takes one more, once for each connection
        before = proxy.round_trips
        camer.recall("Do I keep bees?", user_id="ana")
        if proxy.round_trips - before <= 5:
            break
    assert 0 < proxy.round_trips - before <= 5


def test_a_crash_under_load_loses_and_doubles_nothing(postgres, store):
    stop, acknowledged = threading.Event(), []

    def work(number):
        if number:
            while not stop.is_set():
                acknowledged.append(store.write("ana", None, count_up))
            return
        try:
            wait_until(lambda: len(acknowledged) > 20)
            postgres.stop()
            so_far = len(acknowledged)
            postgres.start()
            wait_until(lambda: len(acknowledged) > so_far + 20)
        finally:
            stop.set()

    at_once(4, work)
    assert store.read("ana", None).state == str(len(set(acknowledged))) == str(len(acknowledged))


def test_a_stopped_server_is_a_clear_error_until_it_is_back(postgres, store, caplog):
    caplog.set_level(logging.DEBUG)
    commit(store, rows=[row("a")])
    postgres.stop()
    try:
        with impatient(), pytest.raises(StoreError, match=f"{HOST}:{postgres.port}.*Check.* the server") as raised:
            commit(store, rows=[row("b")])
    finally:
        postgres.start()
    assert rows_of(store) == [row("a")]
    assert postgres.PASSWORD not in caplog.text + "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("password", ["hunter2", "x@hunter2", "x/hunter2", "hunter2/x", "hunter2%zz", "1/x?hunter2"])
@pytest.mark.parametrize("running", [True, False])
def test_no_error_or_log_shows_a_password(postgres, password, running, caplog):
    caplog.set_level(logging.DEBUG)
    url = f"postgresql://camer:{password}@{HOST}:{postgres.port if running else free_port()}/postgres"
    if password == "hunter2":
        with pytest.raises(StoreError, match="authentication failed" if running else "server is running") as raised:
            open_store(url)
    else:
        with pytest.raises(CamerError, match="percent-encoded") as raised:
            postgres_server.Server(url)  # which connects to nothing
    assert "hunter2" not in caplog.text + "".join(traceback.format_exception(raised.value))


def test_a_user_locked_for_too_long_is_an_error_and_others_go_on(store, monkeypatch):
    monkeypatch.setattr(postgres_store, "_LOCK", postgres_store._LOCK.replace("'30s'", "'100ms'"))

    def hold(*_):
        commit(store, "ben", rows=[row("a")])
        with pytest.raises(StoreError, match="held this user locked"):
            commit(store, "ana")

    store.write("ana", None, hold)
    assert store.users() == ["ben"]


def test_a_batch_that_the_server_refuses_leaves_nothing_and_shows_no_text(store, target, caplog):
    first = commit(store, rows=[row("a")])
    sql(target, "ALTER TABLE camer_contents ADD CHECK (length(text) < 20)")
    with pytest.raises(StoreError, match="check constraint") as raised:
        commit(store, rows=[row("b", "A secret that is too long.")], deleted=["a"])
    assert "secret" not in str(raised.value) + caplog.text
    assert (store.read("ana", None).revision, rows_of(store)) == (first, [row("a")])


def test_a_read_only_database_can_be_read(store, target):
    commit(store, rows=[row("a")])
    with closing(open_store(target + "%20-cdefault_transaction_read_only%3Don")) as replica:
        with pytest.raises(StoreError, match="give the primary"):
            commit(replica, rows=[row("b")])
        assert rows_of(replica) == [row("a")]


def test_a_newer_format_is_refused(store, target):
    sql(target, "UPDATE camer_meta SET value = '99' WHERE key = 'format'")
    with pytest.raises(StoreError, match=r"format version 99.*Upgrade"):
        open_store(target)


def test_a_migration_runs_once_and_keeps_the_rows(store, target, monkeypatch):
    commit(store, rows=[row("a")])
    step = ["ALTER TABLE camer_ledger ADD COLUMN note text"]
    monkeypatch.setattr(postgres_store, "_MIGRATIONS", [*postgres_store._MIGRATIONS, step])
    monkeypatch.setattr(contract, "FORMAT_VERSION", len(postgres_store._MIGRATIONS))
    with ExitStack() as stack:
        opened = at_once(4, lambda _: stack.enter_context(closing(open_store(target))))
        assert rows_of(opened[0]) == [row("a")]
    assert sql(target, "SELECT value::int FROM camer_meta") == [(contract.FORMAT_VERSION,)]


def test_another_programs_table_is_left_alone(target):
    sql(target, "CREATE TABLE camer_users (name text)")
    with pytest.raises(StoreError, match="Another program"):
        open_store(target)
    assert sql(target, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()") == [("camer_users",)]


def test_a_database_that_cannot_hold_every_character_is_refused(postgres):
    sql(postgres.url(), "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(StoreError, match=r"LATIN1.*UTF8"):
        open_store(postgres.url("latin"))


FORKING = """
import os, sys
from camer_integrations.stores import open_store
from camer_integrations.testing.store_steps import count_up
store = open_store(sys.argv[1])
store.write("ana", None, count_up)
forked = os.fork()
for _ in range(50):
    store.write("ana", None, count_up)
if forked:
    os.waitpid(forked, 0)
    print(store.read("ana", None).state)
store.close()
"""


def test_a_store_opened_before_a_fork_works_on_both_sides(target):
    with child(FORKING, target) as process:
        assert process.communicate(timeout=60)[0] == "101\n"
