"""Compare what two statements claim, by their words. A cosine cannot tell 40 from 41, or my city from my sister's."""

import re
from functools import cached_property

from camer_integrations.language.cues import CHANGED, CORRECTS, LONG_AGO
from camer_integrations.language.words import (
    FUNCTION_WORDS,
    NEGATIONS,
    fold,
    proper_names,
    stem,
    word_set,
    words,
)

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


class Claim:
    """What `may_update` needs of a statement, worked out once."""

    def __init__(self, text: str) -> None:
        said = set(words(text))
        self._text = text
        self._negated = not NEGATIONS.isdisjoint(said)
        self._has_number = bool(_NUMBER.search(text))
        self.stems = set(map(stem, said - FUNCTION_WORDS))

    @cached_property
    def announces_change(self) -> bool:
        return announces_change(self._text)

    @cached_property
    def _about(self) -> frozenset[str]:
        return about(self._text)

    def may_update(self, old: "Claim") -> bool:
        """True if this reads as another value for what `old` stated: it announces a change, or has the same frame."""
        shared = self.stems & old.stems
        if not shared:
            return False
        same_frame = not old.stems <= self.stems and len(shared) >= max(len(self.stems), len(old.stems)) / 2
        differs = self._negated != old._negated or (self._has_number and old._has_number)
        return (same_frame or differs or self.announces_change) and self._about == old._about
