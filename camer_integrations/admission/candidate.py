"""A piece of a message that may become a memory."""

from dataclasses import dataclass, field

from camer_integrations.admission.ledger import Turn
from camer_integrations.admission.prose import Sentence
from camer_integrations.models.classifier import Reading
from camer_integrations.models.embedders import Vectors


@dataclass(slots=True, eq=False)
class Candidate:
    turn: Turn
    sentence: Sentence
    question: str | None = None
    """What the other party had just asked."""
    needs_question: bool = False
    """True for a short answer, which means nothing alone."""
    vector: Vectors = field(init=False)
    reading: Reading = field(init=False)
    forget_topic: str | None = None

    @property
    def text(self) -> str:
        return self.sentence.text

    @property
    def context(self) -> str | None:
        """An assistant's question may hold its guesses, so it is stored only when the answer needs it."""
        from_a_person = self.question is not None and self.turn.earlier[-1].role == "user"
        return self.question if self.needs_question or from_a_person else None

    @property
    def wording(self) -> str:
        return f"{self.question} {self.text}" if self.needs_question else self.text

    def refuse(self, reason: str) -> None:
        self.sentence = self.sentence._replace(refusal=reason)
