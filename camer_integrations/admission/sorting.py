"""Sort a message's statements into candidates, requests to forget and refusals."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from camer_integrations.admission import decide, forget_requests
from camer_integrations.admission.statements import Candidate, Part, Refusal, Statement
from camer_integrations.language.negation import only_asks_to_keep
from camer_integrations.models.labels import REQUESTS_TO_FORGET
from camer_integrations.models.loading import Models
from camer_integrations.models.reader import Prediction
from camer_integrations.models.thresholds import Thresholds
from camer_integrations.records import Code


def sort_message(
    parts: Sequence[Statement | Refusal], to_candidate: Callable[[Statement], Candidate], models: Models
) -> Iterator[Part]:
    thresholds = models.thresholds
    statements = [part for part in parts if isinstance(part, Statement)]
    own = [statement for statement in statements if not decide.refusal_of(statement.local, thresholds)]
    asking = {statement for statement in own if decide.is_request(statement, thresholds)}
    is_private = _is_off_the_record([one.local for one in own if not only_asks_to_keep(one.text)], thresholds)
    # "I shouldn't have told you my salary. Please delete it." points at nothing but the salary.
    names_something = any(not forget_requests.points_back(statement.local) for statement in asking)
    for part in parts:
        if isinstance(part, Refusal):
            yield part
        elif is_private and part in own and not (part in asking and not forget_requests.points_back(part.local)):
            yield Refusal(part.text, "private")
        elif code := _refusal(part, thresholds):
            is_agreed = decide.reader_allows(code, part.local)
            yield Refusal(part.text, code, part.scorer) if is_agreed else _disputed(part, to_candidate)
        elif part not in asking:
            yield to_candidate(part)
        elif part.prediction.likeliest(*REQUESTS_TO_FORGET) == "forget-all":
            yield Refusal(part.text, "forget_all")
        elif not (names_something and forget_requests.points_back(part.local) and not part.opinion):
            yield forget_requests.to_forget_request(part, own, models)
            yield from map(to_candidate, forget_requests.new_facts_in(part, models))
            if decide.is_plain_fact(part.local, thresholds) and not decide.reader_allows("private", part.local):
                yield _disputed(part, to_candidate)


def _is_off_the_record(predictions: list[Prediction], thresholds: Thresholds) -> bool:
    """Whether a "don't save that" is about its own message, which it is if that has told something by then."""
    tells = [
        own.fact_probability >= 0.5 and own.likeliest("forget", "forget-last", "private") != "forget"
        for own in predictions
    ]
    has_told = False
    for own in predictions:
        is_taking_back = decide.asks_to_forget(own, thresholds) and forget_requests.points_back(own)
        if is_taking_back and (has_told or (decide.is_private(own, thresholds) and any(tells))):
            return True
        has_told = has_told or decide.is_plain_fact(own, thresholds)
    return False


def _refusal(statement: Statement, thresholds: Thresholds) -> Code | None:
    """An LLM may keep what the reader takes for another's words, but never what it takes for a secret."""
    if decide.refusal_of(statement.local, thresholds) == "secret":
        return "secret"
    if statement.prediction.probability("private") == 1:  # an LLM says so
        return "private"
    return decide.refusal_of(statement.prediction, thresholds)


def _disputed(statement: Statement, to_candidate: Callable[[Statement], Candidate]) -> Candidate:
    """What only the LLM would refuse is stored hidden, so that a wrong model loses nothing."""
    return replace(to_candidate(replace(statement, opinion=None)), is_disputed=True)
