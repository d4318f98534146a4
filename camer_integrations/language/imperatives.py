"""The English grammar of a request to forget and of a standing instruction.

It is the reader's second witness: a wrong deletion is for good, and a wrong instruction is in every prompt.
"""

import re

from camer_integrations.language.words import fold

_POLITE = r"please|pls|plz|kindly|(?:can|could|would) (?:you|u)|i(?: want| need|'d like| would like) you to"
_LEAD = rf"(?:(?:{_POLITE}|actually|also|and|but|oh|ok(?:ay)?|now|just|hey|btw)[, ]+){{0,4}}"
_COMMAND = re.compile(rf"{_LEAD}(?:forget|(?:do not|don'?t) (?:save|store|remember|record))\b")
_IN_CONFIDENCE = re.compile(rf"{_LEAD}(?:off the record\b|(?:do not|don'?t) (?:save|store|remember|record) this\b)")
_NOT = r"(?:n't|\b(?:not|never|dont|wont|cant|mustnt)) (?:(?:let|you|u|me|us|ever|dare|to|want) ){0,3}"
_NEGATED = rf"{_NOT}(?:forget|delete|erase|remove|wipe|lose)"
_KEEPING = re.compile(r"\b(?:remember|recall|keep|note|save|memori[sz]e|recuerd\w+|merk\w*|retiens|souviens)\b")
_REFUSING = re.compile(r"n't\b|\b(?:not|no|never|dont|didnt|stop|off|out|forget|delete|erase|remove|wipe|nicht|pas)\b")
_OUT_OF_A_TEXT = (
    r"\b(?:remove|delete|take|drop|cut|strip|erase|leave)\b(?:(?! said| told| about)[^.,]){0,60} (?:from|out of|off) "
    r"(?:the|that|this|my|our) (?!memor|record|histor|profile|chat|conversation)"
)
_NO_REQUEST = re.compile(f"{_NEGATED}|{_OUT_OF_A_TEXT}")
_REMINDER = re.compile(
    rf"^{_LEAD}(?:(?:do not|don['’]?t|never) forget|remember|keep in mind|note)(?: that|[,:])? "
    r"(?=(?:i|im|my|we|our)\b)",
    re.IGNORECASE,
)
_LASTING = re.compile(r"\b(?:always|never|whenever|from now|going forward|in (?:the )?future|(?:every|each) time)\b")
_PERSON = re.compile(r"\b(?:i|me|my|we|our|you|your|u|ur|please|pls)\b")
_FOR_NOW = re.compile(
    r"\bfor (?:now|a (?:moment|minute|second|sec|bit|while)|the moment|this one|today|tonight)\b|\bthis time\b"
)
_SUBJECT_DROPPED = re.compile(r"(?:^|(?<!please), )don'?t remember (?!.*\b(?:please|pls)\W*$)")  # "[I] don't remember"
_BARE_WITH_MORE = re.compile(r"forget (?:about )?(?:my|our|the) [^,]+, (?P<rest>.+)")
_A_REASON = re.compile(
    r"\b(?:priva\w+|personal|sensitive|confidential|wrong|mistake|true|any ?more|no longer|now|changed|moved|sold"
    r"|shouldn'?t|told|said|stored?|saved?|remember\w*|please|pls|thanks?)\b"
)


def commands_to_forget(sentence: str) -> bool:
    return bool(_COMMAND.match(fold(sentence)))


def is_in_confidence(sentence: str) -> bool:
    """Whether it opens by asking that what follows not be kept."""
    return bool(_IN_CONFIDENCE.match(fold(sentence)))


def may_be_meant(sentence: str) -> bool:
    """False for asking to keep or recall, and for taking something out of a text in place of the memory."""
    plain = fold(sentence)
    keeping = _KEEPING.search(plain)
    return not (_NO_REQUEST.search(plain) or (keeping and not _REFUSING.search(plain[: keeping.end() + 12])))


def may_delete(sentence: str, message: str) -> bool:
    """False where a thing may only be set aside: "Forget my budget, show me the best", or "for now"."""
    plain = fold(sentence)
    more = _BARE_WITH_MORE.match(plain)
    is_aside = _FOR_NOW.search(fold(message[:2000])) or (more and not _A_REASON.search(more["rest"]))
    is_an_echo = plain.startswith("forget") and plain.endswith("?") and not more  # as in "Forget my keys? Never."
    return may_be_meant(sentence) and not (is_aside or is_an_echo or _SUBJECT_DROPPED.search(plain))


def without_reminder(sentence: str) -> str:
    """ "Don't forget that I swim" tells just what "I swim" does."""
    return _REMINDER.sub("", sentence, count=1)


def says_it_is_to_last(sentence: str) -> bool:
    """Whether an "always" or its like opens it, or stands beside the speaker or the listener."""
    lasting = _LASTING.search(plain := fold(sentence))
    return lasting is not None and (len(plain[: lasting.start()].split()) < 4 or bool(_PERSON.search(plain)))
