"""Find which word of an earlier statement a correction takes back, so that no prompt shows the slip."""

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

_VALUE = re.compile(r"[$€£¥]?\w+(?:[.,:/@'’-]\w+)*%?")
_DIGIT = re.compile(r"\d")
_MAX_WORDS, _BARE = 20, 3
_ALIKE_IN_SPELLING, _ALIKE_IN_MEANING = 0.6, 0.45


class Slip(NamedTuple):
    wrong: str
    right: str


class Corrected(NamedTuple):
    """The earlier words, twice. If no slip was found, both are as they were said."""

    with_gap: str
    with_new_value: str


def corrected(old: RecentFact, correction: str, models: Models) -> Corrected:
    slip = _evident_slip(old.full_text, correction)
    if not slip and not old.is_health:  # a guess must not hide an allergy
        slip = _likely_slip(old.full_text, correction, models)
    if not slip:
        return Corrected(old.full_text, old.full_text)
    return Corrected(_swapped(old.full_text, slip, GAP), _swapped(old.full_text, slip, slip.right))


def is_bare_replacement(old: str, new: str) -> bool:
    return len(_values(new)) <= _BARE and _evident_slip(old, new) is not None


def _values(text: str) -> list[str]:
    return [fold(value) for value in _VALUE.findall(text) if fold(value) not in FUNCTION_WORDS][:_MAX_WORDS]


def _differing(old: str, new: str) -> list[Slip]:
    before, after = _values(old), _values(new)
    return [Slip(wrong, right) for wrong in before if wrong not in after for right in after if right not in before]


def _evident_slip(old: str, new: str) -> Slip | None:
    """One that the speaker names, a value of the same sort as the new one, or a word spelt nearly like it."""
    said, before = [fold(value) for value in _VALUE.findall(new)], _values(old)
    said = [word for word in said if word not in ("a", "an", "the", "in", "on", "at", "my")]
    if denied := next((word for first, word in pairwise(said) if first == "not" and word in before), None):
        return Slip(
            denied, next((word for word in _values(new) if _sort(word) == _sort(denied) and word != denied), GAP)
        )
    names = proper_names(old) | proper_names(new)

    def likeness(slip: Slip) -> float:
        spelling = SequenceMatcher(None, *slip).ratio()
        is_alike = _sort(slip.wrong) == _sort(slip.right) != "word" or names.issuperset(slip)
        shapes = SequenceMatcher(None, _DIGIT.sub("0", slip.wrong), _DIGIT.sub("0", slip.right)).ratio()
        return 1 + shapes + spelling / 2 if is_alike else spelling * _may_be_misspelt(slip)

    best = max(_differing(old, new), key=likeness, default=None)
    return best if best and likeness(best) >= _ALIKE_IN_SPELLING else None


def _may_be_misspelt(slip: Slip) -> bool:
    """A typo or an autocorrection keeps the first letter. Two forms of one word are neither."""
    return min(map(len, slip)) > 3 and slip.wrong[0] == slip.right[0] and stem(slip.wrong) != stem(slip.right)


def _likely_slip(old: str, new: str, models: Models) -> Slip | None:
    """The two words that are nearest in meaning, as two towns or two breeds are."""
    pairs = _differing(old, new)
    listed = sorted({word for pair in pairs for word in pair})
    vector_of = dict(zip(listed, models.embedder.embed(listed), strict=True))
    cosines = models.calibration.calibrated(np.array([vector_of[a] @ vector_of[b] for a, b in pairs], np.float32))
    return pairs[int(cosines.argmax())] if pairs and cosines.max() >= _ALIKE_IN_MEANING else None


def _sort(word: str) -> str:
    if any(map(str.isdigit, word)) or word in NUMBER_WORDS:
        return "number"
    for sort, names in (("month", MONTHS), ("weekday", WEEKDAYS)):
        if len(word) > 2 and any(name.startswith(word.removesuffix("s")) for name in names):
            return sort
    return "word"


def _swapped(text: str, slip: Slip, word: str) -> str:
    return _VALUE.sub(lambda value: word if fold(value[0]) == slip.wrong else value[0], text)
