"""Call the LLM and count the tokens. If the LLM fails, the failure is reported in the answer and never raised."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

from camer_integrations.admission.statements import Statement
from camer_integrations.models.llms import LLM
from camer_integrations.records import Usage
from camer_integrations.settings import Settings

_log = logging.getLogger(__name__)

MAX_ASKED = 40
TOO_MANY = f"the LLM reads at most {MAX_ASKED} sentences a call"


class Answer(NamedTuple):
    text: str
    """The reply, without any <think> reasoning. Empty if the call failed."""
    usage: Usage
    failure: str = "the LLM's reply had nothing usable for it"
    """The reason to give for a sentence that the reply does not cover."""


def ask(llm: LLM, prompt: str, schema: dict[str, Any] | None, settings: Settings) -> Answer:
    try:
        text, prompt_tokens, completion_tokens = llm(prompt, schema)
        if not isinstance(text, str):
            raise TypeError("the reply is not a string")
    except Exception as error:  # only its type is reported: a server's message may quote the prompt
        status = getattr(error, "status_code", None)
        return Answer(
            "", Usage(calls=1), f"the LLM call failed with {type(error).__name__}{f' {status}' if status else ''}"
        )
    if isinstance(prompt_tokens, int) and isinstance(completion_tokens, int):
        usage = Usage(calls=1, prompt_tokens=prompt_tokens, completion_tokens=completion_tokens)
    else:
        count = settings.count_tokens
        usage = Usage(calls=1, prompt_tokens=count(prompt), completion_tokens=count(text), estimated=True)
    # Some chat templates put the opening <think> in the prompt, so that the reply has only the closing tag.
    return Answer(text.rpartition("</think>")[2].partition("<think>")[0], usage)


def mark_as_fallback(statement: Statement, why: str) -> Statement:
    """The statement, marked as left to the local models, with a note that says why."""
    return replace(statement, scorer="fallback", notes=(f"The local scorer decided, because {why}.",))


def warn(missed: int, asked: int, answer: Answer) -> None:
    if missed:
        _log.warning("The local scorer decided %d of %d sentences: %s.", missed, asked, answer.failure)
