"""Whether the words around a date look back or ahead. The lists are English auxiliaries and irregular verbs."""

import re
from typing import Literal

Tense = Literal["past", "future"]

_MARKER = re.compile(
    r"\b(?:(?P<future>will|won'?t|\w+'ll|gonna|going|shall|is|are|am|i'?m|[wy]\w+'re|(?:it|that|what|when)'s"
    r"|(?:have|has|ve|ive)(?: i| we)? got|have to|has to|need|needs|want|wants|plan|planning|due)"
    r"|(?P<past>was|were(?! \w+ing)|had|did|didn'?t|(?:have|has)n'?t|been|went|got|saw|took|came|bought|made|met|ran"
    r"|left|began|flew|drove|gave|found|lost|won|spent|sold|sent|told|broke|fell|ate|wrote|paid|felt|born|since"
    r"|\w+[a-df-z]ed))\b"
)
_AHEAD = re.compile(r"\b(?:for|until|till?|by|to|before)(?: the)? $")  # "I booked it for", "they moved it to"
_REACH = 120  # characters


def tense_at(lowered: str, start: int, end: int) -> Tense | None:
    """That of the last verb before this part of a text, or else of the first after it."""
    before, after = lowered[max(start - _REACH, 0) : start], lowered[end : end + _REACH]
    if _AHEAD.search(before) or lowered.startswith(("to the ", "for the "), start):
        return "future"
    marker = [_MARKER.search(after), *_MARKER.finditer(before)][-1]
    return None if marker is None else "past" if marker["past"] else "future"
