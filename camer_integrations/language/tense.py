"""Whether the words around a date put it in the past or the future, judged by English auxiliaries and verb forms."""

import re
from typing import Literal

Tense = Literal["past", "future"]

_MARKER = re.compile(
    r"\b(?:(?P<future>will|won'?t|\w+'ll|gonna|going|shall|is|are|am|i'?m|[wy]\w+'re|(?:it|that|what|when)'s"
    r"|(?:have|has|ve|ive)(?: i| we)? got|have to|has to|need|needs|want|wants|plan|planning|due)"
    r"|(?P<past>was|were(?! \w+ing)|had|did|didn'?t|(?:have|has)n'?t|been|went|got|saw|took|came|bought|made|met|ran"
    r"|left|began|flew|drove|gave|found|lost|won|spent|sold|sent|told|broke|fell|ate|wrote|paid|felt|born|since"
    r"|(?<!getting )(?<!being )(?<!\bbe )(?<!\bget )(?<!\bis )(?<!\bare )\w+[a-df-z]ed))\b"
)
_AHEAD = re.compile(r"\b(?:for|until|till?|by|to|before)(?: the)? $")  # "I booked it for", "they moved it to"
# The booking is in the past, but its date lies ahead: "I bought tickets for a concert on".
_BOOKED = re.compile(
    r"\b(?:booked|reserved|scheduled|signed up|registered|(?:bought|got) (?:\w+ ){0,3}(?:for|to))\b[^.,;]*$"
)
# "Got an interview on" usually means "have got", so the date lies ahead.
_HAS_GOT = re.compile(r"(?:^|[.,;] )(?:i |we )?got (?:an?|my|our|the) [^.,;]*$")
_REACH = 120  # characters read on each side of the date


def tense_at(lowered: str, start: int, end: int, sentence_tense: Tense | None) -> Tense | None:
    """The tense of the date phrase at `lowered[start:end]`.

    Unless the wording marks a plan, it is the tense of the last verb before the phrase, or else of the first verb after
    it, or else of the sentence.
    """
    before, after = lowered[max(start - _REACH, 0) : start], lowered[end : end + _REACH]
    if _AHEAD.search(before) or lowered.startswith(("to the ", "for the "), start):
        return "future"
    if _BOOKED.search(before) or (_HAS_GOT.search(before) and sentence_tense != "past"):
        return "future"
    if sentence_tense == "future":  # a plan is never dated in the past
        return sentence_tense
    marker = [_MARKER.search(after), *_MARKER.finditer(before)][-1]
    return sentence_tense if marker is None else "past" if marker["past"] else "future"
