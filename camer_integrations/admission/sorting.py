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
    """Yield the parts of one message, in order. A request to forget may be followed by candidates made from it."""
    thresholds = models.thresholds
    statements = [part for part in parts if isinstance(part, Statement)]
    unrefused = [statement for statement in statements if not decide.refusal_of(statement.local, thresholds)]
    requests = {statement for statement in unrefused if decide.is_forget_request(statement, thresholds)}
    is_private = _is_off_the_record([s.local for s in unrefused if not only_asks_to_keep(s.text)], thresholds)
    # In "I shouldn't have told you my salary. Please delete it.", "it" is the salary and not the last message. So
    # beside a request that names its subject, one that only points back is dropped.
    names_something = any(not forget_requests.points_back(statement.local) for statement in requests)
    for part in parts:
        if isinstance(part, Refusal):
            yield part
        elif (
            is_private and part in unrefused and not (part in requests and not forget_requests.points_back(part.local))
        ):
            yield Refusal(part.text, "private")
        elif code := _refusal_code(part, thresholds):
            is_agreed = decide.reader_finds_possible(code, part.local)
            yield Refusal(part.text, code, part.scorer) if is_agreed else _to_disputed_candidate(part, to_candidate)
        elif part not in requests:
            yield to_candidate(part)
        elif part.prediction.likeliest(*REQUESTS_TO_FORGET) == "forget-all":
            yield Refusal(part.text, "forget_all")
        elif not (names_something and forget_requests.points_back(part.local) and not part.opinion):
            yield forget_requests.to_forget_request(part, unrefused, models)
            yield from map(to_candidate, forget_requests.new_facts_in(part, models))
            # Only the LLM sees a request here, and the reader sees a fact, so the fact is stored hidden.
            if decide.is_plain_fact(part.local, thresholds) and not decide.reader_finds_possible("private", part.local):
                yield _to_disputed_candidate(part, to_candidate)


def _is_off_the_record(predictions: list[Prediction], thresholds: Thresholds) -> bool:
    """Whether a "don't save that" refers to its own message, and not to an earlier one.

    It does if a fact comes before it in the message. An explicit "off the record" also covers a fact after it.
    """
    states_fact = [
        prediction.fact_probability >= 0.5 and prediction.likeliest("forget", "forget-last", "private") != "forget"
        for prediction in predictions
    ]
    follows_a_fact = False
    for prediction in predictions:
        is_taking_back = decide.asks_to_forget(prediction, thresholds) and forget_requests.points_back(prediction)
        if is_taking_back and (follows_a_fact or (decide.is_private(prediction, thresholds) and any(states_fact))):
            return True
        follows_a_fact = follows_a_fact or decide.is_plain_fact(prediction, thresholds)
    return False


def _refusal_code(statement: Statement, thresholds: Thresholds) -> Code | None:
    """Why the statement is refused, if it is. An LLM may overrule the reader on pasted text, but never on a secret."""
    if decide.refusal_of(statement.local, thresholds) == "secret":
        return "secret"
    if statement.prediction.probability("private") == 1:  # an LLM says so
        return "private"
    return decide.refusal_of(statement.prediction, thresholds)


def _to_disputed_candidate(statement: Statement, to_candidate: Callable[[Statement], Candidate]) -> Candidate:
    """A candidate for a statement that only the LLM would refuse. It is stored hidden, in case the LLM is wrong."""
    return replace(to_candidate(replace(statement, opinion=None)), is_disputed=True)
