"""Step 1: messages become whole statements, refusals and requests to forget. No sentence is cut."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from camer_integrations.admission import requests
from camer_integrations.admission.corrections import correcting
from camer_integrations.admission.ledger import Incoming
from camer_integrations.admission.recent import Told
from camer_integrations.admission.sentences import read_sentences
from camer_integrations.admission.statements import (
    Antecedent,
    Extracted,
    ForgetRequest,
    Refusal,
    Statement,
)
from camer_integrations.language.secrets import redact
from camer_integrations.language.sentences import sentences
from camer_integrations.language.words import FIRST_PERSON, NEGATIONS, SECOND_PERSON, content_stems, words
from camer_integrations.models.features import Chat
from camer_integrations.models.labels import ATTRIBUTES, KEPT_KINDS, LABELS
from camer_integrations.models.stack import Models

_MAX_GROUP, _MAX_CONTEXT = 320, 200  # characters
_SHORT_ANSWER = 5  # words
_OPEN_QUESTION = re.compile(r"\b(?:wh(?:at|ich|o|en|ere|y)|how|or)\b", re.IGNORECASE)
_LEAD_IN = re.compile(r".*[,;:–—] (?=(?:\S+ ){2})")
_YOU = re.compile(r"\byour?\b", re.IGNORECASE)
_ASKS_FOR_A_FACT = 0.8


def extract(
    messages: Sequence[Incoming], told: Told, models: Models, *, links: bool
) -> dict[Incoming, list[Extracted]]:
    told, found = dict(told), {}
    for incoming in messages:
        last_told = [told.get(message, []) for message in reversed(incoming.own_earlier[-2:])]
        read = list(read_sentences(incoming, models, after_nothing=bool(last_told) and not last_told[0]))
        parts = requests.recognised([placed.part for placed in read], last_told[0] if last_told else [], models)
        parts = _grouped(parts, {placed.part: placed.paragraph for placed in read})
        parts = _embedded(
            _in_context(parts, last_told if links else [], models), {placed.part for placed in read}, models
        )
        found[incoming] = parts or [Refusal(incoming, incoming.message.content, "empty")]
        told[incoming.message] = [
            Antecedent(part.id, part.wording, part.vector, part.reading.says("health"))
            for part in parts
            if isinstance(part, Statement) and (part.corrects or part.reading.says("tells"))
        ]
    return found


def _grouped(parts: list[Extracted], paragraph_of: dict[Extracted, int]) -> list[Extracted]:
    """A sentence that leans on the one before stays with it: "We adopted a beagle. Her name is Luna."."""
    groups: list[Extracted] = []
    for before, part in zip([None, *parts], parts, strict=False):
        lead = groups[-1] if before and paragraph_of.get(before, -1) == paragraph_of.get(part) else None
        if isinstance(lead, Statement) and isinstance(part, Statement) and _leans_on(part, lead):
            telling = max(lead.reading, part.reading, key=lambda r: (r.says("health"), r.margin("tells")))
            reading = lead.reading if lead.reading.says("corrects") or lead.reading.says("instruction") else telling
            groups[-1] = replace(lead, text=f"{lead.text} {part.text}", reading=reading)
        else:
            groups.append(part)
    return groups


def _leans_on(statement: Statement, lead: Statement) -> bool:
    if len(lead.text) + len(statement.text) > _MAX_GROUP:
        return False
    reading = statement.reading
    if not statement.source.among_people:
        leans = (reading.says("continues") or reading.share("corrects") >= 0.5) and reading.says("tells")
        return leans and lead.reading.says("tells") and not reading.says("instruction")
    # People tell each other stories, in which a sentence goes on from the last without saying so.
    said = words(statement.text)
    is_own, addresses = not FIRST_PERSON.isdisjoint(said), not SECOND_PERSON.isdisjoint(said)
    lead_tells = lead.reading.says("tells") or (
        len(content_stems(lead.text)) > 2 and SECOND_PERSON.isdisjoint(words(lead.text))
    )
    if not lead_tells or (addresses and not is_own) or any(s.text.endswith(("?", "？")) for s in (lead, statement)):
        return False
    return reading.says("continues") or not is_own or min(lead.reading.margin("tells"), reading.margin("tells")) < 2


def _in_context(parts: list[Extracted], told: list[list[Antecedent]], models: Models) -> Iterator[Extracted]:
    """The first thing that a message tells may correct or continue an earlier message, or answer a question."""
    statements = [part for part in parts if isinstance(part, Statement)]
    first = next((s for s in statements if s.reading.says("tells") or s.reading.says("corrects")), None)
    question = _question(parts[0].source, parts, models) if statements else None
    for part in parts:
        if not isinstance(part, Statement):
            yield part
        elif part is first and (fixed := correcting(part, told, models)):
            yield fixed
        elif question and part is statements[0] and _answers(part, question):
            yield _as_answer(part, question, models)
        elif question and part.source.among_people:  # an assistant's question may hold its guesses
            yield replace(part, context=question)
        elif part is first and part.reading.says("continues") and told and told[0] and not part.source.among_people:
            earlier = told[0][-1].wording
            yield replace(part, context=earlier, needs_context=True) if len(earlier) <= _MAX_CONTEXT else part
        else:
            yield part


def _question(incoming: Incoming, parts: list[Extracted], models: Models) -> str | None:
    """What the other party had just asked, unless it may repeat something that was to be forgotten."""
    ending = [s for line in redact(incoming.reply[-1500:]).splitlines() for s in sentences(line)][-3:]
    question = next((sentence for sentence in reversed(ending) if sentence.endswith(("?", "？"))), None)
    if question is None or any(isinstance(part, ForgetRequest) for part in parts):
        return None
    if incoming.among_people:
        return None if "forget" in words(question) else question
    if not any(isinstance(part, Statement) and _answers(part, question) for part in islice(parts, 3)):
        return None
    own = [message.content for message in incoming.own_earlier[-2:]]
    return None if requests.is_among(own, models) else _LEAD_IN.sub("", question)


def _as_answer(statement: Statement, question: str, models: Models) -> Statement:
    """A bare name shows nothing of what it is. It tells something if the question, put to oneself, asks for a fact."""
    answer = replace(statement, context=question, needs_context=True)
    if statement.reading.share(*KEPT_KINDS) > 0.5 or statement.source.among_people or not content_stems(statement.text):
        return answer
    own = _YOU.sub(lambda word: "my" if word[0].lower() == "your" else "I", question.replace("are you", "am I"))
    [asked] = models.reader.read(models.reader.encode([own]), Chat())
    if own == question or asked.share("recall") < _ASKS_FOR_A_FACT or len(words(statement.text)) > _SHORT_ANSWER:
        return answer
    probabilities = {label: asked.probabilities[label] if label in ATTRIBUTES else 0.0 for label in LABELS}
    return replace(answer, reading=replace(asked, probabilities=probabilities | {"fact": asked.share("recall")}))


def _answers(statement: Statement, question: str) -> bool:
    """Whether it means nothing without the question. A denial needs none: the question would read as a claim."""
    said = words(statement.text)
    is_open = bool(_OPEN_QUESTION.search(question))
    if statement.text.endswith(("?", "？")) or (not is_open and not NEGATIONS.isdisjoint(said)):
        return False
    if statement.source.among_people and len(said) > _SHORT_ANSWER:
        return False
    is_fragment = len(said) <= _SHORT_ANSWER and FIRST_PERSON.isdisjoint(said)
    return (is_open and is_fragment) or (
        statement.reading.says("continues") and (is_open or not is_fragment or len(content_stems(statement.text)) < 2)
    )


def _embedded(parts: Iterator[Extracted], unchanged: set[Extracted], models: Models) -> list[Extracted]:
    """A statement that has grown needs a vector for all of its words."""
    listed, texts = list(parts), {part.text for part in unchanged}
    grown = [part for part in listed if isinstance(part, Statement) and part.wording not in texts]
    vectors = models.embedder.embed([part.wording for part in grown])
    renewed: dict[Extracted, Extracted] = {
        part: replace(part, vector=vector) for part, vector in zip(grown, vectors, strict=True)
    }
    return [renewed.get(part, part) for part in listed]
