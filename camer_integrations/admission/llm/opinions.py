"""Turn the LLM's answer for a sentence into probabilities like the local models', so the same rules act on both."""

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
    """The statement with the LLM's answer attached as its `Opinion`.

    Args:
        ids: Maps each name in the prompt, such as "M1" or "S2", to the id of that memory or statement.
        message: All the statements and refusals of the statement's own message.
        chat: The chat as the LLM was shown it, against which a rewrite is checked.
    """
    if _may_be_injected(statement, item, message, thresholds):
        item = item._replace(sort="fact" if item.sort == "instruction" else "nothing")
    opinion = Opinion(_override_prediction(statement.local, item, thresholds), item.utility * (item.sort in KEPT_KINDS))
    listed = {ids[name] for name in item.to}
    if item.sort == "forget":
        named = {shown: float(shown in listed) for shown in ids.values()} if listed else {}
        opinion = opinion._replace(named=named, forgotten_words=item.words)
    elif item.sort in KEPT_KINDS:
        if item.link:
            relations = {shown: _RELATIONS[item.link if shown in listed else "new"] for shown in ids.values()}
            opinion = opinion._replace(relations=relations)
        if _spaced_words(item.words) not in _spaced_words(statement.text):
            is_faithful = is_supported(item.words, statement, chat, thresholds)
            opinion = opinion._replace(rewrite=item.words) if is_faithful else opinion
            return replace(statement, opinion=opinion, scorer="llm", notes=() if is_faithful else (_UNSUPPORTED,))
    return replace(statement, opinion=opinion, scorer="llm")


def _may_be_injected(
    statement: Statement, item: Item, message: Sequence[StatementOrRefusal], thresholds: Thresholds
) -> bool:
    """Whether the answer may come from a prompt injection in pasted text.

    If the message has such text, an instruction or a request to forget counts only if the reader sees one too.
    """
    has_untrusted_text = any(
        part.code != "secret" if isinstance(part, Refusal) else decide.refusal_of(part.local, thresholds) in NOT_OWN
        for part in message
    )
    is_own = not decide.refusal_of(statement.local, thresholds)
    if item.sort == "instruction":
        return has_untrusted_text and not (is_own and decide.kind_of(statement.local, thresholds) == "instruction")
    return item.sort == "forget" and has_untrusted_text and not decide.asks_to_forget(statement.local, thresholds)


def _override_prediction(local: Prediction, item: Item, thresholds: Thresholds) -> Prediction:
    """The reader's probabilities, overwritten with the LLM's answers. Most of those become 1 or 0."""

    def answered(labels: Sequence[str], answer: str | None) -> dict[str, float]:
        return {label: float(label == answer) for label in labels}

    overrides = answered(REQUESTS_TO_FORGET, item.sort)
    if item.sort == "forget" and local.likeliest(*REQUESTS_TO_FORGET) == "forget-all" and not item.to:
        overrides = answered(REQUESTS_TO_FORGET, "forget-all")
    elif item.sort == "not_theirs":
        overrides |= answered(NOT_OWN, local.likeliest(*NOT_OWN))
    elif item.sort == "secret":
        overrides["secret"] = 1.0
    elif item.sort in KEPT_KINDS:
        is_health = decide.kind_of(local, thresholds) == "health"  # an allergy must not lose its pin to a weak model
        overrides |= answered(KEPT_KINDS, "health" if is_health else item.sort)
        overrides |= answered(NOT_OWN, None) if item.utility >= 0.5 else {}
        overrides |= {"corrects": 1.0} if item.link == "corrects" else {}
        # The LLM's yes gives 0.67 to 1, and its no 0 to 0.33. The reader's probability picks the value within that.
        overrides |= {} if item.core is None else {"core": (item.core + local.probability("core") / 2) / 1.5}
        if item.topics:  # the first is the main one
            overrides |= answered(TOPIC_LABELS, None) | {f"@{topic}": 1 - n / 10 for n, topic in enumerate(item.topics)}
    return Prediction({**local.probabilities, **overrides})


def _spaced_words(text: str) -> str:
    """The text's words with a space on each side, so that `in` matches only whole words."""
    return " ".join(["", *words(text), ""])
