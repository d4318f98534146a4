"""The types that a sentence passes through on its way to becoming a memory.

Take the message "We adopted a beagle. Her name is Luna."

1. `call.py` wraps it in an `IncomingMessage`, which adds the messages before it.
2. `segment.py` splits it into two `Sentence`s.
3. `read.py` has the reader, a small local model, label each. The second makes no sense without the first, so they
   become one `Statement`.
4. If there is an LLM, `llm/` attaches its `Opinion` to the statement.
5. `sorting.py` makes the statement a `Part`: a `Candidate` for storing, as here, a `ForgetRequest` or a `Refusal`.
   Code, quotations and recognisable secrets are already refusals after `read.py`.
6. `keep.py` or `forget.py` acts on the part, and the caller gets a `Decision`. A candidate that is kept is stored as
   an `Entry`.

All the types here are immutable. The dataclasses compare and hash by identity, so two statements with the same words
are different keys in a dict.
"""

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
    """A fact from one of the speaker's last two messages. A new statement may continue, correct or retract it."""

    id: str
    """A memory's id, or a statement's if the fact was said earlier in this call and is not stored yet."""
    full_text: str
    """Its words, preceded by any context that they need."""
    is_health: bool
    """True for a health fact. A correction never removes a word from one on a mere guess."""


class Opinion(NamedTuple):
    """An LLM's judgement of a statement, in the local models' form, so that `decide.py` can act on either."""

    prediction: Prediction
    """The reader's probabilities, overwritten wherever the LLM gave an answer."""
    utility: float
    """How useful the LLM expects the statement to be later, from 0 to 1."""
    relations: Mapping[str, Relation] = {}
    """Whether it repeats, changes or corrects each memory or statement that the LLM was shown, by id."""
    named: Mapping[str, float] = {}
    """For a request to forget: by the same ids, 1 if the request means that one, else 0. Empty if it named none."""
    rewrite: str | None = None
    """The LLM's wording of the statement as a sentence that stands alone, if that passed `llm/rewrites.py`."""
    forgotten_words: str = ""
    """For a request to forget only part of a memory: that part, as the LLM quoted it."""


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """One sentence, joined with any after it that make no sense without it, and what the models say of it."""

    source: IncomingMessage
    """The message that it was said in."""
    text: str
    """The speaker's own words."""
    vector: Vectors
    """The embedding of `full_text`."""
    local: Prediction
    """The reader's label probabilities. An LLM never changes these: compare `prediction`."""
    passage: str
    """Its first sentence and the one on each side, for the cross-encoder. Just that sentence if they are too long.

    Neighbours matter because one sentence often gives a new value ("I'm in Oulu.") and the next shows that it is new
    ("We moved last week.").
    """
    passage_vector: Vectors
    """The mean embedding of those three sentences, at unit length."""
    passage_change_probability: float
    """The highest probability, among those three sentences, that one reports a change."""
    recent_facts: tuple[tuple[RecentFact, ...], ...] = ()
    """The facts in the speaker's last two messages: a tuple for each message, the latest message first."""
    is_impersonal: bool = False
    """True if its message has no "I", "my" or "we", which makes a one-off task more likely."""
    beside_pasted: float = 0.0
    """The highest probability of being pasted, imagined or the like, in its run of sentences (`segment.stretches`)."""
    context: str | None = None
    """Earlier words that are stored with it: the question that it answers, or the fact that it continues."""
    needs_context: bool = False
    """True if it means nothing without `context`, as "Mostly Oban" does without "Which port?"."""
    opinion: Opinion | None = None
    """None unless an LLM was asked about it and gave a usable answer."""
    scorer: Scorer = "local"
    """Who judged it. "fallback" means the local models, because the LLM failed or had too many sentences."""
    notes: tuple[str, ...] = ()
    """Sentences to append to its decision's reason, such as why the LLM's answer was not used."""
    id: str = field(default_factory=new_id)
    """Also the id of its memory, if it is stored as a new one."""

    @property
    def prediction(self) -> Prediction:
        """The probabilities to act on: the LLM's if it gave an opinion, else the reader's."""
        return self.opinion.prediction if self.opinion else self.local

    @property
    def full_text(self) -> str:
        """Its words, preceded by the context if they need it."""
        return f"{self.context} {self.text}" if self.needs_context else self.text

    @property
    def comparer_input(self) -> NewSentence:
        """The statement in the form that the comparer takes."""
        return NewSentence(
            claim_of(self.full_text), self.vector, self.local, self.passage_vector, self.passage_change_probability
        )


class Refusal(NamedTuple):
    """Text that is rejected without being scored, such as code, a quotation or a secret."""

    text: str
    code: Code
    """Why it is rejected. `reasons.py` has the sentence for each code."""
    scorer: Scorer = "local"


class EmbeddedEntry(NamedTuple):
    """A memory as it would be stored, with its embedding."""

    entry: Entry
    vector: Vectors


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """A statement that may be kept, with everything that can be worked out before the index is locked.

    It has four of the five factors of the score, each from 0 to 1. The fifth, novelty, depends on the user's memories,
    so `score.factors_of` adds it later.
    """

    statement: Statement
    embedded: EmbeddedEntry
    """The memory that it would become."""
    reads_as: str
    """What sort of sentence it is: a key of `reasons.KINDS`. That may be one not worth keeping, such as "task"."""
    utility: float
    """How useful it is likely to be later."""
    confidence: float
    """How well the conversation supports it. Always 1, except in the paper preset."""
    recency: float
    """1 if it was said at the time of the call, and less for an older message."""
    type_prior: float
    """How likely its sort of sentence is to be worth keeping."""
    corrections: Mapping[str, EmbeddedEntry] = field(default_factory=dict)
    """By the id of a recent fact: the entry that would replace that fact, if this statement corrects it."""
    is_disputed: bool = False
    """True if the LLM would refuse it but the reader would not. It is then stored hidden, and can be restored."""
    is_from_add: bool = False
    """True for a text that was given to `add`. It gets no score, so it cannot fall below the threshold."""


@dataclass(frozen=True, slots=True, eq=False)
class ForgetRequest:
    """A statement that asks to have something forgotten."""

    statement: Statement
    probability: float
    """The reader's probability that it asks to forget for good, and not only to set something aside for now."""
    subject: NewSentence | None
    """What is to be forgotten: "salary" in "Forget my salary". None for a "forget that" about the last message."""


Part = Candidate | ForgetRequest | Refusal
"""What a piece of a message has become after sorting."""
