"""Time calls beside the floor: one bare float32 embedding of the same text, which carries across machines."""

import time
from collections.abc import Callable, Iterable
from statistics import median

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer

from camer_integrations.models.hub import downloading
from camer_integrations.models.onnx_runtime import onnxruntime
from camer_integrations.stores.contract import chunks

Call = Callable[[str], object]
Timing = dict[str, float]

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_BLOCK = 15


def milliseconds(call: Call, text: str) -> float:
    start = time.perf_counter()
    call(text)
    return 1000 * (time.perf_counter() - start)


def timing(own: Iterable[float], bare: Iterable[float]) -> Timing:
    ms, floor_ms = median(own), median(bare)
    return {"ms": ms, "floor ms": floor_ms, "x floor": ms / floor_ms}


class Floor:
    """Shares no code with Camer's embedder, so that tuning that one cannot move the floor."""

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores free between runs
        self._session = onnxruntime.InferenceSession(_fetch("onnx/model.onnx"), options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(_fetch("tokenizer.json"))
        self._tokenizer.no_padding()

    def times(self, texts: list[str]) -> list[float]:
        return [milliseconds(self._embed, text) for text in texts]

    def beside(self, call: Call, texts: list[str]) -> Timing:
        """The two take turns in short blocks, so that other load on the machine falls on both."""
        own, bare = [], []
        for block in chunks(texts, _BLOCK):
            own += [milliseconds(call, text) for text in block]
            bare += self.times(block)
        return timing(own, bare)

    def _embed(self, text: str) -> None:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        self._session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids})


def _fetch(filename: str) -> str:
    if isinstance(cached := try_to_load_from_cache(_REPOSITORY, filename), str):
        return cached
    with downloading(_REPOSITORY, filename):
        return hf_hub_download(_REPOSITORY, filename)
