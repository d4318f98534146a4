"""Rules for the negation that turns "delete" into "keep" and back. The models are not reliable enough at it."""

import re

from camer_integrations.language.words import NEGATIONS, word_set, words

_KEEPING = word_set("remember keep save store note retain recall")
_REMOVING = word_set("forget delete erase remove wipe lose drop discard clear")
# Words that reverse a verb from before it ("don't delete"), or a verb of keeping from after it ("keep it private").
_REVERSES_BEFORE, _REVERSES_AFTER = NEGATIONS | word_set("stop quit"), word_set("off out between secret private")
_REACH = 4  # words from a negation to its verb
_CLAUSE_END = re.compile(r"[.,;:!?]| (?:and|but|so) ")


def only_asks_to_keep(text: str) -> bool:
    """Whether the text has verbs of keeping or removing, and all of them mean keep: "keep that", "don't delete it"."""
    keeps = []
    for clause in map(words, _CLAUSE_END.split(text[:1000])):
        for position, word in enumerate(clause):
            is_negated = not _REVERSES_BEFORE.isdisjoint(clause[max(position - _REACH, 0) : position])
            if word in _REMOVING:
                keeps.append(is_negated)
            elif word in _KEEPING:
                keeps.append(not is_negated and _REVERSES_AFTER.isdisjoint(clause[position:]))
    return bool(keeps) and all(keeps)
