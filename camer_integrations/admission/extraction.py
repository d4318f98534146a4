"""Turn messages into atomic candidates: a sentence, with those after it that lean on it."""

import re
from itertools import groupby

from camer_integrations.admission import forgetting, frames
from camer_integrations.admission.candidate import Candidate
from camer_integrations.admission.grouping import grouped
from camer_integrations.admission.kinds import KEPT_KINDS, REQUEST_KINDS
from camer_integrations.admission.ledger import Turn
from camer_integrations.admission.prose import SECRET, sentences_of
from camer_integrations.language.cues import ASKS_TO_KEEP
from camer_integrations.language.secrets import MARK, is_secret_answer, redact
from camer_integrations.language.sentences import sentences
from camer_integrations.language.words import FIRST_PERSON, NEGATIONS, content_stems, words
from camer_integrations.models.stack import Models

_SHORT_ANSWER = 5
_CLAUSES = re.compile(
    r",?\s(?:since|because|cause|given that|(?:bear|keep)ing in mind that|considering|as|but|and)"
    r"\s(?=(?:i|im|my|we|our)\b)"
    r"|[,;，]\s*(?:(?:and|but|so)\s)?|\s[-–—]\s|[()]|(?<!\bam)(?<!'m)(?<!\bis)(?<!\bare)\sso\s(?!much|many|far)",
    re.IGNORECASE,
)
_GIVES_REASON = re.compile(r" (?:since|because|given that) (?:i|my|we|our)\b[^,]*$", re.IGNORECASE)
_YES_OR_NO = re.compile(
    r"(?:(?:so|and|but|oh),? )?(?:are|do|did|have|is|were|does|was|you)\b"
    r"(?!.*\b(?:or|any|your|favou?rite)\b(?! chance))",
    re.IGNORECASE,
)
_ANSWERS = re.compile(
    r"\b(?:y|ye\w*|yup|no|nope|nah|not|sure|correct|right|indeed|exactly|absolutely|definitely|of course|i|we|only"
    r"|just|sometimes|never|always|since|one|two|three|four|five|\d+)\b(?! please)",
    re.IGNORECASE,
)
# These say nothing, yet pull a short sentence's vector towards small talk.
_ASIDE_MARK = re.compile(
    r"^(?:oh,? )?(?:and )?(?:fyi|btw|by the way)[,:]? (?=\w)|,? (?:fyi|btw|by the way)$", re.IGNORECASE
)
_REASONS = ("as", "since", "because")


def candidates_of(turns: list[Turn], models: Models) -> list[Candidate]:
    """In the order of saying. One that is refused has no vector or reading."""
    found = [candidate for turn in turns for candidate in _sentences(turn)]
    _read(found, models)
    for _, group in groupby(found, key=lambda candidate: candidate.turn):
        _refuse_framed(list(group))
    found = _with_clauses(found, models)
    groups, grown = grouped(found)
    _read(grown, models, keep_reading=True)
    return groups


def _read(candidates: list[Candidate], models: Models, *, keep_reading: bool = False) -> None:
    usable = [candidate for candidate in candidates if not candidate.sentence.refusal]
    gists = [_ASIDE_MARK.sub("", candidate.wording) for candidate in usable]
    texts = list(dict.fromkeys(gists))
    vectors = dict(zip(texts, models.embedder.embed(texts), strict=True))
    for candidate, gist in zip(usable, gists, strict=True):
        candidate.vector = vectors[gist]
        if not keep_reading:
            reading = models.classifier.read(gist, candidate.vector)
            is_to_keep = ASKS_TO_KEEP.is_in(candidate.text) and not _only_asks(candidate.text)
            candidate.reading = reading.given(*KEPT_KINDS) if is_to_keep else reading


def _only_asks(text: str) -> bool:
    """ "Remember my cat?" is a question, and "Can you remember that I am a vet?" is not."""
    return text.endswith("?") and "you remember that" not in text.lower()


def _sentences(turn: Turn) -> list[Candidate]:
    found = [Candidate(turn, sentence) for sentence in sentences_of(turn.message.content)]
    if found and (question := _question_before(turn)):
        for candidate in found:
            candidate.question = question
        first, said = found[0], words(found[0].text)
        is_short = len(said) <= _SHORT_ANSWER and not first.text.endswith("?")
        is_bare_denial = bool(NEGATIONS.intersection(said)) and not content_stems(first.text)
        stands_alone = said[0] in FIRST_PERSON and bool(content_stems(first.text)) if said else True
        is_evaded = bool(_YES_OR_NO.match(question)) and not _ANSWERS.search(first.text)
        first.needs_question = is_short and not (is_bare_denial or stands_alone or is_evaded)
        if is_secret_answer(question, first.text):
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
        if not reason and candidate.text.endswith(":") and len(words(candidate.text)) <= _SHORT_ANSWER:
            reason = "it is only a heading"
        if reason and not candidate.sentence.refusal:
            candidate.refuse(reason)
        if not candidate.sentence.refusal and candidate.turn.message.role == "user":
            candidate.forget_topic = forgetting.topic_of(candidate.text, candidate.reading)


def _with_clauses(candidates: list[Candidate], models: Models) -> list[Candidate]:
    """A request or a ramble can carry a fact: "I'm vegan, what can I cook?"."""
    clauses = {candidate: _own_clauses(candidate) for candidate in candidates}
    _read([clause for found in clauses.values() for clause in found], models)
    return [part for candidate in candidates for part in _best_parts(candidate, clauses[candidate])]


def _best_parts(whole: Candidate, clauses: list[Candidate]) -> list[Candidate]:
    """A statement that is worth keeping stays whole, unless that would hide a health fact."""
    facts = [clause for clause in clauses if clause.reading.share(*KEPT_KINDS) > 0.7]
    if not facts or (whole.reading.share(*KEPT_KINDS) < 0.6 or _is_request(whole)):
        return facts or [whole]
    hides_health = whole.reading.share("health") < 1 / 3 < max(fact.reading.share("health") for fact in facts)
    return facts if hides_health else [whole]


def _is_request(candidate: Candidate) -> bool:
    return candidate.reading.share(*REQUEST_KINDS) >= 0.3 or candidate.text.endswith("?")


def _own_clauses(candidate: Candidate) -> list[Candidate]:
    if candidate.sentence.refusal or candidate.forget_topic is not None or ":" in candidate.text:
        return []
    may_ramble = candidate.reading.share(*KEPT_KINDS) < 0.85 and not candidate.turn.among_people
    if not (may_ramble or _is_request(candidate)):
        return []
    text = candidate.text.removesuffix("?") if _GIVES_REASON.search(candidate.text) else candidate.text
    parts = [part.strip() for part in _CLAUSES.split(text)]
    own = [part for part in parts if _opens_with_self(part) and not part.endswith("?")] if len(parts) > 1 else []
    return [Candidate(candidate.turn, candidate.sentence._replace(text=part), candidate.question) for part in own]


def _opens_with_self(text: str) -> bool:
    first, second, *_ = [*words(text), "", ""]
    return (
        first in FIRST_PERSON
        or (first == "as" and second in ("a", "an", "someone"))
        or (first in _REASONS and second in FIRST_PERSON)
    )
