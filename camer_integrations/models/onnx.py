"""The default embedder: all-MiniLM-L6-v2 on ONNX Runtime."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from camer_integrations.errors import ModelError

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_TOKENIZER, _INT8, _FLOAT32 = "tokenizer.json", "onnx/model_quantized.onnx", "onnx/model.onnx"
_MAX_TOKENS = 256  # as in sentence-transformers; the tokenizer's own file says 128
_FEW, _MAX_THREADS = 16, 8


def _fetch(filename: str) -> str:
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(_REPOSITORY, filename)  # no network once it is here
    if isinstance(cached, str):
        return cached
    try:
        return huggingface_hub.hf_hub_download(_REPOSITORY, filename, headers={"user-agent": "camer"})
    except Exception as error:
        raise ModelError(
            f"Cannot download {filename} of {_REPOSITORY} from huggingface.co ({type(error).__name__}). Check the "
            f"connection, or put {_TOKENIZER} and {_INT8} in a folder and pass that folder as embedder=."
        ) from error


def model_in(folder: Path) -> Path | None:
    """The ONNX model in a folder laid out as on the hub."""
    return next((folder / name for name in (_INT8, _FLOAT32) if (folder / name).is_file()), None)


class OnnxEncoder:
    """A BERT-style model with mean pooling. Its vectors have the right direction, and any length."""

    def __init__(self, folder: Path | None = None) -> None:
        model = str(model_in(folder)) if folder else _fetch(_INT8)
        tokenizer = str(folder / _TOKENIZER) if folder else _fetch(_TOKENIZER)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # for one text, waking a second thread costs more than it saves
        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]

    def encode(self, texts: list[str]) -> list[NDArray[np.float32]]:
        return self._each(lambda text: self._run(text).sum(axis=0), texts)

    def encode_tokens(self, texts: list[str]) -> list[NDArray[np.float32]]:
        """A vector for each token of each text. A text's own vector is their sum."""
        return self._each(self._run, texts)

    def _each(self, run: Callable[[str], NDArray[np.float32]], texts: list[str]) -> list[NDArray[np.float32]]:
        if len(texts) <= _FEW:
            return list(map(run, texts))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as threads:
            return list(threads.map(run, texts))

    def _run(self, text: str) -> NDArray[np.float32]:
        """Never in a batch: the int8 model scales by all that it is given, so a vector would depend on the others."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: NDArray[np.float32] = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        return states
