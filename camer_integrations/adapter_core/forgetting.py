"""A request to forget is obeyed before the model answers, and the model is told what came of it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from camer_integrations.admission import decide
from camer_integrations.admission.call import in_conversation
from camer_integrations.admission.read import read_messages
from camer_integrations.admission.statements import Statement
from camer_integrations.engine import arguments
from camer_integrations.engine.camer import Camer, runtime_of
from camer_integrations.models.labels import REQUESTS_TO_FORGET
from camer_integrations.records import Remembered

FAILED = "failed"
"""The outcome when memory failed while handling a request. The other outcomes are admission's decision codes."""

# What the model is told about each outcome.
_NOTICES = {
    "forgotten": "Deleted for good: {memories}.",
    "hidden": "Taken out of use, though not yet deleted for good: {memories}.",
    "private": "This message was not stored. Nothing earlier was deleted by that.",
    "forget_unclear": "It matched no memory clearly, so nothing was deleted. Say so, and ask what was meant.",
    "forget_all": "Nothing was deleted: a chat cannot erase everything. The application can.",
    "forget_ignored": "Nothing was deleted: this application does not forget on request in a chat.",
    "forget_limit": "There were too many requests, and the last were not obeyed.",
    "seen": "Any such request was handled earlier, with an outcome that is not known here. Do not confirm it.",
    FAILED: "Memory failed, so any such request has not been obeyed yet. Do not confirm it.",
}


def may_ask_to_forget(camer: Camer, said: Sequence[Mapping[str, Any]], context: Sequence[Mapping[str, Any]]) -> bool:
    """Whether the user's messages might ask to forget something, or to keep something private.

    Only the local reader model is asked, so that ordinary turns do not wait for an LLM. If Camer has an LLM, a much
    lower probability is enough, since the LLM may find a request that the reader nearly missed.
    """
    models = runtime_of(camer).models(for_writing=False)
    messages = in_conversation(arguments.call(said, context, None, None, None, None))
    parts_by_message = read_messages(
        [item for item in messages if item.message.role == "user" and item.message.is_spoken], {}, models
    )
    threshold = decide.POSSIBLE if models.llm else min(models.thresholds.request, models.thresholds.private)
    statements = (part for parts in parts_by_message.values() for part in parts if isinstance(part, Statement))
    return any(statement.local.probability(*REQUESTS_TO_FORGET) >= threshold for statement in statements)


def outcomes_of(result: Remembered) -> tuple[str, ...]:
    """The decision codes that the model should be told about.

    "hidden" counts only if a request to forget caused it, and "seen" only if every message had been given before.
    """
    codes = [d.code for d in result.decisions if d.code in _NOTICES and (d.code != "hidden" or d.action == "forgot")]
    return tuple(code for code in codes if code != "seen" or len(result.decisions) == codes.count("seen"))


def notices(outcomes: Sequence[str]) -> list[str]:
    """One line for the model about each kind of outcome."""
    counts = Counter(code for code in outcomes if code in _NOTICES)
    return [
        f"- {_NOTICES[code].format(memories='1 memory' if count == 1 else f'{count} memories')}"
        for code, count in counts.items()
    ]
