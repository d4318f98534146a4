"""Time calls against a baseline, the "floor": one plain float32 embedding of the same text.

A time given as a multiple of the floor can be compared across machines.
"""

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
_BLOCK = 15  # calls that are timed in a row before the floor has its turn


def milliseconds(call: Call, text: str) -> float:
    start = time.perf_counter()
    call(text)
    return 1000 * (time.perf_counter() - start)


def timing(call_times: Iterable[float], floor_times: Iterable[float]) -> Timing:
    """The median milliseconds of the calls and of the floor, and their ratio."""
    ms, floor_ms = median(call_times), median(floor_times)
    return {"ms": ms, "floor ms": floor_ms, "x floor": ms / floor_ms}


class Floor:
    """The baseline embedder. It shares no code with Camer's, so that tuning Camer's cannot move the floor."""

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores free between runs
        self._session = onnxruntime.InferenceSession(_fetch("onnx/model.onnx"), options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(_fetch("tokenizer.json"))
        self._tokenizer.no_padding()

    def times(self, texts: list[str]) -> list[float]:
        return [milliseconds(self._embed, text) for text in texts]

    def beside(self, call: Call, texts: list[str]) -> Timing:
        """Time `call` and the floor on the same texts, in short alternating blocks so that other load affects both."""
        call_times, floor_times = [], []
        for block in chunks(texts, _BLOCK):
            call_times += [milliseconds(call, text) for text in block]
            floor_times += self.times(block)
        return timing(call_times, floor_times)

    def _embed(self, text: str) -> None:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        self._session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids})


def _fetch(filename: str) -> str:
    if isinstance(cached := try_to_load_from_cache(_REPOSITORY, filename), str):
        return cached
    with downloading(_REPOSITORY, filename):
        return hf_hub_download(_REPOSITORY, filename)
