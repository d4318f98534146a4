"""Memories that are embedded once and then loaded into every store, so that a run takes minutes."""

from camer_integrations.bench import output
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.engine import Camer
from camer_integrations.models.embedders import unpack
from camer_integrations.stores.contract import chunks

USER = "bench"
_PER_CALL = 1000


class Corpus:
    def __init__(self, texts: Texts, size: int) -> None:
        notes = [f"Note {number}: {texts.statement()}" for number in range(size)]
        with Camer(":memory:") as camer:
            for some in output.track(list(chunks(notes, _PER_CALL)), f"Embedding {size:,} memories"):
                camer.add(some, user_id=USER)
            self._header, *self._records = camer.export(user_id=USER)
        self.texts: list[str] = [record["text"] for record in self._records]
        self.vectors: list[list[float]] = [unpack(record["vector"]).tolist() for record in self._records]

    def fill(self, camer: Camer, user_id: str, count: int, start: int = 0) -> None:
        """Past the end of the corpus, the same sentences and vectors come again under new numbers."""
        for numbers in chunks(range(start, start + count), _PER_CALL):
            records = []
            for place, number in enumerate(numbers, 1):
                record = self._records[number % len(self._records)]
                text = f"Note {number}:{record['text'].partition(':')[2]}"
                records.append(record | {"id": f"{number:016x}", "text": text, "turn": 2 * place})
            camer.load([self._header | {"memories": len(records)}, *records], user_id=user_id)
