"""Read each sentence of a message, and refuse those that are not the speaker's own."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from camer_integrations.admission.layout import Sentence, sentences_of
from camer_integrations.admission.ledger import Incoming, without_answered_secrets
from camer_integrations.admission.statements import Extracted, Refusal, Statement, why_not_own
from camer_integrations.language.imperatives import says_it_is_to_last, without_reminder
from camer_integrations.models.features import Chat
from camer_integrations.models.labels import NOT_OWN
from camer_integrations.models.reader import Reading
from camer_integrations.models.stack import Models

_FRAMED = 0.65  # less doubt is enough after what may set a frame: a message that told nothing, or a refused sentence
_ON_A_PASTED_LINE = 0.2  # and less still where a line of its own has begun as pasted text
_BRIEF, _SURE = 100, 0.9
_ASIDE = re.compile(r"(?:by the way|btw)\b", re.IGNORECASE)
_OUT_OF_CHARACTER = re.compile(r"\W*(?:ooc|out of character)\b", re.IGNORECASE)
_ABOUT_ONESELF = re.compile(r"\babout (?:me|myself|us):$", re.IGNORECASE)


class Placed(NamedTuple):
    part: Extracted
    paragraph: int


def read_sentences(incoming: Incoming, models: Models, *, after_nothing: bool) -> Iterator[Placed]:
    chat = Chat([message.content for message in incoming.own_earlier], incoming.reply, incoming.among_people)
    if _OUT_OF_CHARACTER.match(incoming.message.content):
        chat, after_nothing = Chat(), False
    for stretch in _stretches(sentences_of(without_answered_secrets(incoming.message, incoming.earlier))):
        prose = [sentence for sentence in stretch if not sentence.refusal]
        encoded = models.reader.encode([without_reminder(sentence.text) for sentence in prose])
        new_lines = [place > 0 and own.line > prose[place - 1].line for place, own in enumerate(prose)]
        answers = zip(encoded, models.reader.read(encoded, chat, new_lines), strict=True)
        is_framed, handed_over, pasted_line = after_nothing, None, None
        for sentence in stretch:
            if sentence.refusal:
                yield Placed(Refusal(incoming, sentence.text, sentence.refusal), sentence.paragraph)
                continue
            own, reading = next(answers)
            reading = _as_meant(reading, sentence.text, incoming.message.content)
            part: Extracted = (statement := Statement(incoming, sentence.text, own.vector, reading))
            least = _ON_A_PASTED_LINE if sentence.line == pasted_line else _FRAMED
            is_framed = reading.says("not own") or (is_framed and reading.share(*NOT_OWN) >= least)
            pasted_line = sentence.line if is_framed and sentence.line else None
            if (is_framed or sentence.line == handed_over) and not incoming.among_people:
                part = Refusal(incoming, sentence.text, why_not_own(reading) if is_framed else "pasted", statement)
                if ": " in sentence.text and reading.share("task") > 0.3:  # what a colon hands over ends with the line
                    handed_over = sentence.line
            yield Placed(part, sentence.paragraph)


def _as_meant(reading: Reading, sentence: str, message: str) -> Reading:
    """A rule that does not say it is to last is part of the task in a long message, and at most a taste in doubt."""
    rule, is_brief = reading.share("instruction"), len(message) <= _BRIEF
    is_sure = is_brief and rule >= _SURE and reading.share("task") < 0.5
    if rule < 0.01 or is_sure or says_it_is_to_last(sentence):
        return reading
    taste = reading.share("preference") + rule * is_brief * (1 - reading.share("task"))
    return replace(reading, probabilities={**reading.probabilities, "instruction": 0.0, "preference": taste})


def _stretches(sentences: list[Sentence]) -> Iterator[list[Sentence]]:
    """The reader starts anew where the words are plainly the speaker's: after a block, or where they say so."""
    stretch: list[Sentence] = []
    for sentence in sentences:
        if stretch and (
            stretch[-1].refusal not in (None, "secret")
            or _ABOUT_ONESELF.search(stretch[-1].text)
            or _OUT_OF_CHARACTER.match(stretch[-1].text)
            or (sentence.line > stretch[-1].line and _ASIDE.match(sentence.text))
        ):
            yield stretch
            stretch = []
        stretch.append(sentence)
    yield stretch
