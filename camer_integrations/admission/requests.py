"""Tell the requests to forget among a message's sentences, and what each one is about."""

import re
from collections.abc import Iterator, Sequence

from camer_integrations.admission.statements import Antecedent, Extracted, ForgetRequest, Refusal, Statement
from camer_integrations.language.imperatives import commands_to_forget, is_in_confidence, may_be_meant, may_delete
from camer_integrations.language.sentences import sentences
from camer_integrations.language.words import NEGATIONS, words
from camer_integrations.models.features import Chat
from camer_integrations.models.labels import REQUESTS_TO_FORGET
from camer_integrations.models.reader import Reading
from camer_integrations.models.stack import Models

_PAUSE = re.compile(r"[,;] | [-–—] ")
# Enough not to store a sentence, which may quote the very thing to forget. To delete, it must be a command too.
_SUSPECTED, _LIKELY = 0.4, 0.85


def recognised(parts: list[Extracted], last_told: Sequence[Antecedent], models: Models) -> list[Extracted]:
    """The parts, with a request or a refusal in place of each statement that is or falls under a request."""
    statements = [part for part in parts if isinstance(part, Statement) and part.source.message.role == "user"]
    asking = dict.fromkeys(
        statement for statement in statements if _may_ask(statement.reading) and may_be_meant(statement.text)
    )
    last_said = tuple(antecedent.id for antecedent in last_told)
    is_confided = any(is_in_confidence(s.text) for s in statements) and any(s.reading.says("tells") for s in statements)
    if is_confided or (asking and _is_off_the_record(statements, bool(last_said))):
        return [Refusal(part.source, part.text, "private") if isinstance(part, Statement) else part for part in parts]
    return [
        new
        for part in parts
        for new in (_request(part, last_said, models) if isinstance(part, Statement) and part in asking else [part])
    ]


def is_among(messages: Sequence[str], models: Models) -> bool:
    """Whether any of these earlier messages asked for something to be forgotten."""
    ends = ([*found[:3], *found[3:][-3:]] for found in (sentences(text[:1000]) for text in messages))
    return any(
        _may_ask(reading) or is_in_confidence(text)
        for end in ends
        for text, reading in zip(end, models.reader.read(models.reader.encode(end), Chat()), strict=True)
    )


def _may_ask(reading: Reading) -> bool:
    return reading.says("forget") or reading.share(*REQUESTS_TO_FORGET) > _SUSPECTED


def _sort(statement: Statement) -> str | None:
    return statement.reading.likeliest(*REQUESTS_TO_FORGET) if _may_ask(statement.reading) else None


def _takes_back(statement: Statement) -> bool:
    """A sentence that tells something of its own, as "My sources talk off the record" does, must also deny."""
    is_telling = statement.reading.says("tells") and NEGATIONS.isdisjoint(words(statement.text))
    return _sort(statement) == "forget-last" and (statement.reading.says("forget") or not is_telling)


def _is_off_the_record(statements: list[Statement], has_told: bool) -> bool:
    """Whether a "don't save that" is about its own message, and not the one before."""
    place = next((place for place, statement in enumerate(statements) if _takes_back(statement)), None)
    if place is None:
        return False
    telling = [i for i, s in enumerate(statements) if s.reading.says("tells") and _sort(s) in (None, "forget-last")]
    points_ahead = "this" in words(statements[place].text) or not has_told
    return bool(telling) and (telling[0] <= place or points_ahead)


def _request(statement: Statement, last_said: tuple[str, ...], models: Models) -> Iterator[Extracted]:
    source, text, sort = statement.source, statement.text, _sort(statement)
    if sort == "forget-all":
        yield Refusal(source, text, "forget_all")
    elif not (_is_meant(statement) and may_delete(text, source.message.content)):
        yield Refusal(source, text, "forget_unclear", statement)
    elif sort == "forget-last":
        yield ForgetRequest(source, text, last_said, statement=statement)
    else:
        # Its other clauses may ask for something else, or give the new value: "…, I live in Oulu now."
        encoded = models.reader.encode([clause for clause in _PAUSE.split(text) if words(clause)])
        clauses = [Statement(source, e.text, e.vector, models.reader.read([e], Chat())[0]) for e in encoded]
        asking = [clause for clause in clauses if _may_ask(clause.reading) and models.comparer.topic_of(clause.text)]
        topic = models.comparer.topic_of(" ".join(clause.text for clause in asking) or text)
        attribute = (asking[0] if asking else statement).reading.attribute
        [vector] = models.embedder.embed([topic or text])
        yield ForgetRequest(source, text, last_said, topic, vector, attribute, statement)
        others = (clause for clause in clauses[1:] if asking and not _may_ask(clause.reading))
        yield from (clause for clause in others if clause.reading.says("tells") and _is_news(clause))


def _is_meant(request: Statement) -> bool:
    """A plain command makes up for the reader's doubt, unless more follows, for which it may only clear the way."""
    is_last = request.source.message.content.rstrip().endswith(request.text)
    is_likely = is_last or request.reading.share(*REQUESTS_TO_FORGET) >= _LIKELY
    return request.reading.says("forget") or (is_likely and commands_to_forget(request.text))


def _is_news(clause: Statement) -> bool:
    return clause.reading.says("changes") or "now" in words(clause.text)
