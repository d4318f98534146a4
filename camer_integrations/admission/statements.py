"""What a message becomes on its way to memory. All are frozen, and are told apart by identity."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from camer_integrations.admission.call import IncomingMessage
from camer_integrations.language.claims import claim_of
from camer_integrations.models.comparer import Relation
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.pair_features import NewSentence
from camer_integrations.models.reader import Prediction
from camer_integrations.records import Code, Scorer
from camer_integrations.state.entries import Entry, new_id


class RecentFact(NamedTuple):
    """Something that the speaker told a moment ago, which a new statement may continue, correct or take back."""

    id: str
    """Of a memory, or of a statement earlier in the call."""
    full_text: str
    is_health: bool


class Opinion(NamedTuple):
    """An LLM's predictions for a statement, of the same two kinds as the local models'."""

    prediction: Prediction
    utility: float
    relations: Mapping[str, Relation] = {}
    """By the id of each memory or earlier statement that it was shown."""
    named: Mapping[str, float] = {}
    """The same for a request to forget."""
    rewrite: str | None = None
    forgotten_words: str = ""
    """The part of a memory that a request means, if not all of it."""


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """A whole sentence, with those after it that lean on it."""

    source: IncomingMessage
    text: str
    vector: Vectors
    local: Prediction
    """The reader's."""
    passage: str
    """With the sentences around it. One often holds a new value, and the next shows that it is new."""
    message_vector: Vectors
    message_changes: float
    recent_facts: tuple[tuple[RecentFact, ...], ...] = ()
    """What the speaker's last two messages told, the latest first."""
    is_impersonal: bool = False
    """True if its message has no "I", "my" or "we"."""
    beside_pasted: float = 0.0
    """How likely the sentences around it are to be someone else's words."""
    context: str | None = None
    """The question that it answers, or the earlier words that it leans on."""
    needs_context: bool = False
    opinion: Opinion | None = None
    scorer: Scorer = "local"
    notes: tuple[str, ...] = ()
    id: str = field(default_factory=new_id)

    @property
    def prediction(self) -> Prediction:
        return self.opinion.prediction if self.opinion else self.local

    @property
    def full_text(self) -> str:
        return f"{self.context} {self.text}" if self.needs_context else self.text

    @property
    def said(self) -> NewSentence:
        return NewSentence(claim_of(self.full_text), self.vector, self.local, self.message_vector, self.message_changes)


class Refusal(NamedTuple):
    """Text that can never be a memory."""

    text: str
    code: Code
    scorer: Scorer = "local"


class EmbeddedEntry(NamedTuple):
    """A memory as it would be stored."""

    entry: Entry
    vector: Vectors


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """A statement that may be kept, with all that can be known of it without the user's latest memories."""

    statement: Statement
    version: EmbeddedEntry
    reads_as: str
    """Which need not be a kind worth keeping."""
    utility: float
    confidence: float
    recency: float
    type_prior: float
    corrections: Mapping[str, EmbeddedEntry] = field(default_factory=dict)
    """By the id of each thing just told, what would take its place if the statement corrects it."""
    is_disputed: bool = False
    """True if only the LLM would refuse it."""
    is_given: bool = False
    """True for a text of `add`, which gets no score and so cannot fall short."""


@dataclass(frozen=True, slots=True, eq=False)
class ForgetRequest:
    """A request to forget."""

    statement: Statement
    probability: float
    """The reader's, that it is one."""
    subject: NewSentence | None
    """What it names, or None if it points at what the speaker had just told."""


Part = Candidate | ForgetRequest | Refusal
