"""What a statement claims, judged by its words. A cosine cannot tell 40 from 41, or my city from my sister's.

The word lists are closed classes of English grammar. They serve to stop two texts from being merged, and never to merge
them.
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
_COUNTING = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_DIGITS_OF = {word: str(number) for number, word in enumerate(_COUNTING.split())}
_OTHER_AMOUNTS = word_set("twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million half twice")
NUMBER_WORDS = _OTHER_AMOUNTS | _DIGITS_OF.keys() - {"one"}
_RELATIVES = word_set(
    """mother father parent sister brother sibling son daughter child wife husband partner girlfriend boyfriend fiance
    fiancee grandmother grandfather grandson granddaughter aunt uncle cousin niece nephew friend colleague boss manager
    neighbour roommate ex dog cat"""
)
_SYNONYMS = {
    **dict.fromkeys(("mom", "mum", "mam"), "mother"),
    **dict.fromkeys(("grandma", "gran", "nan"), "grandmother"),
    **dict.fromkeys(("grandpa", "grandad"), "grandfather"),
    **dict.fromkeys(("kid", "children"), "child"),
    **{"dad": "father", "hubby": "husband", "gf": "girlfriend", "bf": "boyfriend", "coworker": "colleague"},
    **{"neighbor": "neighbour", "flatmate": "roommate"},
}
# Maps the stem of a word for a person or pet to a standard one, so that "mum" and "mother" are the same.
_PERSON_OF = {stem(word): stem(_SYNONYMS.get(word, word)) for word in (*_RELATIVES, *_SYNONYMS)}
# Words that qualify a claim: they make it doubtful, past or future, partial, or about someone else.
HEDGES = word_set("almost nearly maybe perhaps probably possibly might")
_QUALIFIERS = HEDGES | word_set(
    """may could would should must if unless wish hope want think
    plan try sometimes usually rarely often always mostly barely only around roughly approx under over above below
    least most more less before after until except was were had used will gonna former future step law half great
    he she his her they their"""
)
_QUALIFIER_STEMS = frozenset(map(stem, _QUALIFIERS))
_DIRECTIONS = word_set("to from than over into for by")
# Words that add nothing to a claim.
_FILLERS = word_set(
    "actually again anyway basically currently definitely honestly still truly got get lol way mention mentioned"
)
_AMOUNT = re.compile(r"(?<![\w.])([-−+]?[$€£¥]?[-−]?\.?\d+(?:[.,:/]\d+)*) ?([^\W\d]*)")
_THOUSANDS = re.compile(r",(?=\d{3}\b)")
# Signs that change a meaning but are not part of any word, as in "C++", "5%", "O-" and "vitamin A".
_SIGNS = re.compile(r"[+#%$€£¥₹<>~°]|(?<=\w)-(?!\S)|(?<=\w )A\b")
_DOUBLE_NEGATIVE = re.compile(r"\b(?:do not|don['’]?t|never) forget\b", re.IGNORECASE)


def particulars(text: str) -> set[str]:
    """The names, numbers and negation in a text."""
    found = set(words(text))
    marks = {word for word in found if word in _DIGITS_OF or word in _OTHER_AMOUNTS or any(map(str.isdigit, word))}
    marks |= {stem(name) for name in proper_names(text) if name not in FUNCTION_WORDS}
    return marks | {"not"} if found & NEGATIONS else marks


class Claim(NamedTuple):
    """The parts of a statement by which it is compared with another."""

    words: list[str]
    stems: list[str]
    """The stems of the words that carry meaning, in order."""
    distinct: frozenset[str]
    """The same stems, as a set."""
    amounts: frozenset[str]
    """Its numbers, identifiers such as "b12", and signs such as "%"."""
    units: frozenset[str]
    """The words that follow its amounts."""
    names: frozenset[str]
    people: frozenset[str]
    negated: bool
    qualifiers: frozenset[str]
    past: frozenset[str]
    """The stems of its verbs in the regular past tense."""
    directed: frozenset[tuple[str, str]]
    """Each preposition of direction, with the stem that follows it, such as ("from", "oslo")."""

    def cannot_repeat(self, old: "Claim") -> bool:
        """Whether this claim must not be merged into the old one.

        That is so if it has a number, identifier or name that the old one lacks, or the same words with another person,
        negation, hedge, tense, unit or direction.
        """
        if self.amounts - old.amounts or self.names.difference(old.words):
            return True
        new_stems, old_stems = self.distinct - _QUALIFIER_STEMS, old.distinct - _QUALIFIER_STEMS
        if new_stems <= old_stems or old_stems <= new_stems:
            differs = (self.people, self.negated) != (old.people, old.negated)
            return differs or (new_stems == old_stems and self.differs_in_detail(old))
        return bool(self.people and old.people and self.people != old.people) or self._has_other_units(old)

    def differs_in_detail(self, other: "Claim") -> bool:
        """Whether the two differ in an amount, qualifier, unit, tense or direction."""
        shared = self.distinct & other.distinct
        return (
            self.amounts != other.amounts
            or self.qualifiers != other.qualifiers
            or self._has_other_units(other)
            or bool((self.past ^ other.past) & shared)
            or self._swaps_roles(other, shared)
        )

    def _has_other_units(self, other: "Claim") -> bool:
        return bool(self.units - other.distinct and other.units - self.distinct)

    def has_the_words_of(self, other: "Claim") -> bool:
        return self.distinct == other.distinct and bool(self.distinct or self.words == other.words)

    def _swaps_roles(self, other: "Claim", shared: frozenset[str]) -> bool:
        """Whether the same words have swapped roles, as in "tea over coffee" and "coffee over tea"."""
        pairs, other_pairs = ({pair for pair in claim.directed if pair[1] in shared} for claim in (self, other))
        if {word for word, _ in pairs - other_pairs} & {word for word, _ in other_pairs - pairs}:
            return True
        first, second = ([word for word in dict.fromkeys(c.stems) if word in shared] for c in (self, other))
        # Moving a phrase from one end to the other, or swapping the last two items of a list, keeps the meaning.
        is_rotation = f" {' '.join(first)} " in f" {' '.join(second * 2)} "
        is_list = "and" in self.words and "and" in other.words and first[:-2] == second[:-2]
        return self.distinct == other.distinct and not (is_rotation or is_list or not first)


@lru_cache(maxsize=2048)
def claim_of(text: str) -> Claim:
    text = _DOUBLE_NEGATIVE.sub("", text[:_MAX_CHARACTERS])
    tokens = [_DIGITS_OF.get(word, word) for word in words(_THOUSANDS.sub("", text))]
    # Only English function words are dropped. Those of other languages may be English names or nouns: "LA", "mia",
    # "soy".
    stems = [stem(word) for word in tokens if word not in ENGLISH_FUNCTION_WORDS and word not in _FILLERS]
    stems = [_PERSON_OF.get(word, word) for word in stems]
    with_digits = re.sub(r"[a-z]+", lambda word: _DIGITS_OF.get(word[0], word[0]), _THOUSANDS.sub("", fold(text)))
    amounts = _AMOUNT.findall(with_digits)
    marks = {word for word in tokens if word in _OTHER_AMOUNTS or (not word[0].isdigit() and not word.isalpha())}
    marks = {word for word in marks if "'" not in word}
    without_articles = [word for word in tokens if word not in ("a", "an", "the", "my", "our")]
    return Claim(
        words=tokens,
        stems=stems,
        distinct=frozenset(stems),
        amounts=frozenset([*(number for number, _ in amounts), *marks, *_SIGNS.findall(text)]),
        units=frozenset(stem(unit) for _, unit in amounts if unit and unit not in FUNCTION_WORDS),
        names=frozenset(name for name in proper_names(text) if name != "im"),
        people=frozenset(word for word in stems if word in _PERSON_OF),
        negated=not NEGATIONS.isdisjoint(tokens),
        qualifiers=_QUALIFIERS.intersection(tokens) | {"me" for word in tokens[1:] if word in ("me", "us")},
        past=frozenset(stem(word) for word in tokens if word.endswith("ed") and word not in ("named", "called")),
        directed=frozenset(
            (word, stem(following)) for word, following in pairwise(without_articles) if word in _DIRECTIONS
        ),
    )
