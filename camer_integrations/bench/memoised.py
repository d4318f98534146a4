"""A preset's real models with their results cached, since the experiments meet the same texts in many runs."""

import re
from collections.abc import Iterable
from functools import cache

from camer_integrations.engine.camer import Camer
from camer_integrations.language.sentences import sentences
from camer_integrations.models.embedders import PAPER_MODEL, Vectors, load_embedder
from camer_integrations.models.keywords import Keywords
from camer_integrations.settings import Settings

USER = "bench"


class MemoisedStack:
    """The embedder and keyword extractor of a preset, cached. It can itself be passed to `Camer` as the embedder."""

    def __init__(self, settings: Settings) -> None:
        is_paper = settings.stack == "paper"
        self._embedder = load_embedder(PAPER_MODEL if is_paper else None)
        self._vectors: dict[str, Vectors] = {}
        self.model_name = self._embedder.name  # the engine looks up its cached calibration by this name
        self.gives_tokens = self._embedder.gives_tokens
        self._tokens: dict[str, Vectors] = {}
        self.keywords = cache(Keywords("keybert" if is_paper else "tf-idf", load_embedder(self)))

    def __call__(self, texts: list[str]) -> list[Vectors]:
        return self.encode(texts)

    def encode(self, texts: list[str]) -> list[Vectors]:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        self._vectors.update(zip(new, self._embedder.embed(new), strict=True))
        return [self._vectors[text] for text in texts]

    def encode_tokens(self, texts: list[str]) -> list[tuple[Vectors, Vectors]]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._tokens]:
            for text, vector, tokens in zip(new, *self._embedder.embed_tokens(new), strict=True):
                self._vectors[text], self._tokens[text] = vector, tokens
        return [(self._vectors[text], self._tokens[text]) for text in texts]

    def expect(self, texts: Iterable[str]) -> None:
        """Embed in advance the texts, their sentences, and the words that KeyBERT will ask for.

        One large batch is quicker than many small ones.
        """
        parts = [part for text in texts for part in (text, *sentences(text), *re.findall(r"\w\w+", text.lower()))]
        if not self.gives_tokens:  # an embedder that gives token vectors embeds one text at a time anyway
            self.encode(parts)

    def open(self, settings: Settings) -> Camer:
        return Camer(":memory:", settings=settings, embedder=self, keywords=self.keywords)
