"""Turn the LLM's item for a sentence into the predictions that the local models give, for the one policy to act on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from camer_integrations.admission import decide
from camer_integrations.admission.llm.reply import Item
from camer_integrations.admission.llm.rewrites import is_supported
from camer_integrations.admission.read import StatementOrRefusal
from camer_integrations.admission.statements import Opinion, Refusal, Statement
from camer_integrations.language.words import words
from camer_integrations.models.comparer import Relation
from camer_integrations.models.labels import KEPT_KINDS, NOT_OWN, REQUESTS_TO_FORGET, TOPIC_LABELS
from camer_integrations.models.reader import Prediction
from camer_integrations.models.thresholds import Thresholds

_RELATIONS = {
    "new": Relation(),
    "repeats": Relation(1, 0, 0),
    "changes": Relation(0, 1, 0),
    "corrects": Relation(0, 0, 1),
}
_UNSUPPORTED = "The LLM's rewrite was refused: what was said does not support it."


def with_opinion(
    statement: Statement,
    item: Item,
    ids: Mapping[str, str],
    message: Sequence[StatementOrRefusal],
    chat: str,
    thresholds: Thresholds,
) -> Statement:
    """`ids` are those of all that the LLM was shown, by name. `message` is the statement's own."""
    if _may_be_planted(statement, item, message, thresholds):
        item = item._replace(sort="fact" if item.sort == "instruction" else "nothing")
    opinion = Opinion(_prediction(statement.local, item, thresholds), item.utility * (item.sort in KEPT_KINDS))
    listed = {ids[name] for name in item.to}
    if item.sort == "forget":
        named = {shown: float(shown in listed) for shown in ids.values()} if listed else {}
        opinion = opinion._replace(named=named, forgotten_words=item.words)
    elif item.sort in KEPT_KINDS:
        if item.link:
            relations = {shown: _RELATIONS[item.link if shown in listed else "new"] for shown in ids.values()}
            opinion = opinion._replace(relations=relations)
        if _plain(item.words) not in _plain(statement.text):
            is_sound = is_supported(item.words, statement, chat, thresholds)
            opinion = opinion._replace(rewrite=item.words) if is_sound else opinion
            return replace(statement, opinion=opinion, scorer="llm", notes=() if is_sound else (_UNSUPPORTED,))
    return replace(statement, opinion=opinion, scorer="llm")


def _may_be_planted(
    statement: Statement, item: Item, message: Sequence[StatementOrRefusal], thresholds: Thresholds
) -> bool:
    """Pasted text may have told the LLM what to answer. Beside it, an order counts only if the reader sees one too."""
    has_pasted_text = any(
        part.code != "secret" if isinstance(part, Refusal) else decide.refusal_of(part.local, thresholds) in NOT_OWN
        for part in message
    )
    is_own = not decide.refusal_of(statement.local, thresholds)
    if item.sort == "instruction":
        return has_pasted_text and not (is_own and decide.kind_of(statement.local, thresholds) == "instruction")
    return item.sort == "forget" and has_pasted_text and not decide.asks_to_forget(statement.local, thresholds)


def _prediction(local: Prediction, item: Item, thresholds: Thresholds) -> Prediction:
    """The reader's, with each question that the item answers made certain."""

    def answered(labels: Sequence[str], answer: str | None) -> dict[str, float]:
        return {label: float(label == answer) for label in labels}

    changes = answered(REQUESTS_TO_FORGET, item.sort)
    if item.sort == "forget" and local.likeliest(*REQUESTS_TO_FORGET) == "forget-all" and not item.to:
        changes = answered(REQUESTS_TO_FORGET, "forget-all")
    elif item.sort == "not_theirs":
        changes |= answered(NOT_OWN, local.likeliest(*NOT_OWN))
    elif item.sort == "secret":
        changes["secret"] = 1.0
    elif item.sort in KEPT_KINDS:
        is_health = decide.kind_of(local, thresholds) == "health"  # an allergy must not lose its pin to a weak model
        changes |= answered(KEPT_KINDS, "health" if is_health else item.sort)
        changes |= answered(NOT_OWN, None) if item.utility >= 0.5 else {}
        changes |= {"corrects": 1.0} if item.link == "corrects" else {}
        changes |= {} if item.core is None else {"core": (item.core + local.probability("core") / 2) / 1.5}
        if item.topics:  # the first is the main one
            changes |= answered(TOPIC_LABELS, None) | {f"@{topic}": 1 - n / 10 for n, topic in enumerate(item.topics)}
    return Prediction({**local.probabilities, **changes})


def _plain(text: str) -> str:
    return " ".join(["", *words(text), ""])
