"""The default embedder: all-MiniLM-L6-v2 on ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from camer_integrations.errors import ModelError

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_TOKENIZER, _INT8, _FLOAT32 = "tokenizer.json", "onnx/model_quantized.onnx", "onnx/model.onnx"
_MAX_TOKENS = 256  # as in sentence-transformers; the tokenizer's own file says 128
_BATCH = 32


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
    """A BERT-style model with mean pooling."""

    def __init__(self, folder: Path | None = None) -> None:
        model = str(model_in(folder)) if folder else _fetch(_INT8)
        tokenizer = str(folder / _TOKENIZER) if folder else _fetch(_TOKENIZER)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores free between runs
        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]

    def encode(self, texts: list[str]) -> list[NDArray[np.float32]]:
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        by_length = sorted(range(len(texts)), key=lambda i: len(tokens[i]))  # less padding
        vectors: dict[int, NDArray[np.float32]] = {}
        for start in range(0, len(texts), _BATCH):
            batch = by_length[start : start + _BATCH]
            vectors.update(zip(batch, self._run([tokens[i] for i in batch]), strict=True))
        return [vectors[i] for i in range(len(texts))]

    def _run(self, tokens: list[list[int]]) -> list[NDArray[np.float32]]:
        ids, mask = np.zeros((2, len(tokens), len(tokens[-1])), np.int64)
        for row, sequence in enumerate(tokens):
            ids[row, : len(sequence)] = sequence
            mask[row, : len(sequence)] = 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return [states[row, : len(sequence)].mean(axis=0) for row, sequence in enumerate(tokens)]
