"""Stand-ins for an embedder and an LLM."""

import json
import re
import zlib
from collections.abc import Mapping

import numpy as np

from camer_integrations.errors import InputError
from camer_integrations.language.words import content_stems, words
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.labels import KEPT_KINDS

_DIMENSIONS = 384
_PREFIX_LENGTH = 5  # only this many letters of a stem count, so that "allergy" finds "allergic"
_ANY_WORD_WEIGHT = 0.15  # for every word, even "the"; a content word's stem has a weight of 1
# A numbered sentence in Camer's prompt, such as: S1 "I keep bees."
_SENTENCE = re.compile(r'(?:: |[")] )(S\d+) ("(?:[^"\\]|\\.)*(?="))')


class FakeEmbedder:
    """Hashes a text's words, so a memory is found by a query that shares a word with it. It knows no synonyms."""

    model_name = "FakeEmbedder"

    def __call__(self, texts: list[str]) -> Vectors:
        vectors = np.zeros((len(texts), _DIMENSIONS), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            weights = {f"word {word}": _ANY_WORD_WEIGHT for word in ("", *words(text))}
            weights |= {stem[:_PREFIX_LENGTH] if stem.isalpha() else stem: 1.0 for stem in content_stems(text)}
            for feature, weight in weights.items():
                # Each feature is hashed to four dimensions, so that two words that collide in one still differ.
                for hashed in (zlib.crc32(f"{feature} {n}".encode(errors="replace") * n) for n in range(1, 5)):
                    vector[hashed % _DIMENSIONS] += weight if hashed >> 31 else -weight
        return vectors


class ScriptedLLM:
    """An LLM for `Camer(llm=...)` whose answers you choose. Camer checks them as it does a real model's.

    Args:
        kinds: Maps a piece of text to the kind of any sentence that contains it, as in `{"tuba": "plan"}`. The kinds
            are "fact", "preference", "event", "plan", "health" and "instruction". It finds nothing in other
            sentences, so for those the local decision stands.
        error: Raise this at every call, as a server that is down does.
    """

    def __init__(self, kinds: Mapping[str, str] | None = None, *, error: Exception | None = None) -> None:
        self._kinds, self._error = dict(kinds or {}), error
        if unknown := set(self._kinds.values()).difference(KEPT_KINDS):
            raise InputError(f"A kind must be one of {', '.join(KEPT_KINDS)}, not {unknown.pop()!r:.60}.")
        self.prompts: list[str] = []
        """Every prompt that it was given."""

    def __call__(self, prompt: str) -> str:
        self.prompts.append(prompt)
        if self._error:
            raise self._error
        items = []
        for name, text in _SENTENCE.findall(prompt.partition("\nChat:\n")[2]):
            kind = next((kind for part, kind in self._kinds.items() if part in json.loads(f'{text}"')), "nothing")
            items.append({"s": name, "is": kind, "use": 0 if kind == "nothing" else 9})
        return json.dumps({"items": items})
