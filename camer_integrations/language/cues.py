"""The set phrases by which speakers mark what they say: as lasting, as supposed, as a correction, or as past."""

import re


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_OPENING = r"^\W*(?:(?:please|pls|oh|and|also|but|so|ok|okay|now|just|hey|btw)\W+){0,3}"

LASTING = _cue(
    r"\b(?:always|never|ever|from (?:now|here|today|this point)|(?:going|moving) forward|in (?:the )?future|henceforth"
    r"|whenever|(?:every|each|any) ?time|by default|default to|(?:a|new|general|standing) rule|in general|permanently"
    r"|call me|address me|refer to me|(?:all|your|every|each|any|future) (?:your )?(?:answer|repl|response|message)\w*"
    r"|any ?more|no more|when (?:you|i)|stop \w+ing|i(?:'d)? (?:prefer|rather)"
    r"|siempre|nunca|a partir de|de ahora en adelante|toujours|jamais|désormais|dorénavant|immer|nie|ab (?:jetzt|sofort)"
    r"|sempre|d'ora in poi|altijd|nooit|voortaan|zawsze|nigdy|od teraz|her zaman|asla|bundan sonra|alltid|aldrig|selalu"
    r"|всегда|никогда|отныне|دائم\w*)\b|हमेशा|以后|总是|从现在|永远|今後|これから|常に|いつも|항상|앞으로"
)
THIS_ONCE = _cue(r"\b(?:this (?:one|time|once)|for now|just now|for this)\b")
ASKS_TO_KEEP = _cue(
    rf"{_OPENING}(?:(?:can|could|will) you |i (?:want|need) you to )?(?:please )?"
    r"(?:(?:remember|memori[sz]e|(?:keep|bear) in mind|(?:don['’]?t|do not|never) forget|make a note)"
    r"(?: that\b| (?:this|for later) ?[:,]|[:,]| (?=(?:i|im|my|we|our)\b))"
    r"|(?:note|save this) for later|for (?:future reference|the record|your records)|write this down)\W*\w+\W+\w"
)
SUPPOSES = _cue(
    rf"{_OPENING}(?:suppos(?:e|ing)|assume|imagine|what if|(?:let['’]?s )?say,? (?:that )?(?:i|im|my|we)|let['’]?s say"
    r"|let['’]?s (?:assume|suppose|imagine)|had i|were i)\b"
    r"|\bhypothetical(?:ly)?\b|\bfor (?:the sake of argument|argument['’]s sake)"
    r"|\bif (?:i|we) (?:were|was|had|\w+ed|won)\b.{0,200}(?:\bwould|\bcould|['’]d\b)"
)
CORRECTS = _cue(r"\b(?:i meant|correction|scratch that|make that|typo|my mistake|my bad|oops|whoops)\b")
LONG_AGO = _cue(r"(?<!'m )(?<!am )(?<!got )\bused to\b|\b(?:grew up|as a (?:child|kid)|when i was|back then)\b")
