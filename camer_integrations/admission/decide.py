"""Step 4: probabilities become actions. Only here are they held against the fitted thresholds.

What a mistake would cost sets how sure an action must be. Whatever cannot be undone needs the local models too,
so an LLM alone can at worst hide or mislabel.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from camer_integrations.admission.statements import Statement
from camer_integrations.language.negation import only_asks_to_keep
from camer_integrations.models.comparer import Relation
from camer_integrations.models.labels import NOT_OWN, REQUESTS_TO_FORGET, TOPIC_LABELS, TRAITS
from camer_integrations.models.reader import Prediction
from camer_integrations.models.thresholds import Thresholds
from camer_integrations.records import Code
from camer_integrations.state.entries import Entry

POSSIBLE = 0.01
"""Below this the reader is sure that a thing is not so."""
_MAX_TOPICS = 3
# Real users send far more one-off tasks than the examples' writers do. These log odds were tuned on such tasks.
_IMPERSONAL, _IMPERSONAL_TASK, _BESIDE_PASTED = 1.75, 3.0, 4.0
# Between people nearly nothing is a task, and the examples hold few such chats. Tuned on dialogues.
_AMONG_PEOPLE = 5.0
_NOT_OWN_CODES: tuple[Code, ...] = ("pasted", "imagined", "joke", "automated", "guest")


class Comparison(NamedTuple):
    old: Entry
    cosine: float
    relation: Relation


class Effects(NamedTuple):
    """What a statement does to the memories that it was compared with."""

    repeats: Entry | None = None
    replaces: Entry | None = None
    outdates: Sequence[Entry] = ()
    may_outdate: Sequence[Entry] = ()


def refusal_of(prediction: Prediction, thresholds: Thresholds) -> Code | None:
    if prediction.probability("secret") >= thresholds.secret:
        return "secret"
    if prediction.probability(*NOT_OWN) >= thresholds.not_own:
        return max(_NOT_OWN_CODES, key=prediction.probability)
    return None


def reader_allows(code: Code, local: Prediction) -> bool:
    """Whether the reader thinks an LLM's reason for refusing possible."""
    labels = NOT_OWN if code in NOT_OWN else REQUESTS_TO_FORGET if code == "private" else (code,)
    return local.probability(*labels) >= POSSIBLE


def asks_to_forget(prediction: Prediction, thresholds: Thresholds) -> bool:
    return prediction.probability(*REQUESTS_TO_FORGET) >= thresholds.request


def is_request(statement: Statement, thresholds: Thresholds) -> bool:
    """An LLM cannot wave away a request of which the reader is sure."""
    is_sure = statement.local.probability(*REQUESTS_TO_FORGET) >= thresholds.delete
    is_asking = is_sure or asks_to_forget(statement.prediction, thresholds)
    return is_asking and statement.source.message.role == "user" and not only_asks_to_keep(statement.text)


def is_private(prediction: Prediction, thresholds: Thresholds) -> bool:
    return prediction.probability("private") >= thresholds.private


def is_sensitive(prediction: Prediction, thresholds: Thresholds) -> bool:
    return asks_to_forget(prediction, thresholds) or refusal_of(prediction, thresholds) == "secret"


def is_plain_fact(prediction: Prediction, thresholds: Thresholds) -> bool:
    is_ruled_out = refusal_of(prediction, thresholds) or asks_to_forget(prediction, thresholds)
    return prediction.fact_probability >= thresholds.keep and not is_ruled_out


def is_news(prediction: Prediction, thresholds: Thresholds) -> bool:
    return is_plain_fact(prediction, thresholds) and prediction.probability("changes") >= thresholds.changes


def leans_on_last(prediction: Prediction, thresholds: Thresholds) -> bool:
    return prediction.probability("continues") >= thresholds.continues


def stands_alone(clause: Prediction, named: float, thresholds: Thresholds) -> bool:
    """Whether a clause is a fact of its own, which may stay when the one beside it is forgotten."""
    is_whole = bool(topics_of(clause, thresholds)) and not leans_on_last(clause, thresholds)
    return is_whole and clause.fact_probability >= 0.5 and named < thresholds.hide


def belong_together(lead: Prediction, following: Prediction, thresholds: Thresholds) -> bool:
    leans = following.probability("continues") + following.probability("corrects") >= thresholds.continues
    is_rule = "instruction" in (kind_of(lead, thresholds), kind_of(following, thresholds))
    return leans and not is_rule and is_plain_fact(lead, thresholds) and is_plain_fact(following, thresholds)


def worth_keeping(prediction: Prediction, statement: Statement) -> float:
    """The probability that it tells something. Being asked to remember it is enough, unless it holds nothing."""
    doubt = _IMPERSONAL * (1 - prediction.probability("instruction")) + _IMPERSONAL_TASK * prediction.probability(
        "task"
    )
    doubt *= statement.is_impersonal and not statement.needs_context
    doubt = -_AMONG_PEOPLE if statement.source.among_people else doubt
    doubt += _BESIDE_PASTED * statement.beside_pasted
    tells = 1 / (1 + math.exp(doubt - _log_odds(prediction.fact_probability)))
    return max(tells, prediction.probability("keep")) if prediction.fact_probability >= POSSIBLE else tells


def utility_of(statement: Statement, thresholds: Thresholds) -> float:
    """The reader's `worth_keeping`, shifted so that it is a half where keeping begins to pay."""
    return 1 / (1 + math.exp(_log_odds(thresholds.keep) - _log_odds(worth_keeping(statement.local, statement))))


def kind_of(prediction: Prediction, thresholds: Thresholds) -> str:
    """A false pin or standing instruction does harm, so those two need more than being likeliest."""
    if prediction.probability("health") >= thresholds.health:
        return "health"
    if prediction.probability("instruction") >= thresholds.instruction:  # to withdraw one is not to give one
        return "preference" if prediction.probability("ends") >= thresholds.trait else "instruction"
    return prediction.likeliest("fact", "preference", "event", "plan")


def topics_of(prediction: Prediction, thresholds: Thresholds) -> list[str]:
    likely = [label for label in TOPIC_LABELS if prediction.probabilities[label] >= thresholds.topic]
    return [label[1:] for label in sorted(likely, key=prediction.probability, reverse=True)[:_MAX_TOPICS]]


def traits_of(prediction: Prediction, thresholds: Thresholds) -> list[str]:
    return [trait for trait in TRAITS if prediction.probability(trait) >= thresholds.trait]


def outdates(relation: Relation, thresholds: Thresholds) -> bool:
    return relation.changes + relation.corrects >= thresholds.outdate


def effects_of(comparisons: Sequence[Comparison], replaceable: Sequence[str], thresholds: Thresholds) -> Effects:
    """In doubt a correction only outdates, and a repeat or change is stored beside the old memory."""
    slips = [c for c in comparisons if c.old.id in replaceable and c.relation.corrects >= thresholds.replace]
    if slips:
        return Effects(replaces=max(slips, key=lambda c: c.relation.corrects).old)
    if repeats := [c for c in comparisons if c.relation.repeats >= thresholds.merge]:
        return Effects(repeats=max(repeats, key=lambda c: (not c.old.outdated_by, c.relation.repeats)).old)
    changes = [(c.old, c.relation.changes + c.relation.corrects) for c in comparisons]
    return Effects(
        outdates=[old for old, change in changes if change >= thresholds.outdate],
        may_outdate=[old for old, change in changes if thresholds.suspect <= change < thresholds.outdate],
    )


def removal_for(local: float, opinion: float | None, thresholds: Thresholds) -> Literal["delete", "hide"] | None:
    """From the probabilities that a sentence asks to forget and that it means this memory."""
    likely = local if opinion is None else opinion
    if min(local, likely) >= thresholds.delete:
        return "delete"
    return "hide" if likely >= thresholds.hide else None


def downgrade_removal(probability: float, thresholds: Thresholds) -> float:
    """For a request that is only guessed at: what would delete hides, and what would hide does nothing."""
    return thresholds.hide if probability >= thresholds.delete else 0.0


def _log_odds(probability: float) -> float:
    return math.log((probability + 1e-6) / (1 - probability + 1e-6))
