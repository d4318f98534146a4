from functools import partial

import pytest

from camer_integrations.stores import open_store
from camer_integrations.testing import StoreSuite
from camer_integrations.testing.store_steps import at_once
from tests.helpers import found
from tests.services import PgBouncer


@pytest.fixture
def target(postgres):
    with PgBouncer(postgres) as pooler:
        yield pooler.new_store()


class TestBehindPgBouncer(StoreSuite):
    @pytest.fixture(name="open_store")
    def opener(self, target):
        return partial(open_store, target)


def test_many_calls_from_many_threads_work_with_a_sqlalchemy_url(target, open_camer):
    camer = open_camer(target.replace("postgresql://", "postgresql+psycopg://"))

    def chat(number):
        for locker in range(10):
            camer.remember(f"I own locker {number}{locker}.", user_id=str(number))
            camer.recall("Which lockers do I own?", user_id=str(number))
        return len(found(camer, "Which lockers do I own?", str(number), k=20))

    assert at_once(6, chat) == [10] * 6
