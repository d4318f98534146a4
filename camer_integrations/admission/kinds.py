"""The type prior: how much a kind of sentence is worth keeping."""

import re

from camer_integrations.language.cues import LASTING, REMARKS, THIS_ONCE
from camer_integrations.models.classifier import Reading

KEPT_KINDS = ("fact", "preference", "health", "instruction", "answer", "event", "plan")
REQUEST_KINDS = ("task", "advice", "question")

DESCRIPTIONS = {
    "fact": "a fact",
    "preference": "a preference",
    "health": "a health or safety fact",
    "event": "an event",
    "plan": "a plan",
    "instruction": "a standing instruction",
    "answer": "an answer to a question",
    "chatter": "small talk",
    "task": "a one-off task",
    "question": "a question",
    "advice": "a request for advice",
    "document": "impersonal text",
    "roleplay": "role-play",
    "passing": "a passing state",
    "forget": "a request to forget",
    "identity": "a statement of identity",
    "unknown": "a sentence of no known type",
}

# A-MAC's reference values. The patterns are ours: the paper gives none.
_RULES = [
    (kind, prior, re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE))
    for kind, prior, pattern in [
        ("preference", 0.9, r"i (?:\w+ )?(?:like|love|enjoy|prefer|hate|dislike)|my favou?rite"),
        ("identity", 0.9, r"my name is|i(?: am|'m) (?:an?|from)|i (?:work|live)"),
        ("passing", 0.2, r"right now|at the moment|currently|today|i(?: am|'m) (?:feeling|tired|hungry|busy)|i feel"),
        ("plan", 0.5, r"i(?: will|'ll)|going to|plan(?:ning)? to|want to|tomorrow|next \w+"),
        ("fact", 0.7, r"is|are|was|were|has|have|had"),
    ]
]


def learned_type(text: str, reading: Reading, *, task_share: float = 0, sentences: int = 1) -> tuple[str, float]:
    """The likeliest kind, and the probability of a kind worth keeping."""
    prior = min(reading.share(*KEPT_KINDS), 1.0)
    among = KEPT_KINDS if prior > 0.5 else reading.kinds
    kind = max(among, key=reading.kinds.__getitem__)
    if prior > 0.5 and reading.share("health") > prior / 3:  # in doubt, it is safer pinned
        kind = "health"
    if kind == "instruction" and REMARKS.is_in(text):
        return "chatter", max(prior - reading.share("instruction"), 0.0)
    in_long_task = sentences > 5 and task_share > 0.3
    # A false standing instruction would sit in every prompt, so the classifier and the wording must agree.
    if kind != "instruction" or (LASTING.is_in(text) and not THIS_ONCE.is_in(text) and not in_long_task):
        return kind, prior
    if task_share > 0.2 or THIS_ONCE.is_in(text) or prior < 0.9:
        return "task", max(prior - reading.share("instruction"), 0.0)
    return "preference", prior


def kind_when_kept(kind: str, reading: Reading) -> str:
    """A memory is of a kind worth keeping, even if another was likelier."""
    return kind if kind in KEPT_KINDS else max(("fact", "preference", "event", "plan"), key=reading.kinds.__getitem__)


def rule_type(text: str) -> tuple[str, float]:
    plain = text.replace("’", "'")
    return next(((kind, prior) for kind, prior, pattern in _RULES if pattern.search(plain)), ("unknown", 0.5))
