"""The questions that comparing leaves for the large models, and their answers.

Memories are compared while the index is locked, when neither the cross-encoder nor the embedder may be called. So a
first plan notes its questions here, `pipeline.answer_questions` answers them, and the next plan finds the answers.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from camer_integrations.admission.call import IncomingMessage
from camer_integrations.admission.statements import EmbeddedEntry, ForgetRequest, Statement
from camer_integrations.language.sentences import MAX_SENTENCE
from camer_integrations.state.entries import Entry

Key = tuple[str, str, str]
"""A statement's id, and a memory's id and text."""

# The least probabilities from the comparer at which the cross-encoder is worth its time. A pair below them seldom
# reaches a threshold.
_LEAST_REPEAT, _LEAST_CHANGE, _LEAST_NAMING = 0.6, 0.15, 0.04
# The most pairs that go to the cross-encoder for one statement, one request to forget, and one whole message.
_MAX_PER_STATEMENT, _MAX_PER_REQUEST, _MAX_PER_MESSAGE = 3, 8, 24


def pick_uncertain_pairs(probabilities: Sequence[Sequence[float]]) -> list[int]:
    """The positions of the pairs that go to the cross-encoder, the most promising first.

    Each row has three probabilities for a statement (repeats, changes, corrects), or one for a request to forget. A row
    that sums to 1 was set by a rule, and is not in doubt.
    """
    is_request = bool(probabilities) and len(probabilities[0]) == 1
    promise = [
        row[0] / _LEAST_NAMING if is_request else max(row[0] / _LEAST_REPEAT, sum(row[1:]) / _LEAST_CHANGE)
        for row in probabilities
    ]
    doubtful = [place for place, row in enumerate(probabilities) if promise[place] >= 1 and sum(row) < 1]
    return sorted(doubtful, key=lambda place: -promise[place])[: _MAX_PER_REQUEST if is_request else _MAX_PER_STATEMENT]


@dataclass(slots=True)
class SecondLook:
    """One call's open questions and their answers. It is kept from one plan to the next."""

    blends: dict[Key, Sequence[float]] = field(default_factory=dict)
    """Answers: the comparer's probabilities, as the cross-encoder has revised them."""
    remainders: dict[Key, EmbeddedEntry | None] = field(default_factory=dict)
    """Answers: what stays of a memory that is to be forgotten, or None if nothing does."""
    open_pairs: dict[Key, tuple[str, str, Sequence[float]]] = field(default_factory=dict)
    """Questions for the cross-encoder: the memory's text, the new passage, and the comparer's probabilities."""
    open_removals: dict[Key, tuple[ForgetRequest, Entry]] = field(default_factory=dict)
    """Questions for the reader and embedder: which clauses of this memory stay after this request?"""
    _looks: Counter[IncomingMessage] = field(default_factory=Counter)

    @property
    def has_questions(self) -> bool:
        return bool(self.open_pairs or self.open_removals)

    def revised(
        self, statement: Statement, olds: Sequence[Entry], probabilities: Sequence[Sequence[float]]
    ) -> list[Sequence[float]]:
        """Each memory's probabilities, revised if there is an answer. Uncertain ones are noted as questions."""
        keys = [(statement.id, old.id, old.text) for old in olds]
        for place in pick_uncertain_pairs(probabilities):
            if (
                keys[place] not in self.blends
                and keys[place] not in self.open_pairs
                and self._count_against_limit(statement)
            ):
                self.open_pairs[keys[place]] = (
                    olds[place].full_text[:MAX_SENTENCE],
                    statement.passage,
                    probabilities[place],
                )
        return [self.blends.get(key, unrevised) for key, unrevised in zip(keys, probabilities, strict=True)]

    def _count_against_limit(self, statement: Statement) -> bool:
        """Count one more pair for the statement's message. False past the limit, when the comparer's answer stands."""
        self._looks[statement.source] += 1
        return self._looks[statement.source] <= _MAX_PER_MESSAGE

    def remainder(self, request: ForgetRequest, entry: Entry) -> EmbeddedEntry | None:
        """What stays of the memory. If that is not known yet, note the question and return None."""
        key = request.statement.id, entry.id, entry.text
        if key not in self.remainders:
            self.open_removals[key] = request, entry
        return self.remainders.get(key)
