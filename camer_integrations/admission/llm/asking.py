"""Make the call, count its tokens, and say where it failed. It never raises for the LLM's sake."""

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
    """Without any reasoning. Empty if the call failed."""
    usage: Usage
    failure: str = "the LLM's reply had nothing usable for it"
    """Why a sentence that the text does not cover falls back."""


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
    # Some templates open the reasoning in the prompt, so that the reply only closes it.
    return Answer(text.rpartition("</think>")[2].partition("<think>")[0], usage)


def fallen_back(statement: Statement, why: str) -> Statement:
    return replace(statement, scorer="fallback", notes=(f"The local scorer decided, because {why}.",))


def warn(missed: int, asked: int, answer: Answer) -> None:
    if missed:
        _log.warning("The local scorer decided %d of %d sentences: %s.", missed, asked, answer.failure)
