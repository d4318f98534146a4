"""Compare what two statements claim, by their words. A cosine cannot tell 40 from 41, or my city from my sister's."""

import re
from functools import cached_property

from camer_integrations.language.cues import CHANGED, CORRECTS, LONG_AGO
from camer_integrations.language.words import (
    FUNCTION_WORDS,
    NEGATIONS,
    fold,
    identifiers,
    proper_names,
    stem,
    word_set,
    words,
)

_FILLER = word_set(
    """a an the am is are do does that and so very really just also too oh well yes yeah ok okay please btw fyi actually
    again anyway basically currently definitely honestly note remember reminder still truly got"""
)
_FRAME = re.compile(
    r"\b(?:(?:don['’]?t|do not|never) forget|by the way|(?:as|like) I (?:said|mentioned|told you))\b", re.IGNORECASE
)
_SAME_SENSE = [
    (re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE), plain)
    for pattern, plain in [
        (r"(?:i(?: am|['’]?m) allergic|i have an allergy) to (\w+)", r"my \1 allergy"),
        (r"i(?: have| own|(?: have|['’]?ve) got) an?", "my"),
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
_NUMBER_WORDS = word_set(
    "one two three four five six seven eight nine ten eleven twelve twenty thirty hundred thousand"
)
_RELATIONS = word_set(
    """mother mom mum father dad parent sister brother sibling son daughter child kid children wife husband partner
    girlfriend boyfriend fiance fiancee grandmother grandma grandfather grandpa grandson granddaughter aunt uncle cousin
    niece nephew friend colleague coworker boss manager neighbour neighbor roommate flatmate ex dog cat"""
)
_RELATION_STEMS = frozenset(map(stem, _RELATIONS))
_NUMBER = re.compile(r"\b\d")
_OWNED = re.compile(r"\b(?:my|our) (\w+)(?: (\w+))?")


def about(text: str) -> frozenset[str]:
    """Who a statement or question is about besides the speaker: "my sister", "our dog"."""
    owned = {stem(word) for pair in _OWNED.findall(fold(text)) for word in pair if word}
    return _RELATION_STEMS.intersection(owned)


def particulars(text: str) -> set[str]:
    """The names, numbers and negation in a text."""
    found = set(words(text))
    marks = {word for word in found if word in _NUMBER_WORDS or any(map(str.isdigit, word))}
    marks |= {stem(name) for name in proper_names(text) if name not in FUNCTION_WORDS}
    return marks | {"not"} if found & NEGATIONS else marks


def announces_change(text: str) -> bool:
    return CHANGED.is_in(text) or CORRECTS.is_in(text)


def is_of_the_past(text: str) -> bool:
    """ "I used to live in Ghent" gives no current value, however lately it was said."""
    return LONG_AGO.is_in(text) and not announces_change(text) and " but " not in text


def _carrying_words(text: str) -> list[str]:
    """In order. A past tense keeps its ending: "lived" is not "live"."""
    plain = _FRAME.sub("", text)
    for pattern, replacement in _SAME_SENSE:
        plain = pattern.sub(replacement, plain)
    plain = _PAIR.sub(lambda pair: " ".join(sorted(pair.groups())), plain)
    said = [part for word in words(plain) for part in _SPELLINGS.get(word, word).split() if part not in _FILLER]
    forms = ["not" if word in NEGATIONS else word if word.endswith("ed") else stem(word) for word in said]
    return forms + _SIGNS.findall(plain)


def same_words(a: str, b: str) -> bool:
    """Equal but for filler, set phrases and a part moved forward. "Tea over coffee" is not "coffee over tea"."""
    first, second = _carrying_words(a), _carrying_words(b)
    if not first:
        return words(a) == words(b)
    return len(first) == len(second) and f" {' '.join(first)} " in f" {' '.join(second * 2)} "


def adds_nothing(new: str, old: str) -> bool:
    """True if `new` only leaves out some of the plain words of `old`."""
    told, known = _carrying_words(new), _carrying_words(old)
    remaining = iter(known)
    left_out = set(known) - set(told)
    return (
        all(word in remaining for word in told)
        and particulars(new) == particulars(old)
        and about(new) == about(old)
        and not left_out & _QUALIFIERS
        and announces_change(new) == announces_change(old)
    )


class Claim:
    """What `may_update` needs of a statement, worked out once."""

    def __init__(self, text: str) -> None:
        said = set(words(text))
        self._text = text
        self._negated = not NEGATIONS.isdisjoint(said)
        self._has_number = bool(_NUMBER.search(text))
        self.terms = {*map(stem, said - FUNCTION_WORDS), *identifiers(text)}

    @cached_property
    def announces_change(self) -> bool:
        return announces_change(self._text)

    def may_update(self, old: "Claim") -> bool:
        """True if this reads as another value for what `old` stated: it announces a change, or has the same frame."""
        shared = self.terms & old.terms
        if not shared:
            return False
        same_frame = not old.terms <= self.terms and len(shared) >= max(len(self.terms), len(old.terms)) / 2
        differs = self._negated != old._negated or (self._has_number and old._has_number)
        return (same_frame or differs or self.announces_change) and about(self._text) == about(old._text)
