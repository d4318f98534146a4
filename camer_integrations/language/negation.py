"""English negation, as far as it turns "delete" into "keep" and back. The models see it too faintly to be trusted."""

import re

from camer_integrations.language.words import NEGATIONS, word_set, words

_KEEPING = word_set("remember keep save store note retain recall")
_REMOVING = word_set("forget delete erase remove wipe lose drop discard clear")
_BEFORE, _AFTER = NEGATIONS | word_set("stop quit"), word_set("off out between secret private")
_REACH = 4  # words from a negation to its verb
_CLAUSE_END = re.compile(r"[.,;:!?]| (?:and|but|so) ")


def only_asks_to_keep(text: str) -> bool:
    """True if it has such verbs, and each comes out as keeping: "keep that", "please don't delete it"."""
    keeps = []
    for said in map(words, _CLAUSE_END.split(text[:1000])):
        for place, word in enumerate(said):
            is_negated = not _BEFORE.isdisjoint(said[max(place - _REACH, 0) : place])
            if word in _REMOVING:
                keeps.append(is_negated)
            elif word in _KEEPING:
                keeps.append(not is_negated and _AFTER.isdisjoint(said[place:]))
    return bool(keeps) and all(keeps)
