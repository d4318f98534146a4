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

# The comparer's probabilities from which a second look pays for its time. Fainter pairs seldom reach a threshold.
_LEAST_REPEAT, _LEAST_CHANGE, _LEAST_NAMING = 0.6, 0.15, 0.04
_OF_A_STATEMENT, _OF_A_REQUEST, _OF_A_MESSAGE = 3, 8, 24


def pick_uncertain_pairs(probabilities: Sequence[Sequence[float]]) -> list[int]:
    """The places of the pairs that go to the cross-encoder. A probability of 1 is grammar's, and beyond doubt."""
    is_request = bool(probabilities) and len(probabilities[0]) == 1
    promise = [
        own[0] / _LEAST_NAMING if is_request else max(own[0] / _LEAST_REPEAT, sum(own[1:]) / _LEAST_CHANGE)
        for own in probabilities
    ]
    doubtful = [place for place, own in enumerate(probabilities) if promise[place] >= 1 and sum(own) < 1]
    return sorted(doubtful, key=lambda place: -promise[place])[: _OF_A_REQUEST if is_request else _OF_A_STATEMENT]


@dataclass(slots=True)
class SecondLook:
    blends: dict[Key, Sequence[float]] = field(default_factory=dict)
    """The comparer's probabilities, as the cross-encoder has revised them."""
    remainders: dict[Key, EmbeddedEntry | None] = field(default_factory=dict)
    """What stays of a memory that a request means."""
    open_pairs: dict[Key, tuple[str, str, Sequence[float]]] = field(default_factory=dict)
    open_removals: dict[Key, tuple[ForgetRequest, Entry]] = field(default_factory=dict)
    _looks: Counter[IncomingMessage] = field(default_factory=Counter)

    @property
    def has_questions(self) -> bool:
        return bool(self.open_pairs or self.open_removals)

    def revised(
        self, statement: Statement, olds: Sequence[Entry], probabilities: Sequence[Sequence[float]]
    ) -> list[Sequence[float]]:
        keys = [(statement.id, old.id, old.text) for old in olds]
        for place in pick_uncertain_pairs(probabilities):
            if keys[place] not in self.blends and keys[place] not in self.open_pairs and self._has_room(statement):
                self.open_pairs[keys[place]] = (
                    olds[place].full_text[:MAX_SENTENCE],
                    statement.passage,
                    probabilities[place],
                )
        return [self.blends.get(key, own) for key, own in zip(keys, probabilities, strict=True)]

    def _has_room(self, statement: Statement) -> bool:
        """Past its share, a very long message makes do with the comparer."""
        self._looks[statement.source] += 1
        return self._looks[statement.source] <= _OF_A_MESSAGE

    def remainder(self, request: ForgetRequest, entry: Entry) -> EmbeddedEntry | None:
        key = request.statement.id, entry.id, entry.text
        if key not in self.remainders:
            self.open_removals[key] = request, entry
        return self.remainders.get(key)
