"""Recognise a request to forget, and the memories that it clearly names. In doubt, nothing is named."""

import re
from collections.abc import Iterable, Sequence

from camer_integrations.inputs import Message
from camer_integrations.language.claims import about
from camer_integrations.language.words import FIRST_PERSON, content_stems, fold, word_set, words
from camer_integrations.models.classifier import Reading
from camer_integrations.stores.entries import Entry

_MAX_NAMED = 3
_POLITE = (
    r"(?:(?:please|pls|plz|actually|also|and|oh|ok(?:ay)?|now|just|hey|kindly|sorry|btw|by the way"
    r"|(?:can|could|would|will) you|you can|i(?: want| need|'d like| would like) you to|bitte|por favor"
    r"|i(?:'d| would) (?:be grateful|appreciate it|prefer(?: it)?|like it|rather)"
    r"(?: if| that)? you(?: would| could|'d)?)[, ]+){0,4}"
)
_FORGET = re.compile(
    rf"{_POLITE}(?:forget|stop remembering|unlearn"
    r"|(?:i (?:do not|don'?t) want you to|do not|don'?t|didn't|not) (?:remember|store|save)"
    r"|vergiss|vergessen sie|olvida|olvídate de|oublie[sz]?|esque[çc][ae]|dimentica|vergeet|забудь(?:те)?)\b"
    r"(?! (?:nicht|nie|pas|niet)\b)(?P<topic>.*)|请?(?:忘记|忘掉|忘了)(?P<joined>.*)"
)
_DELETE = re.compile(rf"{_POLITE}(?:delete|erase|remove|wipe|clear|scrub|drop|purge)\b(?P<topic>.*)")
_OF_MEMORY = re.compile(
    r"\b(?:(?:your|the|that|any|from) (?:memory|memories)|your (?:records|notes)|the fact that"
    r"|i(?:'ve)? (?:\w+ )?(?:told|said|mentioned|shared|gave)|you(?:'ve| have)? (?:know|remember|stored|saved))\b"
)
_GOES_ON = re.compile(
    r"[,;] (?!please|pls|thanks|thank you|was|dass|что)| [-–—] | because\b"
    r"| and (?=(?:just |then )?(?:tell|give|write|show|help|let|suggest|recommend)\b)"
)
_GIVES_A_REASON = re.compile(r" ?(?:i|it|that|this)\b")
_DENIES = re.compile(r"n't|\bnot\b|\bnever\b|^i\b")
_FOR_NOW = re.compile(
    r"\b(?:for (?:now|a (?:moment|minute|second|sec|bit|while)|the moment|this|today)|this time|if)\b"
)
_FRAMING = frozenset(
    content_stems(
        """told tell said say mentioned shared gave know remember stored saved memory memories records notes fact
        information info details detail everything anything thing part bit earlier before ever thanks thank pls
        regarding related longer anymore bitte was dir über gesagt erzählt habe dass por favor lo te dije sobre ce
        t'ai dit sur disse что 请 关于"""
    )
)
_EVERYTHING = word_set("everything anything all")
_LAST_MESSAGE = re.compile(r" ?(?:about )?(?:what|the thing|everything) i just (?:said|told you|wrote|mentioned)\W*$")
# "My address" names "I live in Ghent", but "my boat" does not name "I drive a Mazda".
_ATTRIBUTE_NAMED = {
    term: attribute
    for attribute, names in {
        "home": "live address home location city town",
        "job": "work job employer occupation profession",
        "age": "age old",
        "name": "name",
        "diet": "diet",
        "study": "studies",
        "vehicle": "car drive",
    }.items()
    for term in content_stems(names)
}


def topic_of(text: str, reading: Reading) -> str | None:
    """What the speaker asks to have forgotten: "" if that is unclear, None if this is no such request."""
    plain = fold(text).strip(" .!?。¿¡")
    forget, delete = _FORGET.match(plain), _DELETE.match(plain)
    match = forget or (delete if _OF_MEMORY.search(plain) else None)
    if match is None:
        # It may quote the very thing to forget, so it is not stored either.
        return "" if reading.share("forget") > 0.8 and not _DENIES.search(plain) else None
    topic, *rest = _GOES_ON.split(match[match.lastgroup or 0], maxsplit=1)
    if _FOR_NOW.search(match[match.lastgroup or 0]):
        return ""
    if _OF_MEMORY.search(topic):
        return topic
    # "Forget my budget, show me the best" sets something aside; "Forget Paris" names nothing of the speaker's.
    sets_aside = rest and not _GIVES_A_REASON.match(rest[0])
    return topic if FIRST_PERSON.intersection(words(topic)) and not sets_aside else ""


def named_by(topic: str, earlier: Sequence[Message], entries: Iterable[Entry]) -> list[Entry]:
    """Those that have every telling word of the topic, or else its attribute, and are about the same person."""
    if _LAST_MESSAGE.match(topic):
        last = next((message.content for message in reversed(earlier) if message.role == "user"), "")
        return [entry for entry in entries if entry.text in last and len(words(entry.text)) > 1]
    wanted = set(content_stems(topic)) - _FRAMING
    wanted = wanted - {"name", "address", "number"} or wanted  # "my cat's name" is in "My cat is called Misha"
    if not wanted:
        return []
    everything, whose = bool(_EVERYTHING.intersection(words(topic))), about(topic)
    own = [entry for entry in entries if everything or about(entry.text) <= whose]
    named = [entry for entry in own if _has_all(entry, wanted)]
    if not named and not whose and len(wanted) == 1 and (attribute := _ATTRIBUTE_NAMED.get(min(wanted))):
        named = [entry for entry in own if entry.attribute == attribute]
    return named if everything or len(named) <= _MAX_NAMED else []


def _has_all(entry: Entry, wanted: set[str]) -> bool:
    present = set(content_stems(f"{entry.context or ''} {entry.text}"))
    return all(
        term in present or (len(term) > 5 and (term[:-1] in present or f"{term}i" in present)) for term in wanted
    )
