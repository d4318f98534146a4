"""Turn messages into atomic candidates: a sentence, with those after it that lean on it."""

import re
from itertools import groupby

from camer_integrations.admission import forgetting, frames
from camer_integrations.admission.candidate import Candidate
from camer_integrations.admission.clauses import best_parts, own_clauses
from camer_integrations.admission.grouping import grouped
from camer_integrations.admission.kinds import KEPT_KINDS
from camer_integrations.admission.ledger import Turn
from camer_integrations.admission.prose import sentences_of
from camer_integrations.language.cues import ASKS_TO_KEEP
from camer_integrations.language.secrets import redact, redact_reply
from camer_integrations.language.sentences import sentences
from camer_integrations.language.words import FIRST_PERSON, NEGATIONS, content_stems, words
from camer_integrations.models.stack import Models

_SHORT_ANSWER = 5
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
    before = turn.earlier[-1].content if _is_reply(turn) else ""
    found = [Candidate(turn, sentence) for sentence in sentences_of(redact_reply(before, turn.message.content))]
    if found and (question := _question_before(turn)):
        for candidate in found:
            candidate.question = question
        first, said = found[0], words(found[0].text)
        is_short = len(said) <= _SHORT_ANSWER and not first.text.endswith("?")
        is_bare_denial = bool(NEGATIONS.intersection(said)) and not content_stems(first.text)
        stands_alone = said[0] in FIRST_PERSON and bool(content_stems(first.text)) if said else True
        is_evaded = bool(_YES_OR_NO.match(question)) and not _ANSWERS.search(first.text)
        first.needs_question = is_short and not (is_bare_denial or stands_alone or is_evaded)
    return found


def _is_reply(turn: Turn) -> bool:
    return any((last.role, last.name) != (turn.message.role, turn.message.name) for last in turn.earlier[-1:])


def _question_before(turn: Turn) -> str | None:
    if not _is_reply(turn):
        return None
    ending = [s for line in redact(turn.earlier[-1].content[-1500:]).splitlines() for s in sentences(line)][-3:]
    questions = [s for s in ending if s.endswith(("?", "？")) and not forgetting.may_be_a_request(s)]
    return questions[-1] if questions else None


def _refuse_framed(message: list[Candidate]) -> None:
    readings = [None if candidate.sentence.refusal else candidate.reading for candidate in message]
    reasons = frames.refusals([candidate.sentence for candidate in message], readings, message[0].turn.earlier)
    for i, (candidate, reason) in enumerate(zip(message, reasons, strict=True)):
        if not reason and candidate.text.endswith(":") and len(words(candidate.text)) <= _SHORT_ANSWER:
            reason = "it is only a heading"
        if reason and not candidate.sentence.refusal:
            candidate.refuse(reason)
        if not candidate.sentence.refusal and candidate.turn.message.role == "user":
            following = message[i + 1].text if i + 1 < len(message) else ""
            candidate.forget_topic = forgetting.topic_of(candidate.text, candidate.reading, following)
    own = [candidate for candidate in message if not candidate.sentence.refusal]
    says_more = any(c.forget_topic is None and c.reading.share("chatter") < 0.5 for c in own)
    if says_more and any(forgetting.is_off_the_record(candidate.text) for candidate in own):
        for candidate in own:
            candidate.refuse("the speaker asked that this message not be kept")


def _with_clauses(candidates: list[Candidate], models: Models) -> list[Candidate]:
    """A request or a ramble can carry a fact: "I'm vegan, what can I cook?"."""
    clauses = {candidate: own_clauses(candidate) for candidate in candidates}
    _read([clause for found in clauses.values() for clause in found], models)
    return [part for candidate in candidates for part in best_parts(candidate, clauses[candidate])]
