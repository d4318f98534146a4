from contextlib import ExitStack, closing

import pytest

from camer_integrations import Camer
from camer_integrations.stores import open_store
from tests.services import Chroma, Postgres
from tests.stores.helpers import KINDS


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def chroma():
    with Chroma() as server:
        yield server


@pytest.fixture
def new_target(request, tmp_path_factory):
    """Makes an empty store of a given kind, and returns what `Camer` takes to open it."""

    def make(kind):
        if kind == "sqlite":
            return str(tmp_path_factory.mktemp("sqlite") / "memory.db")
        if kind == "chroma-folder":
            return f"chroma://{tmp_path_factory.mktemp('chroma')}"
        return request.getfixturevalue({"postgres": "postgres", "chroma-server": "chroma"}[kind]).new_store()

    return make


@pytest.fixture(params=KINDS)
def target(request, new_target):
    return new_target(request.param)


@pytest.fixture
def store(target):
    with closing(open_store(target)) as opened:
        yield opened


@pytest.fixture
def open_camer():
    """Opens any number of `Camer`s, and closes them after the test."""
    with ExitStack() as stack:
        yield lambda target, **options: stack.enter_context(Camer(target, **options))
