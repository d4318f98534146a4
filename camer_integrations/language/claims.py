"""What a statement claims, by its words. A cosine cannot tell 40 from 41, or my city from my sister's.

The word lists are closed classes of English grammar. They only ever keep two texts apart.
"""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from camer_integrations.language.words import (
    ENGLISH_FUNCTION_WORDS,
    FUNCTION_WORDS,
    NEGATIONS,
    fold,
    proper_names,
    stem,
    word_set,
    words,
)

_MAX_CHARACTERS = 1000
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS_OF = {word: str(number) for number, word in enumerate(_COUNTING.split())}
_OTHER_AMOUNTS = word_set("twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million half twice")
NUMBER_WORDS = _OTHER_AMOUNTS | _DIGITS_OF.keys() - {"one"}
_RELATIVES = word_set(
    """mother father parent sister brother sibling son daughter child wife husband partner girlfriend boyfriend fiance
    fiancee grandmother grandfather grandson granddaughter aunt uncle cousin niece nephew friend colleague boss manager
    neighbour roommate ex dog cat"""
)
_ALSO_CALLED = {
    **dict.fromkeys(("mom", "mum", "mam"), "mother"),
    **dict.fromkeys(("grandma", "gran", "nan"), "grandmother"),
    **dict.fromkeys(("grandpa", "grandad"), "grandfather"),
    **dict.fromkeys(("kid", "children"), "child"),
    **{"dad": "father", "hubby": "husband", "gf": "girlfriend", "bf": "boyfriend", "coworker": "colleague"},
    **{"neighbor": "neighbour", "flatmate": "roommate"},
}
_PERSON_OF = {stem(word): stem(_ALSO_CALLED.get(word, word)) for word in (*_RELATIVES, *_ALSO_CALLED)}
# Each puts a claim at a distance: in doubt, in the past or future, in part, or about someone else.
HEDGES = word_set("almost nearly maybe perhaps probably possibly might")
_QUALIFIERS = HEDGES | word_set(
    """may could would should must if unless wish hope want think
    plan try sometimes usually rarely often always mostly barely only around roughly approx under over above below
    least most more less before after until except was were had used will gonna former future step law half great
    he she his her they their"""
)
_QUALIFIER_STEMS = frozenset(map(stem, _QUALIFIERS))
_DIRECTIONS = word_set("to from than over into for by")
_FRAMING = word_set(
    "actually again anyway basically currently definitely honestly still truly got get lol way mention mentioned"
)
_AMOUNT = re.compile(r"(?<![\w.])([-−+]?[$€£¥]?[-−]?\.?\d+(?:[.,:/]\d+)*) ?([^\W\d]*)")
_THOUSANDS = re.compile(r",(?=\d{3}\b)")
_SIGNS = re.compile(r"[+#%$€£¥₹<>~°]|(?<=\w)-(?!\S)|(?<=\w )A\b")
_DOUBLE_NEGATIVE = re.compile(r"\b(?:do not|don['’]?t|never) forget\b", re.IGNORECASE)


def particulars(text: str) -> set[str]:
    """The names, numbers and negation in a text."""
    found = set(words(text))
    marks = {word for word in found if word in _DIGITS_OF or word in _OTHER_AMOUNTS or any(map(str.isdigit, word))}
    marks |= {stem(name) for name in proper_names(text) if name not in FUNCTION_WORDS}
    return marks | {"not"} if found & NEGATIONS else marks


class Claim(NamedTuple):
    words: list[str]
    stems: list[str]
    """Of the words that carry meaning, in order."""
    distinct: frozenset[str]
    amounts: frozenset[str]
    units: frozenset[str]
    """The words that follow its amounts."""
    names: frozenset[str]
    people: frozenset[str]
    negated: bool
    qualifiers: frozenset[str]
    past: frozenset[str]
    """The stems that it gives in the past tense."""
    directed: frozenset[tuple[str, str]]
    """Such as ("from", "oslo")."""

    def cannot_repeat(self, old: "Claim") -> bool:
        """The veto on merging: it has a number, identifier or name that the old one lacks, or the same words with
        another person, negation, hedge, tense, unit or direction."""
        if self.amounts - old.amounts or self.names.difference(old.words):
            return True
        own, theirs = self.distinct - _QUALIFIER_STEMS, old.distinct - _QUALIFIER_STEMS
        if own <= theirs or theirs <= own:
            is_another = (self.people, self.negated) != (old.people, old.negated)
            return is_another or (own == theirs and self.differs_in_detail(old))
        return bool(self.people and old.people and self.people != old.people) or self._has_other_units(old)

    def differs_in_detail(self, other: "Claim") -> bool:
        shared = self.distinct & other.distinct
        return (
            self.amounts != other.amounts
            or self.qualifiers != other.qualifiers
            or self._has_other_units(other)
            or bool((self.past ^ other.past) & shared)
            or self._turns_round(other, shared)
        )

    def _has_other_units(self, other: "Claim") -> bool:
        return bool(self.units - other.distinct and other.units - self.distinct)

    def has_the_words_of(self, other: "Claim") -> bool:
        return self.distinct == other.distinct and bool(self.distinct or self.words == other.words)

    def _turns_round(self, other: "Claim", shared: frozenset[str]) -> bool:
        """ "Tea over coffee" is not "coffee over tea", nor "Ann owes Tom" "Tom owes Ann"."""
        own, theirs = ({pair for pair in claim.directed if pair[1] in shared} for claim in (self, other))
        if {word for word, _ in own - theirs} & {word for word, _ in theirs - own}:
            return True
        first, second = ([word for word in dict.fromkeys(c.stems) if word in shared] for c in (self, other))
        is_rotation = f" {' '.join(first)} " in f" {' '.join(second * 2)} "
        is_list = "and" in self.words and "and" in other.words and first[:-2] == second[:-2]
        return self.distinct == other.distinct and not (is_rotation or is_list or not first)


@lru_cache(maxsize=2048)
def claim_of(text: str) -> Claim:
    text = _DOUBLE_NEGATIVE.sub("", text[:_MAX_CHARACTERS])
    said = [_DIGITS_OF.get(word, word) for word in words(_THOUSANDS.sub("", text))]
    # One language's function word is another's name or noun: "LA", "mia", "soy".
    stems = [stem(word) for word in said if word not in ENGLISH_FUNCTION_WORDS and word not in _FRAMING]
    stems = [_PERSON_OF.get(word, word) for word in stems]
    counted = re.sub(r"[a-z]+", lambda word: _DIGITS_OF.get(word[0], word[0]), _THOUSANDS.sub("", fold(text)))
    amounts = _AMOUNT.findall(counted)
    marks = {word for word in said if word in _OTHER_AMOUNTS or (not word[0].isdigit() and not word.isalpha())}
    marks = {word for word in marks if "'" not in word}
    bare = [word for word in said if word not in ("a", "an", "the", "my", "our")]
    return Claim(
        words=said,
        stems=stems,
        distinct=frozenset(stems),
        amounts=frozenset([*(number for number, _ in amounts), *marks, *_SIGNS.findall(text)]),
        units=frozenset(stem(unit) for _, unit in amounts if unit and unit not in FUNCTION_WORDS),
        names=frozenset(name for name in proper_names(text) if name != "im"),
        people=frozenset(word for word in stems if word in _PERSON_OF),
        negated=not NEGATIONS.isdisjoint(said),
        qualifiers=_QUALIFIERS.intersection(said) | {"me" for word in said[1:] if word in ("me", "us")},
        past=frozenset(stem(word) for word in said if word.endswith("ed") and word not in ("named", "called")),
        directed=frozenset((word, stem(then)) for word, then in pairwise(bare) if word in _DIRECTIONS),
    )
