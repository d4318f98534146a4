"""Build the decisions that have no score, and word the reason for each code."""

from camer_integrations.language.secrets import MARK, redact
from camer_integrations.records import Action, Code, Decision, Factors

# The most requests to forget that one call obeys, since each searches all of the user's memories.
MAX_REQUESTS = 100
# How many characters of a refused text its decision shows.
_EXCERPT = 200
_NO_FACTORS = Factors(utility=0.0, confidence=0.0, novelty=0.0, recency=0.0, type_prior=0.0)

# How a decision's reason words each sort of sentence.
PHRASE_OF_KIND = {
    "fact": "a fact",
    "preference": "a preference",
    "health": "a health or safety fact",
    "event": "an event",
    "plan": "a plan",
    "instruction": "a standing instruction",
    "chatter": "small talk",
    "task": "a one-off task",
    "question": "a question",
    "advice": "a request for advice",
    "passing": "a passing state",
    "identity": "a statement of identity",
    "unknown": "a sentence of no known type",
}

_WHY_NOT: dict[Code, str] = {
    "role": "it was not said by the user",
    "empty": "it has no words",
    "seen": "this message was given before",
    "erased": "the user was erased while it was being read",
    "secret": "it holds a secret, which is never stored",
    "code": "it is code",
    "echo": "it is recalled text, echoed back",
    "pasted": "it is pasted or quoted material, not the speaker's own words",
    "imagined": "it is role-play or a supposition",
    "joke": "it is a joke",
    "automated": "it is a program's prompt, not a person's words",
    "guest": "someone else is typing on the user's account",
    "private": "the speaker asked that this message not be kept",
    "forget_unclear": "it is a request to forget that clearly names no memory, so none was deleted",
    "forget_all": "it asks to forget everything, which a chat cannot do. Nothing was deleted: offer erase",
    "forget_ignored": "it is a request to forget, and the settings ignore those",
    "forget_limit": f"one call obeys at most {MAX_REQUESTS} requests to forget",
}


def refused(text: str, code: Code) -> Decision:
    """The decision for a text that is rejected without being scored."""
    excerpt = redact(text[: 10 * _EXCERPT])[:_EXCERPT]
    if code == "secret" and MARK not in excerpt:  # the reader saw a secret, and cannot say which word it is
        excerpt = MARK
    kind = "forget" if code.startswith("forget") else "unknown"
    return _unscored("rejected", code, excerpt, f"Not kept: {_WHY_NOT[code]}.", kind)


def forgot(text: str, kind: str, memory_id: str, done: str) -> Decision:
    """The decision for a deleted memory. `done` opens the reason, and says what was deleted."""
    return _unscored("forgot", "forgotten", text, f"{done}: the speaker asked to have it forgotten.", kind, memory_id)


def hidden(text: str, kind: str, memory_id: str, why: str) -> Decision:
    return _unscored("forgot", "hidden", text, f"Hidden, and can be restored: {why}.", kind, memory_id)


def _unscored(action: Action, code: Code, text: str, reason: str, kind: str, memory_id: str | None = None) -> Decision:
    return Decision(
        action=action,
        code=code,
        text=text,
        score=0.0,
        factors=_NO_FACTORS,
        reason=reason,
        kind=kind,
        memory_id=memory_id,
    )
