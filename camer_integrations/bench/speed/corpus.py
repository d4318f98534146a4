"""Memories with ready-made vectors. Embedding every one would take far longer than the measurements."""

from collections.abc import Callable, Sequence

import numpy as np

from camer_integrations.bench import output
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.engine.camer import Camer
from camer_integrations.engine.export import Record
from camer_integrations.models.embedders import Vectors, pack, unpack
from camer_integrations.stores.contract import chunks

USER = "bench"
_PER_CALL = 1000  # memories loaded at a time
# Noise leaves a copy at a cosine of about 0.98 to its original. Identical vectors would be no fair test of an index.
_NOISE = 0.01


class Corpus:
    """An endless, numbered supply of memories.

    Only the first `size` are embedded. Later ones repeat those sentences under new numbers, with noise added to the
    vectors.
    """

    def __init__(self, size: int, seed: int) -> None:
        texts, self._seed = Texts(seed), seed
        with Camer(":memory:") as camer:
            for numbers in output.track(list(chunks(range(size), 200)), f"Embedding {size:,} memories"):
                camer.add([f"Note {number}: {texts.statement()}" for number in numbers], user_id=USER)
            self._header, *self._records = camer.export(user_id=USER)

    def text(self, number: int) -> str:
        return f"Note {number}:{self._original(number)['text'].partition(':')[2]}"

    def vector(self, number: int) -> Vectors:
        vector = unpack(self._original(number)["vector"])
        if number >= len(self._records):
            noise = np.random.default_rng([self._seed, number]).standard_normal(len(vector), np.float32)
            vector = vector + _NOISE * noise
        unit: Vectors = vector / np.linalg.norm(vector)
        return unit

    def fill(self, camer: Camer, user_id: str, count: int, start: int = 0) -> None:
        for numbers in chunks(range(start, start + count), _PER_CALL):
            camer.load(self.export(numbers), user_id=user_id)

    def export(self, numbers: Sequence[int], fields: Callable[[int], Record] = lambda _: {}) -> list[Record]:
        """The numbered memories in the format that `Camer.load` takes. `fields` gives extra fields for each number."""
        records = [
            self._original(n)
            | {"id": f"{n:016x}", "text": self.text(n), "vector": pack(self.vector(n)), "turn": 2 * place}
            | fields(n)
            for place, n in enumerate(numbers, 1)
        ]
        return [self._header | {"memories": len(records)}, *records]

    def _original(self, number: int) -> Record:
        return self._records[number % len(self._records)]
