"""Seeded random texts, made from the shipped example sentences and invented names, so that hardly any repeats."""

import random
import re

from camer_integrations.models.shipped import samples

_SYLLABLES = ("an", "bel", "cor", "da", "el", "fin", "gus", "ha", "jo", "ka", "li", "mar", "no", "ra", "sa", "tom")
_LONG_WORD = re.compile(r"[a-z]{5,}")


class Texts:
    def __init__(self, seed: int | str) -> None:
        self._random = random.Random(seed)
        self._sentences = [
            text.removesuffix(".")
            for text in samples("statement")
            if text.isascii() and text.endswith(".") and len(text) < 80 and len(_LONG_WORD.findall(text)) >= 2
        ]

    def statement(self) -> str:
        return f"{self._random.choice(self._sentences)}, as I told {self._name()}."

    def message(self) -> str:
        """A longer turn of a chat."""
        return f"{self.statement()} {self.statement()}"

    def question(self) -> str:
        first, second = self._random.sample(_LONG_WORD.findall(self._random.choice(self._sentences)), 2)
        return f"What did I tell {self._name()} about my {first} and {second}?"

    def long_messages(self, length: int) -> dict[str, str]:
        """Prose in which every sentence is worth keeping, and a text that gives a splitter nowhere to cut."""
        prose = " ".join(self.statement() for _ in range(length // 20 + 1))
        return {"prose": prose[:length], "no spaces or full stops": re.sub(r"[^A-Za-z]", "", prose)[:length]}

    def _name(self) -> str:
        return "".join(self._random.choices(_SYLLABLES, k=3)).capitalize()
