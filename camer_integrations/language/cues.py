"""The set phrases by which speakers mark what they say: as lasting, supposed, corrected, changed or past."""

import re


class Cue:
    """Lowers the text, since a long list of alternatives is several times slower with `re.IGNORECASE`."""

    def __init__(self, pattern: str) -> None:
        self._search = re.compile(pattern).search

    def is_in(self, text: str) -> bool:
        return self._search(text.lower()) is not None


_OPENING = r"^\W*(?:(?:please|pls|oh|and|also|but|so|ok|okay|now|just|hey|btw)\W+){0,3}"

LASTING = Cue(
    r"\b(?:always|never|ever|from (?:now|here|today|this point)|(?:going|moving) forward|in (?:the )?future|henceforth"
    r"|whenever|(?:every|each|any) ?time|by default|default to|(?:a|new|general|standing) rule|in general|permanently"
    r"|call me|address me|refer to me|(?:all|your|every|each|any|future) (?:your )?(?:answer|repl|response|message)\w*"
    r"|any ?more|no more|when (?:you|i)|stop \w+ing|back to (?:\w+(?:ish|ese)|french|german|dutch|italian|russian)"
    r"|i(?:'d)? (?:prefer|rather)"
    r"|siempre|nunca|a partir de|de ahora en adelante|toujours|jamais|désormais|dorénavant"
    r"|immer|nie|ab (?:jetzt|sofort)"
    r"|sempre|d'ora in poi|altijd|nooit|voortaan|zawsze|nigdy|od teraz|her zaman|asla|bundan sonra|alltid|aldrig|selalu"
    r"|всегда|никогда|отныне|دائم\w*)\b|हमेशा|以后|总是|从现在|永远|今後|これから|常に|いつも|항상|앞으로"
)
THIS_ONCE = Cue(r"\b(?:this (?:one|time|once)|for now|just now|for this|today|right now)\b(?<!from today)")
# "Never works" and "Always wanted one" have lost their subject, and order nothing.
REMARKS = Cue(
    rf"{_OPENING}(?:never|always) (?:mind|again(?! \w{{4}})|seen|been|heard|had|got|knew|thought|said|did|the|a|so|good"
    r"|\w{2,}(?<![esu])(?<!ia)s|\w+(?<!e)ed(?<!embed)|(?:do|go|tak|mak|com|giv|crash|freez)es)\b"
)
ASKS_TO_KEEP = Cue(
    rf"{_OPENING}(?:(?:can|could|will) you |i (?:want|need) you to )?(?:please )?"
    r"(?:(?:remember|memori[sz]e|(?:keep|bear) in mind|(?:don['’]?t|do not|never) forget|make a note)"
    r"(?: that\b| (?:this|for later) ?[:,]|[:,]| (?=(?:i|im|my|we|our)\b))"
    r"|(?:note|save this) for later|for (?:future reference|the record|your records)|write this down)\W*\w+\W+\w"
)
SUPPOSES = Cue(
    rf"{_OPENING}(?:suppos(?:e|ing)|assume|imagine|what if|(?:let['’]?s )?say,? (?:that )?(?:i|im|my|we)|let['’]?s say"
    r"|let['’]?s (?:assume|suppose|imagine)|had i|were i)\b"
    r"|\bhypothetical(?:ly)?\b|\bfor (?:the sake of argument|argument['’]s sake)"
    r"|\bif (?:i|we) (?:were|was|had|\w+ed|won)\b.{0,200}(?:\bwould|\bcould|['’]d\b)"
)
CORRECTS = Cue(r"\b(?:i meant|correction|scratch that|make that|typo|my mistake|my bad|oops|whoops)\b")
LONG_AGO = Cue(r"\b(?:u(?<!'m u)(?<!am u)(?<!got u)sed to|grew up|as a (?:child|kid)|when i was|back then)\b")
CHANGED = Cue(
    r"\b(?:no longer|any ?more|now|nowadays|these days|instead|stopped|quit|gave up|given up|switched|changed|moved"
    r"|new|sold|left|actually|update[d]?|went up|went down|raised|upped|increased|lowered|reduced|dropped|rescheduled"
    r"|postponed|pushed|cancell?ed|replaced|upgraded|renamed|relocated|promoted|broke up|split up"
    r"|jetzt|gezogen|umgezogen|nicht mehr|ahora|mud[aeéó]\w*|ya no|maintenant|déménagé|agora|adesso|trasferit\w"
    r"|verhuisd|теперь|переехал\w*)\b|搬|现在|引っ越|이사"
)
