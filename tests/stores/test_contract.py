from functools import partial

import pytest

from camer_integrations import InputError
from camer_integrations.stores import open_store
from camer_integrations.testing import StoreSuite


class TestEveryStore(StoreSuite):
    @pytest.fixture(name="open_store")
    def opener(self, target):
        return partial(open_store, target)


@pytest.mark.parametrize(
    "target",
    [
        None,
        " ",
        b"postgresql://u:hunter2@127.0.0.1/db",
        "postgresql://u:hunter2@127.0.0.1/db\x00",
        "postgresql:/u:hunter2@127.0.0.1/db",
        "mysql://u:hunter2@127.0.0.1/db",
        "dbname=db password=hunter2",
        "chroma://u:hunter2@127.0.0.1:1",
        "chroma://u:hunter2",
        "chroma://",
    ],
)
def test_a_bad_target_is_refused_without_showing_a_password(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="chroma://host:port") as raised:
        open_store(target)
    assert "hunter2" not in str(raised.value)
    assert not list(tmp_path.iterdir())
