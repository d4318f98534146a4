"""Find the word of an earlier statement that a correction takes back (the slip), so that no prompt shows it again.

After "My budget is 4000" and "make that 4500", the slip is "4000".
"""

import re
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from camer_integrations.admission.statements import RecentFact
from camer_integrations.language.claims import NUMBER_WORDS
from camer_integrations.language.periods import MONTHS, WEEKDAYS
from camer_integrations.language.words import FUNCTION_WORDS, fold, proper_names, stem
from camer_integrations.models.loading import Models
from camer_integrations.state.removal import GAP

# A word, number, price, time or address.
_VALUE = re.compile(r"[$€£¥]?\w+(?:[.,:/@'’-]\w+)*%?")
_DIGIT = re.compile(r"\d")
# Not counting function words: how many words of a text are considered, and the most that a bare correction has.
_MAX_WORDS, _MAX_BARE_WORDS = 20, 3
# How similar two words must be for one to count as the correction of the other.
_ALIKE_IN_SPELLING, _ALIKE_IN_MEANING = 0.6, 0.45


class Slip(NamedTuple):
    wrong: str
    right: str


class Corrected(NamedTuple):
    """The earlier statement in two forms. If no slip was found, both are the statement as it was said."""

    with_gap: str
    """With the slip left out: "My budget is …". This is stored as the correction's context."""
    with_new_value: str
    """With the right word in its place: "My budget is 4500". Dates are read from this."""


def corrected(old: RecentFact, correction: str, models: Models) -> Corrected:
    """Find the slip in `old`, and take it out. This may call the embedder."""
    slip = _evident_slip(old.full_text, correction)
    if not slip and not old.is_health:  # a guess must not hide an allergy
        slip = _likely_slip(old.full_text, correction, models)
    if not slip:
        return Corrected(old.full_text, old.full_text)
    return Corrected(_replace_slip(old.full_text, slip, GAP), _replace_slip(old.full_text, slip, slip.right))


def is_bare_replacement(old: str, new: str) -> bool:
    """Whether `new` is little more than a value that replaces one in `old`, such as "make that 4500"."""
    return len(_content_words(new)) <= _MAX_BARE_WORDS and _evident_slip(old, new) is not None


def _content_words(text: str) -> list[str]:
    return [fold(value) for value in _VALUE.findall(text) if fold(value) not in FUNCTION_WORDS][:_MAX_WORDS]


def _possible_slips(old: str, new: str) -> list[Slip]:
    """Every pairing of a word that only `old` has with a word that only `new` has."""
    before, after = _content_words(old), _content_words(new)
    return [Slip(wrong, right) for wrong in before if wrong not in after for right in after if right not in before]


def _evident_slip(old: str, new: str) -> Slip | None:
    """A word that the speaker denies ("not Tuesday"), or else one of the same sort or spelling as a new word."""
    new_words, old_words = [fold(value) for value in _VALUE.findall(new)], _content_words(old)
    new_words = [word for word in new_words if word not in ("a", "an", "the", "in", "on", "at", "my")]
    if denied := next((word for first, word in pairwise(new_words) if first == "not" and word in old_words), None):
        return Slip(
            denied,
            next(
                (word for word in _content_words(new) if _value_type(word) == _value_type(denied) and word != denied),
                GAP,
            ),
        )
    names = proper_names(old) | proper_names(new)

    def likeness(slip: Slip) -> float:
        spelling = SequenceMatcher(None, *slip).ratio()
        is_alike = _value_type(slip.wrong) == _value_type(slip.right) != "word" or names.issuperset(slip)
        shapes = SequenceMatcher(None, _DIGIT.sub("0", slip.wrong), _DIGIT.sub("0", slip.right)).ratio()
        return 1 + shapes + spelling / 2 if is_alike else spelling * _may_be_misspelt(slip)

    best = max(_possible_slips(old, new), key=likeness, default=None)
    return best if best and likeness(best) >= _ALIKE_IN_SPELLING else None


def _may_be_misspelt(slip: Slip) -> bool:
    """Whether it could be a typo: two different words of four letters or more, with the same first letter."""
    return min(map(len, slip)) > 3 and slip.wrong[0] == slip.right[0] and stem(slip.wrong) != stem(slip.right)


def _likely_slip(old: str, new: str, models: Models) -> Slip | None:
    """A guess: the old and new word that are nearest in meaning, such as two towns or two breeds."""
    pairs = _possible_slips(old, new)
    listed = sorted({word for pair in pairs for word in pair})
    vector_of = dict(zip(listed, models.embedder.embed(listed), strict=True))
    cosines = models.calibration.calibrated(np.array([vector_of[a] @ vector_of[b] for a, b in pairs], np.float32))
    return pairs[int(cosines.argmax())] if pairs and cosines.max() >= _ALIKE_IN_MEANING else None


def _value_type(word: str) -> str:
    if any(map(str.isdigit, word)) or word in NUMBER_WORDS:
        return "number"
    for sort, names in (("month", MONTHS), ("weekday", WEEKDAYS)):
        if len(word) > 2 and any(name.startswith(word.removesuffix("s")) for name in names):
            return sort
    return "word"


def _replace_slip(text: str, slip: Slip, word: str) -> str:
    return _VALUE.sub(lambda value: word if fold(value[0]) == slip.wrong else value[0], text)
