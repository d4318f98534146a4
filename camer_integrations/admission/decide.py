"""Turn probabilities into actions, by comparing them with the fitted thresholds.

The more a mistake would cost, the surer the models must be. An action that cannot be undone also needs the local models
to agree, so an LLM alone can at worst hide or mislabel a memory, or merge a sentence into the history of one on the
same topic.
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
"""Below this probability, the reader counts as sure that a label does not apply."""
SURE_REQUEST = 0.75
"""The least that the reader must give a request to forget, for the local models to remove or withhold other facts.

The cross-encoder judges which memory is meant, and a clear match must not make up for a doubtful request.
"""
POSSIBLE_REPEAT = 0.003
"""Below this, the comparer doubts an LLM that sees a repeat. Few true repeats fall below it, and most others do."""
# By its kind, the least probability that outdates a memory, where that is more than for others. An assistant that takes
# a condition for over may do harm, and a person has many tastes at once, so a new one seldom ends an old one.
_LEAST_TO_OUTDATE = {"health": 0.8, "preference": 0.8}
_MAX_TOPICS = 3
# Log odds that `worth_keeping` subtracts: for a message with no "I", more if it is also a task, and for a sentence near
# pasted text. Real users send far more one-off tasks than the training examples have, so these were tuned on such
# tasks.
_IMPERSONAL, _IMPERSONAL_TASK, _BESIDE_PASTED = 1.75, 3.0, 3.0
# Log odds that it adds in a chat between people, where hardly anything is a task. The training examples have few such
# chats, so this was tuned on dialogues.
_AMONG_PEOPLE = 5.0
# Subtracted for a question such as "Am I allergic to nuts?", which has the words of the fact that it only asks about.
_ASKS_ABOUT_ONESELF = 2.0
_NOT_OWN_CODES: tuple[Code, ...] = ("pasted", "imagined", "joke", "automated", "guest")


class Comparison(NamedTuple):
    """How a new statement relates to one stored memory."""

    old: Entry
    cosine: float
    relation: Relation


class Effects(NamedTuple):
    """What a statement does to the memories that it was compared with."""

    repeats: Entry | None = None
    """The memory that it merges into."""
    replaces: Entry | None = None
    """The memory that it corrects, whose words move into the history."""
    outdates: Sequence[Entry] = ()
    """The memories that no longer hold. They stay, marked as outdated."""
    may_outdate: Sequence[Entry] = ()
    """The memories that it may have changed. They are not marked, but a recall shows them with the new one."""


def refusal_of(prediction: Prediction, thresholds: Thresholds) -> Code | None:
    """The refusal code, if the sentence gives a secret or is not the speaker's own sincere words."""
    if prediction.probability("secret") >= thresholds.secret:
        return "secret"
    if prediction.probability(*NOT_OWN) >= thresholds.not_own:
        return max(_NOT_OWN_CODES, key=prediction.probability)
    return None


def reader_finds_possible(code: Code, local: Prediction) -> bool:
    """Whether the reader gives an LLM's reason for refusing at least a small probability."""
    labels = NOT_OWN if code in NOT_OWN else REQUESTS_TO_FORGET if code == "private" else (code,)
    return local.probability(*labels) >= POSSIBLE


def asks_to_forget(prediction: Prediction, thresholds: Thresholds) -> bool:
    return prediction.probability(*REQUESTS_TO_FORGET) >= thresholds.request


def is_forget_request(statement: Statement, thresholds: Thresholds) -> bool:
    """Whether a user asks to have something forgotten. An LLM cannot overrule a reader that is sure of it."""
    is_sure = statement.local.probability(*REQUESTS_TO_FORGET) >= thresholds.delete
    is_asking = is_sure or asks_to_forget(statement.prediction, thresholds)
    return is_asking and statement.source.message.role == "user" and not only_asks_to_keep(statement.text)


def is_private(prediction: Prediction, thresholds: Thresholds) -> bool:
    return prediction.probability("private") >= max(thresholds.private, SURE_REQUEST)


def is_sensitive(prediction: Prediction, thresholds: Thresholds) -> bool:
    """Whether the sentence asks to forget or gives a secret, so that the words around it are unsafe to store too."""
    return asks_to_forget(prediction, thresholds) or refusal_of(prediction, thresholds) == "secret"


def is_plain_fact(prediction: Prediction, thresholds: Thresholds) -> bool:
    """Whether the sentence states something worth keeping, and is neither refused nor a request to forget."""
    is_ruled_out = refusal_of(prediction, thresholds) or asks_to_forget(prediction, thresholds)
    return prediction.fact_probability >= thresholds.keep and not is_ruled_out


def states_a_change(prediction: Prediction, thresholds: Thresholds) -> bool:
    return is_plain_fact(prediction, thresholds) and prediction.probability("changes") >= thresholds.changes


def continues_previous(prediction: Prediction, thresholds: Thresholds) -> bool:
    """Whether the sentence makes sense only with the sentence or message before it."""
    return prediction.probability("continues") >= thresholds.continues


def stands_alone(clause: Prediction, named: float, thresholds: Thresholds) -> bool:
    """Whether a clause is a fact of its own, which may stay when the one beside it is forgotten.

    `named` is the probability that the request to forget means this clause.
    """
    is_whole = bool(topics_of(clause, thresholds)) and not continues_previous(clause, thresholds)
    return is_whole and clause.fact_probability >= 0.5 and named < thresholds.hide


def belong_together(lead: Prediction, following: Prediction, thresholds: Thresholds) -> bool:
    """Whether two facts in a row make one statement: the second continues or corrects, and neither instructs."""
    continues = following.probability("continues") + following.probability("corrects") >= thresholds.continues
    is_instruction = "instruction" in (kind_of(lead, thresholds), kind_of(following, thresholds))
    return continues and not is_instruction and is_plain_fact(lead, thresholds) and is_plain_fact(following, thresholds)


def worth_keeping(prediction: Prediction, statement: Statement) -> float:
    """The probability that the statement is a fact, adjusted for the message and chat that it is in.

    A request to remember it ("note that …") is enough too, unless the reader is sure that it states nothing.
    """
    instruction, task = prediction.probability("instruction"), prediction.probability("task")
    doubt = _IMPERSONAL * (1 - instruction) + _IMPERSONAL_TASK * task
    doubt *= statement.is_impersonal and not statement.needs_context
    doubt = -_AMONG_PEOPLE if statement.source.among_people else doubt
    doubt += _BESIDE_PASTED * statement.beside_pasted + _ASKS_ABOUT_ONESELF * prediction.probability("recall")
    adjusted = 1 / (1 + math.exp(doubt - _log_odds(prediction.fact_probability)))
    return max(adjusted, prediction.probability("keep")) if prediction.fact_probability >= POSSIBLE else adjusted


def utility_of(statement: Statement, thresholds: Thresholds) -> float:
    """`worth_keeping` by the reader alone, rescaled so that the `keep` threshold maps to 0.5."""
    return 1 / (1 + math.exp(_log_odds(thresholds.keep) - _log_odds(worth_keeping(statement.local, statement))))


def is_probably_own(prediction: Prediction) -> bool:
    """False for a likely joke, supposition or pasted text. In doubt it is stored, but not pinned or in the profile."""
    return prediction.probability(*NOT_OWN) < 0.5


def kind_of(prediction: Prediction, thresholds: Thresholds) -> str:
    """The kind of memory. A wrong health pin or standing instruction does harm, so those have high thresholds."""
    if prediction.probability("health") >= thresholds.health and is_probably_own(prediction):
        return "health"
    if prediction.probability("instruction") >= thresholds.instruction:  # one that only withdraws a rule is no new rule
        return "preference" if prediction.probability("ends") >= thresholds.trait else "instruction"
    return prediction.likeliest("fact", "preference", "event", "plan")


def topics_of(prediction: Prediction, thresholds: Thresholds) -> list[str]:
    likely = [label for label in TOPIC_LABELS if prediction.probabilities[label] >= thresholds.topic]
    return [label[1:] for label in sorted(likely, key=prediction.probability, reverse=True)[:_MAX_TOPICS]]


def traits_of(prediction: Prediction, thresholds: Thresholds) -> list[str]:
    return [trait for trait in TRAITS if prediction.probability(trait) >= thresholds.trait]


def outdates(comparison: Comparison, thresholds: Thresholds) -> bool:
    least = max(thresholds.outdate, _LEAST_TO_OUTDATE.get(comparison.old.kind, 0))
    return comparison.relation.changes + comparison.relation.corrects >= least


def effects_of(comparisons: Sequence[Comparison], replaceable: Sequence[str], thresholds: Thresholds) -> Effects:
    """What to do, given the comparisons. Only a memory whose id is in `replaceable` can be corrected.

    In doubt nothing is lost: an unsure correction only outdates, and an unsure repeat or change is stored beside the
    old memory.
    """
    corrected = [c for c in comparisons if c.old.id in replaceable and c.relation.corrects >= thresholds.replace]
    if corrected:
        return Effects(replaces=max(corrected, key=lambda c: c.relation.corrects).old)
    if repeats := [c for c in comparisons if c.relation.repeats >= thresholds.merge]:
        return Effects(repeats=max(repeats, key=lambda c: (not c.old.outdated_by, c.relation.repeats)).old)
    suspected = [c for c in comparisons if c.relation.changes + c.relation.corrects >= thresholds.suspect]
    return Effects(
        outdates=[c.old for c in suspected if outdates(c, thresholds)],
        may_outdate=[c.old for c in suspected if not outdates(c, thresholds)],
    )


def removal_for(local: float, opinion: float | None, thresholds: Thresholds) -> Literal["delete", "hide"] | None:
    """Whether to delete a memory, hide it or leave it. Deleting needs the local models, and the LLM if it answered.

    `local` and `opinion` are their probabilities that the sentence asks to forget and means this memory.
    """
    likely = local if opinion is None else opinion
    if min(local, likely) >= thresholds.delete:
        return "delete"
    return "hide" if likely >= thresholds.hide else None


def downgrade_removal(probability: float, thresholds: Thresholds) -> float:
    """Lower the probability for a request whose meaning is a guess: deleting becomes hiding, and hiding nothing."""
    return thresholds.hide if probability >= thresholds.delete else 0.0


def _log_odds(probability: float) -> float:
    return math.log((probability + 1e-6) / (1 - probability + 1e-6))
