import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.constants import HF_HUB_CACHE

from camer_integrations import Camer, InputError, MissingExtraError, ModelError, OpenAIChat, OpenAIEmbeddings, Settings
from camer_integrations.models.embedders import PAPER_MODEL, load_embedder
from camer_integrations.testing import FakeEmbedder
from tests.helpers import found, stored, tell

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture(scope="module")
def multilingual():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MULTILINGUAL)


@pytest.fixture
def path(tmp_path):
    with Camer(tmp_path / "m.db") as camer:
        camer.add("I keep bees.", user_id="ana")
    return tmp_path / "m.db"


def test_the_default_agrees_with_sentence_transformers_and_shares_its_stores(path):
    texts = ["I keep bees.", "tea " * 150 + "and then a long tail about sailing boats " * 8]
    ours, theirs = (load_embedder(choice).embed(texts) for choice in (None, PAPER_MODEL))
    assert np.vecdot(ours, theirs).min() > 0.97
    with Camer(path, embedder=PAPER_MODEL) as camer:
        assert found(camer, "Do I keep bees?") == ["I keep bees."]


def test_the_default_model_can_come_from_a_folder(tmp_path, path):
    (tmp_path / "model/onnx").mkdir(parents=True)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), tmp_path / "model" / name)
    with Camer(path, embedder=tmp_path / "model") as camer:
        assert found(camer, "Do I keep bees?") == ["I keep bees."]


def test_a_model_that_cannot_be_downloaded_is_named_and_export_still_works(tmp_path, path):
    code = f"""
from camer_integrations import Camer, ModelError
camer = Camer({str(path)!r})
try:
    camer.remember("I am a vet.", user_id="bo")
except ModelError as error:
    print(error, camer.users(), camer.export(user_id="ana")[1]["text"])
"""
    env = os.environ | {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    printed = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True).stdout
    assert "Cannot download" in printed
    assert printed.endswith("as embedder=. ['ana'] I keep bees.\n")


def test_a_store_refuses_another_embedder_of_the_same_size(path, multilingual):
    with pytest.raises(ModelError, match=r"made with the embedder all-MiniLM-L6-v2 .* export each user"):
        Camer(path, embedder=multilingual)
    with Camer(path) as camer:
        assert stored(camer) == ["I keep bees."]


def test_a_multilingual_embedder_finds_across_languages(multilingual):
    with Camer(":memory:", embedder=multilingual) as camer:
        tell(
            camer, "Soy alérgica a las nueces.", "Я работаю ветеринаром.", "私は犬を飼っています。", "¡Muchas gracias!"
        )
        assert len(stored(camer)) == 3
        assert found(camer, "What am I allergic to?")[0] == "Soy alérgica a las nueces."
        assert found(camer, "Quel est mon métier ?")[0] == "Я работаю ветеринаром."
        assert found(camer, "Habe ich einen Hund?")[0] == "私は犬を飼っています。"
        assert found(camer, "Wann fiel die Berliner Mauer?") == []


def test_openai_embeddings_work_and_their_scale_is_calibrated(openai_server):
    real = load_embedder(None)

    def crowded(request):  # as with many hosted models, every cosine is above 0.75
        vectors = [[*vector, 2.0] for vector in real.embed(request["input"]).tolist()]
        return {"data": [{"index": i, "embedding": vector} for i, vector in enumerate(vectors)][::-1]}

    openai_server.respond = crowded
    with Camer(":memory:", embedder=OpenAIEmbeddings("crowded", base_url=openai_server.url)) as camer:
        tell(camer, "I keep bees.", "Thanks a lot!", "I play the tuba.")
        assert stored(camer) == ["I keep bees.", "I play the tuba."]
        assert found(camer, "Which instrument do I play?")[0] == "I play the tuba."
        assert found(camer, "Who wrote Middlemarch?") == []


@pytest.mark.parametrize(
    "embedder", [lambda texts: [], lambda texts: [[float("nan")]] * len(texts), lambda texts: 1 / 0]
)
def test_a_broken_embedder_is_an_error(path, embedder):
    with pytest.raises(ModelError, match="embedder"):
        Camer(path, embedder=embedder)


@pytest.mark.parametrize("arguments", [{"embedder": 3}, {"keywords": "rake"}, {"reranker": 3}, {"settings": {}}])
def test_an_unusable_part_is_refused_before_a_store_is_made(tmp_path, arguments):
    with pytest.raises(InputError, match=f"{next(iter(arguments))} must be"):
        Camer(tmp_path / "m.db", **arguments)
    assert list(tmp_path.iterdir()) == []


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[openai\]'"):
        OpenAIChat("m")


def test_what_a_server_refuses_for_its_size_is_split(openai_server):
    def limited(request):
        if len(request["input"]) > 32 or max(map(len, request["input"])) > 512:
            return 413, {"error": {"message": "too large"}}
        return {"data": [{"index": i, "embedding": [len(text), 1]} for i, text in enumerate(request["input"])]}

    openai_server.respond = limited
    vectors = OpenAIEmbeddings("m", base_url=openai_server.url).embed_documents(
        ["x" * n for n in (*range(1, 70), 2000)]
    )
    assert [length for length, _ in vectors] == [*range(1, 70), 500]
    openai_server.requests.clear()
    OpenAIEmbeddings("m", base_url=openai_server.url, batch_size=30).embed_documents(["x"] * 70)
    assert [len(request["input"]) for request in openai_server.requests] == [30, 30, 10]


def test_an_embedder_that_marks_its_queries_loses_no_recall(tmp_path, monkeypatch):
    class Prefixing:
        """As with E5: a query is set apart from all texts, so that its cosines are lower than theirs to each other."""

        model_name = "prefixing"

        def embed_documents(self, texts):
            return np.pad(FakeEmbedder()(texts) / 2, ((0, 0), (0, 1)))

        def embed_query(self, text):
            return np.append(self.embed_documents([text])[0][:-1], 9)

    monkeypatch.setenv("CAMER_CACHE", str(tmp_path))
    with Camer(":memory:", embedder=Prefixing(), settings=Settings(bm25_weight=0)) as camer:
        camer.add(["I keep bees.", "I play the tuba."], user_id="ana")
        assert (found(camer, "tuba")[:1], found(camer, "Who wrote Middlemarch?")) == (["I play the tuba."], [])


def test_onnx_runtime_writes_no_device_id(tmp_path):
    code = "import os, camer_integrations as c; c.Camer(':memory:').add('Hi', user_id='a'); print(os.environ[NAME])"
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    env |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE}
    command = [sys.executable, "-c", code.replace("NAME", "'ORT_DISABLE_TELEMETRY'")]
    assert subprocess.run(command, env=env, capture_output=True, text=True).stdout == "1\n"
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
