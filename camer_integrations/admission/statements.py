"""What extraction makes of a message. All are frozen, and are told apart by identity."""

from dataclasses import dataclass, field
from typing import NamedTuple

from camer_integrations.admission.ledger import Incoming
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.reader import Reading
from camer_integrations.records import Code, Scorer
from camer_integrations.state.entries import new_id


class Antecedent(NamedTuple):
    """Something that the speaker told a moment ago, which a new statement may continue or correct."""

    id: str
    """Of a memory, or of a statement earlier in the call."""
    wording: str
    vector: Vectors
    is_health: bool


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """A whole sentence, with those after it that lean on it."""

    source: Incoming
    text: str
    vector: Vectors
    reading: Reading
    context: str | None = None
    """The question that it answers, or the earlier words that it leans on."""
    needs_context: bool = False
    corrects: Antecedent | None = None
    amended: str | None = None
    """For a correction: the earlier words with the new value in place, to read dates from."""
    id: str = field(default_factory=new_id)

    @property
    def wording(self) -> str:
        return f"{self.context} {self.text}" if self.needs_context else self.text


@dataclass(frozen=True, slots=True, eq=False)
class Refusal:
    """Text that can never be a memory."""

    source: Incoming
    text: str
    code: Code
    statement: Statement | None = None
    """Given if it was the reader's judgement, which an LLM may review."""
    scorer: Scorer = "local"


@dataclass(frozen=True, slots=True, eq=False)
class ForgetRequest:
    source: Incoming
    text: str
    last_said: tuple[str, ...]
    """The ids of what the speaker's last message told."""
    topic: str | None = None
    """What it names, or None if it points at the last message."""
    vector: Vectors | None = None
    attribute: str | None = None
    statement: Statement | None = None
    named: tuple[str, ...] = ()
    """The ids of what an LLM takes it to mean."""


Extracted = Statement | Refusal | ForgetRequest


def why_not_own(reading: Reading) -> Code:
    codes: tuple[Code, ...] = ("pasted", "imagined", "joke", "automated")
    return max(codes, key=reading.probabilities.__getitem__)
