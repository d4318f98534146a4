"""Turn messages into atomic candidates: a sentence, with those after it that lean on it."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby

from camer_integrations.admission import forgetting, frames
from camer_integrations.admission.kinds import KEPT_KINDS, learned_prior
from camer_integrations.admission.ledger import Turn
from camer_integrations.admission.prose import SECRET, Sentence, sentences_of
from camer_integrations.language.secrets import MARK, names_a_secret, redact
from camer_integrations.language.sentences import sentences
from camer_integrations.language.words import FIRST_PERSON, NEGATIONS, SECOND_PERSON, content_stems, word_set, words
from camer_integrations.models.classifier import Reading
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.stack import Models

_MAX_GROUP = 320
_SHORT_ANSWER = 5
_LEANING = word_set(
    """it it's its he he's she she's they they're they've her his their that that's this these those there
    and but because which plus then both"""
)
_CLAUSES = re.compile(
    r"[,;，]\s*|\s[-–—]\s|\s(?:since|because|given that|as|but|so)\s(?=(?:i|my|we|our)\b)", re.IGNORECASE
)
_REQUEST_KINDS = ("task", "advice", "question")


@dataclass(slots=True, eq=False)
class Candidate:
    turn: Turn
    sentence: Sentence
    question: str | None = None
    """What the other party had just asked."""
    needs_question: bool = False
    """True for a short answer, which means nothing alone."""
    vector: Vectors = field(init=False)
    reading: Reading = field(init=False)
    forget_topic: str | None = None

    @property
    def text(self) -> str:
        return self.sentence.text

    @property
    def context(self) -> str | None:
        """An assistant's question may hold its guesses, so it is stored only when the answer needs it."""
        from_a_person = self.question is not None and self.turn.earlier[-1].role == "user"
        return self.question if self.needs_question or from_a_person else None

    @property
    def wording(self) -> str:
        return f"{self.question} {self.text}" if self.needs_question else self.text

    def refuse(self, reason: str) -> None:
        self.sentence = self.sentence._replace(refusal=reason)


def candidates_of(turns: list[Turn], models: Models) -> list[Candidate]:
    """In the order of saying. One that is refused has no vector or reading."""
    found = [candidate for turn in turns for candidate in _sentences(turn)]
    _read(found, models)
    for _, group in groupby(found, key=lambda candidate: candidate.turn):
        _refuse_framed(list(group))
    found = _with_clauses(found, models)
    return _grouped(found, models)


def _read(candidates: list[Candidate], models: Models, *, keep_reading: bool = False) -> None:
    usable = [candidate for candidate in candidates if not candidate.sentence.refusal]
    texts = list(dict.fromkeys(candidate.wording for candidate in usable))
    vectors = dict(zip(texts, models.embedder.embed(texts), strict=True))
    for candidate in usable:
        candidate.vector = vectors[candidate.wording]
        if not keep_reading:
            candidate.reading = models.classifier.read(candidate.wording, candidate.vector)


def _sentences(turn: Turn) -> list[Candidate]:
    found = [Candidate(turn, sentence) for sentence in sentences_of(turn.message.content)]
    if found and (question := _question_before(turn)):
        for candidate in found:
            candidate.question = question
        first, said = found[0], words(found[0].text)
        is_short = len(said) <= _SHORT_ANSWER and not first.text.endswith("?")
        is_bare_denial = bool(NEGATIONS.intersection(said)) and not content_stems(first.text)
        stands_alone = said[0] in FIRST_PERSON and bool(content_stems(first.text)) if said else True
        first.needs_question = is_short and not is_bare_denial and not stands_alone
        if names_a_secret(question) and len(said) <= 2 * _SHORT_ANSWER:
            first.sentence = first.sentence._replace(text=MARK, refusal=SECRET)
    return found


def _question_before(turn: Turn) -> str | None:
    if not turn.earlier or (turn.earlier[-1].role, turn.earlier[-1].name) == (turn.message.role, turn.message.name):
        return None
    ending = [s for line in redact(turn.earlier[-1].content[-1500:]).splitlines() for s in sentences(line)][-3:]
    return next((sentence for sentence in reversed(ending) if sentence.endswith(("?", "？"))), None)


def _refuse_framed(message: list[Candidate]) -> None:
    readings = [None if candidate.sentence.refusal else candidate.reading for candidate in message]
    reasons = frames.refusals([candidate.sentence for candidate in message], readings, message[0].turn.earlier)
    for candidate, reason in zip(message, reasons, strict=True):
        if reason and not candidate.sentence.refusal:
            candidate.refuse(reason)
        if not candidate.sentence.refusal and candidate.turn.message.role == "user":
            candidate.forget_topic = forgetting.topic_of(candidate.text, candidate.reading)


def _with_clauses(candidates: list[Candidate], models: Models) -> list[Candidate]:
    """A request can carry a fact: "I'm vegan, what can I cook?"."""
    clauses = {candidate: _own_clauses(candidate) for candidate in candidates}
    _read([clause for found in clauses.values() for clause in found], models)
    facts = {c: [clause for clause in found if clause.reading.share(*KEPT_KINDS) > 0.8] for c, found in clauses.items()}
    return [part for candidate in candidates for part in facts[candidate] or [candidate]]


def _own_clauses(candidate: Candidate) -> list[Candidate]:
    if candidate.sentence.refusal or candidate.forget_topic is not None or ":" in candidate.text:
        return []
    if candidate.reading.share(*_REQUEST_KINDS) < 0.3 and not candidate.text.endswith("?"):
        return []
    parts = [part.strip() for part in _CLAUSES.split(candidate.text)]
    own = [part for part in parts if _opens_with_self(part) and not part.endswith("?")] if len(parts) > 1 else []
    return [Candidate(candidate.turn, candidate.sentence._replace(text=part), candidate.question) for part in own]


def _opens_with_self(text: str) -> bool:
    opening = words(text)[:2]
    return bool(opening) and (
        opening[0] in FIRST_PERSON
        or opening in (["as", "a"], ["as", "an"])
        or (opening[0] in ("since", "because") and opening[-1] in FIRST_PERSON)
    )


def _grouped(candidates: list[Candidate], models: Models) -> list[Candidate]:
    groups: list[Candidate] = []
    grown: dict[Candidate, None] = {}
    for candidate in candidates:
        if groups and _leans_on(candidate, lead := groups[-1]):
            lead.sentence = lead.sentence._replace(text=f"{lead.text} {candidate.text}")
            lead.reading = replace(
                max(lead.reading, candidate.reading, key=_importance), attribute=lead.reading.attribute
            )
            grown[lead] = None
        else:
            groups.append(candidate)
    _read(list(grown), models, keep_reading=True)
    return groups


def _importance(reading: Reading) -> float:
    return learned_prior(reading) + reading.share("health")


def _leans_on(candidate: Candidate, lead: Candidate) -> bool:
    if candidate.turn is not lead.turn or candidate.sentence.line != lead.sentence.line:
        return False
    if any(
        c.sentence.refusal or c.forget_topic is not None or c.reading.share("instruction") > 0.5
        for c in (candidate, lead)
    ):
        return False
    said = words(candidate.text)
    if (
        len(lead.text) + len(candidate.text) > _MAX_GROUP
        or candidate.text.endswith("?")
        or SECOND_PERSON.intersection(said)
    ):
        return False
    refers_back = candidate.text[0] in "([" or bool(_LEANING.intersection(said[:1]))
    return refers_back and lead.reading.share(*KEPT_KINDS) > 0.3 and candidate.reading.share(*_REQUEST_KINDS) < 0.5
