"""The page's "Try a message" view: explain in sentences what Camer would do with a message. Nothing is stored."""

from collections.abc import Sequence

from camer_integrations import Camer, Decision, Hit
from camer_integrations.cli.terminal import fields_of

# For each decision code: what would happen, and the phrase that introduces the related memories.
_OUTCOMES = {
    "new": ("Would be kept", ""),
    "change": ("Would be kept", "It would mark as outdated"),
    "repeat": ("Would add nothing new", "It repeats"),
    "correction": ("Would correct a memory", "It would take the place of"),
    "conflict": ("Would replace a memory", "It conflicts with"),
    "forgotten": ("Would be deleted for good", "It would change"),
    "hidden": ("Would be hidden, and could be restored", "It would change"),
    "forget_unclear": ("Would forget nothing", "It may mean"),
    "forget_all": ("Would forget nothing", ""),
}
_WHY = {
    "forget_unclear": "It asks to forget, but names no memory clearly.",
    "forget_all": "A chat cannot forget everything. Erasing the user does.",
}
_FACTORS = {
    "utility": "How likely it is to be of use later",
    "confidence": "How plainly the speaker claims it",
    "novelty": "How unlike the stored memories it is",
    "recency": "How lately it was said",
    "type_prior": "How long statements of its kind tend to matter",
}
# For each ranking signal: the phrase that gives it as a reason for a hit (None if it only adjusts the score), and its
# description in the table of numbers.
_SIGNALS = {
    "cosine": ("is near the message in meaning", "Nearness in meaning"),
    "words": ("shares words with the message", "Shared words, the rare ones counting most"),
    "topic": ("is on the topic that is asked about", "It is on the message's topic"),
    "newest": ("is the newest on its topic", "It is the newest on that topic"),
    "need": ("is something that an answer should respect", "An answer should respect it"),
    "health": ("is a health fact, which advice should respect", "It is a health fact, and advice is asked for"),
    "identifier": ("has the number or code that is asked about", "It has a code that the message names"),
    "person": ("is about the person who is asked about", "It is about a person that the message names"),
    "speaker": ("was said by the person who is asked about", "Its speaker is named"),
    "time": ("fits the time that is asked about", "How well it fits the days that the message names"),
    "lookup": ("is on the list that the message asks for", "Its place in the list that is asked for"),
    "instruction": (None, "It is a standing instruction"),
    "neighbours": (None, "How well it and the messages around it match"),
    "mismatch": (None, "It is about someone else or the past, and the message is not"),
    "admission": (None, "Its admission score"),
    "archive": (None, "It is only in the archive"),
    "weight": (None, "It has faded for lack of use"),
    "reranker": (None, "The reranker's opinion"),
}
# Why the best memory that was not recalled was left out, by the near miss's code.
_MISSES = {
    "unrelated": "It comes nearest, but has too little to do with the message.",
    "outranked": "It has something to do with the message, but other memories match much better.",
    "no_room": "It matches, but the prompt has no room left for it.",
}
_MIN_REASON_SHARE = 0.4  # a reason is given only if its signal is at least this share of the strongest reason's
_MAX_REASONS = 2
_MIN_SHOWN_SIGNAL = 0.005  # a smaller signal would be shown as 0.00, so it is left out


def trial(camer: Camer, user_id: str, text: str, shared: Sequence[str] = ()) -> dict[str, object]:
    """Return what would be kept of the text, what it would recall, and the prompt that an agent would get."""
    found = camer.search(text, user_id=user_id, k=None, shared=shared, near_miss=True)
    profile = camer.profile(user_id=user_id, shared=shared)
    return {
        "text": text,
        "decisions": [
            _describe_decision(camer, user_id, decision) for decision in camer.assess(text, user_id=user_id).decisions
        ],
        "hits": [_describe_hit(hit, _why_found(hit, found.hits)) for hit in found.hits],
        "near_miss": found.near_miss and _describe_hit(found.near_miss.hit, _MISSES[found.near_miss.code]),
        "standing": found.standing,
        "prompt": "\n\n".join(filter(None, (profile.text, found.text))),
        "tokens": profile.tokens + found.tokens,
    }


def _describe_decision(camer: Camer, user_id: str, decision: Decision) -> dict[str, object]:
    outcome, relation = _OUTCOMES.get(decision.code, ("Would not be kept", ""))
    if decision.code == "conflict" and decision.action == "rejected":
        outcome = "Would not be kept"
    factors = fields_of(decision.factors)
    numbers = [(name.replace("_", " "), factors[name], meaning) for name, meaning in _FACTORS.items()]
    numbers.append(
        ("score", decision.score, f"Their weighted sum. It must reach {camer.settings.policy.threshold:.2f}")
    )
    related = camer.get(decision.related_ids, user_id=user_id)
    return {
        "outcome": outcome,
        "text": decision.text,
        "memory_id": decision.memory_id if decision.action == "forgot" else None,
        "why": _why_decided(decision),
        "relation": relation,
        "related": related,
        "numbers": numbers if any(factors.values()) else [],  # all are zero for a text that was not scored
    }


def _why_decided(decision: Decision) -> str:
    if decision.code in _WHY:
        return _WHY[decision.code]
    if decision.action in ("rejected", "forgot"):
        # Drop the part before the colon. It says what was done, but a trial does nothing.
        why = decision.reason.split(": ", 1)[-1]
        return why[:1].upper() + why[1:]
    return f"Its kind would be {decision.kind}." if decision.action == "admitted" else ""


def _describe_hit(hit: Hit, why: str) -> dict[str, object]:
    parts = [(name, value) for name, value in _strongest_first(hit) if abs(value) >= _MIN_SHOWN_SIGNAL]
    numbers = [(name, value, _SIGNALS.get(name, (None, ""))[1]) for name, value in parts]
    numbers.append(("score", hit.score, "Their sum. A newer fact may still go first"))
    return {"memory": hit.memory, "user_id": hit.user_id, "why": why, "numbers": numbers}


def _why_found(hit: Hit, hits: list[Hit]) -> str:
    sentences = [f"It {_reasons(hit) or 'is the nearest that there is'}."]
    if any(other.memory.outdated_by == hit.memory.id for other in hits):
        sentences.insert(0, "It took the place of an outdated memory that matches.")
    if hit.memory.outdated_by:
        sentences.append("The prompt marks it as outdated.")
    return " ".join(sentences)


def _reasons(hit: Hit) -> str:
    named = [(_SIGNALS.get(name, (None, ""))[0], value) for name, value in _strongest_first(hit) if value > 0]
    reasons = [(reason, value) for reason, value in named if reason][:_MAX_REASONS]
    return ", and ".join(reason for reason, value in reasons if value >= _MIN_REASON_SHARE * reasons[0][1])


def _strongest_first(hit: Hit) -> list[tuple[str, float]]:
    return sorted(hit.signals.items(), key=lambda signal: -signal[1])
