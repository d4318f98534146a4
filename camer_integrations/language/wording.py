"""Whether two statements say the same thing in nearly the same words."""

import re
from functools import cached_property

from camer_integrations.language.claims import about, announces_change, particulars
from camer_integrations.language.words import NEGATIONS, fold, stem, word_set, words

_FILLER = word_set(
    """a an the am is are do does that and so very really just also too oh well yes yeah ok okay please btw fyi actually
    again anyway basically currently definitely honestly note remember reminder still truly got"""
)
_FRAME = re.compile(r"\b(?:(?:don'?t|do not|never) forget|by the way|(?:as|like) i (?:said|mentioned|told you))\b")
_SAME_SENSE = [
    (re.compile(rf"\b(?:{pattern})\b"), plain)
    for pattern, plain in [
        (r"(?:i(?: am|'?m) allergic|i have an allergy) to (\w+)", r"my \1 allergy"),
        (r"i(?: have| own|(?: have|'?ve) got) an?", "my"),
        (r"work as|by (?:trade|profession)|for a living", ""),
        (r"based in|living in|reside in", "live in"),
        (r"called|named", "name"),
        (r"(?:every|each)(?= \w+day)", "on"),
        (r"love|adore|enjoy", "like"),
    ]
]
_PAIR = re.compile(r"\b(\w+) and (\w+)\W*$")  # at the end, their order says nothing
_SPELLINGS = {"i'm": "i", "im": "i", "we're": "we", "i've": "i have", "ive": "i have", "we've": "we have"}
_SIGNS = re.compile(r"[+#%$€£¥]|(?<!\w)-(?=\d)|(?<=\w)-(?!\S)|(?<=\w )A\b")
_QUALIFIERS = word_set("was were had did will would might could should used want wish if he she his her they their")


class Wording:
    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _words(self) -> list[str]:
        """Those that carry meaning, in order. A past tense keeps its ending: "lived" is not "live"."""
        plain = _FRAME.sub("", fold(self._text))
        for pattern, replacement in _SAME_SENSE:
            plain = pattern.sub(replacement, plain)
        plain = _PAIR.sub(lambda pair: " ".join(sorted(pair.groups())), plain)
        said = [part for word in words(plain) for part in _SPELLINGS.get(word, word).split() if part not in _FILLER]
        forms = ["not" if word in NEGATIONS else word if word.endswith("ed") else stem(word) for word in said]
        return forms + _SIGNS.findall(self._text)

    def equals(self, other: "Wording") -> bool:
        """But for filler, set phrases and a part moved forward. "Tea over coffee" is not "coffee over tea"."""
        first, second = self._words, other._words
        if not first:
            return words(self._text) == words(other._text)
        return len(first) == len(second) and f" {' '.join(first)} " in f" {' '.join(second * 2)} "

    def adds_nothing_to(self, old: "Wording") -> bool:
        """True if this only leaves out some of the plain words of `old`."""
        remaining, left_out = iter(old._words), set(old._words) - set(self._words)
        return (
            all(word in remaining for word in self._words)
            and not left_out & _QUALIFIERS
            and all(trait(self._text) == trait(old._text) for trait in (particulars, about, announces_change))
        )
