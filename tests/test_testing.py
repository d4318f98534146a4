"""What `camer_integrations.testing` gives an application, and the parts that an application may bring."""

import os
import subprocess
import sys

import pytest

from camer_integrations import Batch, Camer, InputError
from camer_integrations.stores.sqlite import SQLiteStore
from camer_integrations.testing import FakeEmbedder, ScriptedLLM, StoreSuite
from tests.helpers import chat, found, stored, tell

OFFLINE = """
import sys
from camer_integrations import Camer
from camer_integrations.testing import FakeEmbedder
with Camer(":memory:", embedder=FakeEmbedder()) as camer:
    camer.remember("I live in Ghent.", user_id="ana")
    print(camer.recall("Where do I live?", user_id="ana").hits[0].memory.text, "onnxruntime" in sys.modules)
"""


def test_it_needs_no_download_and_no_cache(tmp_path):
    empty = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1", "CAMER_CACHE": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", OFFLINE], env=os.environ | empty, capture_output=True, text=True)
    assert run.stdout == "I live in Ghent. False\n", run.stderr


def test_under_the_fake_embedder_facts_are_kept_found_and_forgotten():
    with Camer(":memory:", embedder=FakeEmbedder()) as camer:
        tell(camer, "I'm allergic to shellfish.", "Thanks!", "We deploy on Tuesdays.", "My salary is 52000.")
        tell(camer, "What is the capital of Chad?", "hi", "ok", "hello", "Please delete my salary from your memory.")
        assert stored(camer) == ["I'm allergic to shellfish.", "We deploy on Tuesdays."]
        assert [found(camer, query)[:1] for query in ("Any allergy?", "When do we deploy?", "Who wrote Emma?")] == [
            ["I'm allergic to shellfish."],
            ["We deploy on Tuesdays."],
            [],
        ]


def test_the_scripted_llm_gives_its_opinions_or_its_error():
    for llm, made in [
        (ScriptedLLM({"tuba": "plan"}), [("llm", "fact"), ("llm", "plan")]),
        (ScriptedLLM(error=TimeoutError()), [("fallback", "fact")] * 2),
    ]:
        with Camer(":memory:", llm=llm) as camer:
            assert [(d.scorer, d.kind) for d in tell(camer, 'I own a "red" van. I own a tuba.')] == made
        assert len(llm.prompts) == 1
    with pytest.raises(InputError, match="one of fact"):
        ScriptedLLM({"tuba": "gossip"})


class NeverDeletes:
    """Someone else's store: it has the right shape, no base class, and a fault."""

    def __init__(self):
        self.inner = SQLiteStore(":memory:")
        for name in ("read", "seen", "ledger", "post", "inbox", "users", "erase", "embedder", "close"):
            setattr(self, name, getattr(self.inner, name))

    def write(self, user_id, since, plan):
        def faulty(*given):
            return (batch := plan(*given)) and Batch(batch.state, batch.rows, batch.strengths, [], batch.digests)

        return self.inner.write(user_id, since, faulty)


def test_camer_takes_someone_else_s_store_and_the_suite_finds_its_fault():
    with Camer(NeverDeletes()) as camer:
        tell(camer, "I keep bees.")
        assert found(camer, "Do I keep bees?") == ["I keep bees."]
    StoreSuite().test_a_read_gives_only_what_changed(NeverDeletes())
    with pytest.raises(AssertionError):
        StoreSuite().test_a_deletion_reaches_every_reader_from_before_it(NeverDeletes())


def test_under_the_fake_embedder_a_rhyme_is_no_correction():
    with Camer(":memory:", embedder=FakeEmbedder()) as camer:
        chat(camer, "My rent is 950.", "I live in Ghent.")
        assert len(stored(camer)) == 2
