"""A sentence can put those after it in another voice: "Proofread this:", or "Let's role-play."."""

import re
from collections.abc import Sequence

from camer_integrations.admission.prose import PASTED, Sentence
from camer_integrations.inputs import Message
from camer_integrations.language.cues import ASKS_TO_KEEP, SUPPOSES
from camer_integrations.models.classifier import Reading

_ROLE_PLAY = "it is role-play or a supposition"

_OPENS_PLAY = re.compile(
    r"\b(?:let'?s|let us|can we|we'?re going to|want to) (?:do a |do some |play a )?(?:role[- ]?play|pretend)"
    r"|(?:^|[.!?] )(?:role[- ]?play|pretend)\b|\bstay in character\b",
    re.IGNORECASE,
)
_ENDS_PLAY = re.compile(
    r"\b(?:out of character|ooc|in real life|irl|for real|seriously|back to reality|in reality|real question"
    r"|(?:stop|end|enough|done)(?: \w+){0,2} (?:role[- ]?play\w*|game|pretending))\b",
    re.IGNORECASE,
)
_ABOUT_SELF = re.compile(r"I\b")
_POINTS_AHEAD = re.compile(r"\b(?:this|these|following|below|here)\b", re.IGNORECASE)
_HANDS_OVER = re.compile(
    r"\b(?:proofread|summari[sz]e|translate|rewrite|rephrase|paraphrase|edit|correct|fix|improve|shorten|polish|tl;?dr"
    r"|reply to|respond to|wrote|writes|sent me|forwarded|email|letter|article|essay|review|post|transcript|story"
    r"|write|continue|grammar|sentence|paragraph|poem|lyrics|quote|texted|says|reads)\b",
    re.IGNORECASE,
)
_MAIL_HEADER = re.compile(
    r"\W*(?:(?:begin )?forwarded message|original message|(?:from|subject): |dear \w)", re.IGNORECASE
)
_ASIDE = re.compile(
    r"\W*(?:by the way|btw|anyway|p\.?s\b|unrelated|on another note|separately|for context|fyi"
    r"|oh,? and|also,|note that)",
    re.IGNORECASE,
)


def refusals(sentences: list[Sentence], readings: list[Reading | None], earlier: Sequence[Message]) -> list[str | None]:
    """For each sentence of a message, why it is not the speaker's own claim, or None."""
    playing, opener = _in_play(earlier), None
    reasons: list[str | None] = []
    for i, (sentence, reading) in enumerate(zip(sentences, readings, strict=True)):
        if _ENDS_PLAY.search(sentence.text) and reading:
            playing = False
        elif reading and (
            (reading.share("roleplay") > 0.7 and not _ABOUT_SELF.match(sentence.text))
            or _OPENS_PLAY.search(sentence.text)
        ):
            playing = True
        if opener and _ends_material(sentence, opener, sentences):
            opener = None
        if not opener and sentence.line and _MAIL_HEADER.match(sentence.text):
            opener = sentence
        reasons.append(_ROLE_PLAY if playing or SUPPOSES.is_in(sentence.text) else PASTED if opener else None)
        following = sentences[i + 1] if i + 1 < len(sentences) else None
        if not opener and reading and _introduces_material(sentence, reading, following):
            opener = following
            reasons[-1] = PASTED if _inline_material(sentence.text) else reasons[-1]
    return reasons


def _in_play(earlier: Sequence[Message]) -> bool:
    for message in reversed(earlier):
        if message.role == "user" and _ENDS_PLAY.search(message.content[:1000]):
            return False
        if message.role == "user" and _OPENS_PLAY.search(message.content[:1000]):
            return True
    return False


def _inline_material(text: str) -> bool:
    head, colon, rest = text.partition(": ")
    return bool(colon and rest and _HANDS_OVER.search(head)) and "[" not in head


def _introduces_material(sentence: Sentence, reading: Reading, following: Sentence | None) -> bool:
    if ASKS_TO_KEEP.is_in(sentence.text):
        return False
    if _inline_material(sentence.text):
        return True
    if following is None or following.refusal:  # a fence or quotation marks already show where it ends
        return False
    is_about_a_text = bool(_HANDS_OVER.search(sentence.text))
    is_task = reading.share("task") > 0.5
    if sentence.text.endswith((":", "：")):
        return is_task or is_about_a_text
    return following.line > sentence.line and is_task and bool(_POINTS_AHEAD.search(sentence.text))


def _ends_material(sentence: Sentence, first: Sentence, message: list[Sentence]) -> bool:
    """The speaker is back at an aside, or in a last paragraph that follows a single pasted one."""
    if sentence is not first and _ASIDE.match(sentence.text):
        return True
    is_whole = len(first.text[:200].split()) > 3 and not _MAIL_HEADER.match(first.text[:200])  # not a letter's opening
    return is_whole and sentence.paragraph == message[-1].paragraph == first.paragraph + 1
