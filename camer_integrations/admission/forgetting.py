"""Recognise a request to forget, and its topic."""

import re

from camer_integrations.language.words import FIRST_PERSON, fold, words
from camer_integrations.models.classifier import Reading

_POLITE = (
    r"please|pls|plz|kindly|(?:can|could|would) you|i(?: want| need|'d like| would like) you to|bitte|por favor"
    r"|i(?:'d| would) (?:be grateful|appreciate it|prefer(?: it)?|like it|rather)"
    r"(?: if| that)? you(?: would| could|'d)?"
)
_LEAD = rf"(?:(?:{_POLITE}|actually|also|and|oh|ok(?:ay)?|now|just|hey|sorry|btw|by the way|you can)[, ]+){{0,4}}"
_FORGET = re.compile(
    rf"{_LEAD}(?:forget|stop remembering|unlearn"
    r"|(?:i (?:do not|don'?t) want you to|do not|don'?t|(?<=you )(?:didn't|not)) (?:remember|store|save)"
    r"|vergiss|vergessen sie|olvida|olvídate de|oublie[sz]?|esque[çc][ae]|dimentica|vergeet|забудь(?:те)?)\b"
    r"(?! (?:nicht|nie|pas|niet)\b)(?P<topic>.*)|请?(?:忘记|忘掉|忘了)(?P<joined>.*)"
)
_DELETE = re.compile(rf"{_LEAD}(?:delete|erase|remove|wipe|clear|scrub|drop|purge)\b(?P<topic>.*)")
_IS_POLITE = re.compile(rf"\b(?:{_POLITE})\b|请")
_TOLD = r"i(?:'ve)? (?:\w+ )?(?:told|said|mentioned|shared|gave)"
_OF_MEMORY = re.compile(
    r"\b(?:(?:your|that|any|from) (?:memory|memories)|the memory (?:of|about|that)|your (?:records|notes)|the fact that"
    rf"|(?:what|\w*thing|info\w*|details?|facts?) (?:that )?{_TOLD}|you(?:'ve| have)? (?:know|remember|stored|saved))\b"
)
_OF_A_STATEMENT = re.compile(rf"^ ?that (?:i|my|we|our)\b|\b{_TOLD}\b")
_GOES_ON = re.compile(
    r"[,;] (?!please|pls|thanks|thank you|was|dass|что)| [-–—] | because\b"
    r"| and (?=(?:just |then )?(?:tell|give|write|show|help|let|suggest|recommend)\b)"
)
_GIVES_A_REASON = re.compile(
    r"^\W*(?:thanks?(?: you)?\W*)?$|\b(?:priva\w+|personal|sensitive|confidential|wrong|mistake|incorrect|outdated|true"
    r"|any ?more|no longer|out of date|changed|moved|sold|shouldn't have|stored|saved|remember\w*|on record)\b"
)
_LAST_SAID = r"(?:about )?(?:what|the thing|everything) i just (?:said|told you|wrote|mentioned)"
_TAKES_BACK = re.compile(
    rf"\bforget {_LAST_SAID}(?=[.!,]|$)|\boff the record\b|(?:^|[.!,] |\b(?:but|please|pls) )(?:do not|don'?t) "
    r"(?:remember|store|save|record) (?:any of )?(?:that|this)(?=[.!,:]|$| please| though)"
)
_DENIES = re.compile(r"n't|\bnot\b|\bnever\b|^i\b")
_FOR_NOW = re.compile(
    r"\b(?:for (?:now|a (?:moment|minute|second|sec|bit|while)|the moment|this|today)|this time|if)\b"
)
LAST_MESSAGE = "<the last message>"


def may_be_a_request(text: str) -> bool:
    plain = fold(text)
    return bool(_FORGET.match(plain) or (_DELETE.match(plain) and _OF_MEMORY.search(plain)))


def is_off_the_record(message: str) -> bool:
    """Whether the message asks that it not be kept: "I have a stent. Don't save that."."""
    return bool(_TAKES_BACK.search(fold(message)))


def topic_of(text: str, reading: Reading, following: str) -> str | None:
    """What the speaker asks to have forgotten: "" if that is unclear, None if this is no such request."""
    plain = fold(text).strip(" .!?。¿¡")
    forget, delete = _FORGET.match(plain), _DELETE.match(plain)
    match = forget or (delete if _OF_MEMORY.search(plain) else None)
    if match is None:
        # It may quote the very thing to forget, so it is not stored either.
        return "" if reading.share("forget") > 0.8 and not _DENIES.search(plain) else None
    asked = match[match.lastgroup or 0]
    topic, *rest = _GOES_ON.split(asked, maxsplit=1)
    if _FOR_NOW.search(asked):
        return ""
    if _TAKES_BACK.search(plain) and (_IS_POLITE.search(plain) or "remember" not in plain):  # not "[I] don't remember"
        return LAST_MESSAGE
    if _OF_MEMORY.search(topic) or _OF_A_STATEMENT.search(topic):
        return topic
    # "Forget my budget, show me the best" sets something aside; "Forget Paris" names nothing of the speaker's.
    more = "".join(rest) or ("" if _IS_POLITE.search(plain) else fold(following))
    is_theirs = FIRST_PERSON.intersection(words(topic)) or topic.startswith(" everything about ")
    return topic if is_theirs and _GIVES_A_REASON.search(more) else ""
