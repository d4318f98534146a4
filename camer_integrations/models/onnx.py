"""The default embedder: all-MiniLM-L6-v2 on ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from camer_integrations.models.cores import cores
from camer_integrations.models.hub import fetch
from camer_integrations.models.onnx_runtime import onnxruntime

_REPOSITORY, _REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_TOKENIZER, _INT8, _FLOAT32 = "tokenizer.json", "onnx/model_quantized.onnx", "onnx/model.onnx"
_MAX_TOKENS = 256  # as in sentence-transformers; the tokenizer's own file says 128
_TEXTS_PER_PASS = 256  # texts, so that the token vectors of a long list are never all in memory at once
# Token vectors are taken from the third layer. It still shows grammar, which the reader needs, while the last layer
# keeps little but the topic.
_MIDDLE_LAYER = b"/encoder/layer.2/output/LayerNorm/Add_1_output_0"

Floats = NDArray[np.float32]


def _fetch(filename: str) -> Path:
    remedy = f", or put {_TOKENIZER} and {_INT8} in a folder and pass that folder as embedder="
    return fetch(_REPOSITORY, _REVISION, filename, remedy)


def model_in(folder: Path) -> Path | None:
    """The ONNX model in a folder laid out as on the hub."""
    return next((folder / name for name in (_INT8, _FLOAT32) if (folder / name).is_file()), None)


def _with_output(model: bytes, name: bytes) -> bytes:
    """Make an inner tensor of a serialised ONNX model one of its outputs.

    Protobuf merges messages that are joined end to end, so it is enough to append `graph { output { name } }`.
    """
    addition = name
    for field in (1, 12, 7):  # the field numbers of name, output and graph
        addition = bytes([field << 3 | 2, len(addition)]) + addition
    return model + addition


class OnnxEncoder:
    """A BERT-style model with mean pooling. Its vectors are not normalised: `Embedder` does that."""

    def __init__(self, folder: Path | None = None) -> None:
        path = (folder and model_in(folder)) or _fetch(_INT8)
        self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER if folder else _fetch(_TOKENIZER)))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # for one text, waking a second thread costs more than it saves
        graph = path.read_bytes()
        self.gives_tokens = _MIDDLE_LAYER in graph
        model = _with_output(graph, _MIDDLE_LAYER) if self.gives_tokens else str(path)
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]

    def encode(self, texts: list[str]) -> list[Floats]:
        passes = (
            self.encode_tokens(texts[start : start + _TEXTS_PER_PASS])
            for start in range(0, len(texts), _TEXTS_PER_PASS)
        )
        return [vector for encoded in passes for vector, _ in encoded]

    def encode_tokens(self, texts: list[str]) -> list[tuple[Floats, Floats]]:
        """Each text's vector, and the vectors of its tokens from the same pass."""
        if len(texts) <= 1:
            return list(map(self._run, texts))
        # Each call has its own threads, so that it never waits behind another call's long message.
        with ThreadPoolExecutor(cores()) as threads:
            return list(threads.map(self._run, texts))

    def _run(self, text: str) -> tuple[Floats, Floats]:
        """Embed one text.

        Never use a batch: the int8 model scales by all that it is given, so a vector would depend on the other texts.
        """
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        outputs = self._session.run(None, {name: feed[name] for name in self._inputs})
        return outputs[0][0].sum(axis=0), outputs[-1][0]
