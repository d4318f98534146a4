"""Texts that `add` is to compare with the user's memories. They skip segmenting and sorting, and are never refused."""

from collections.abc import Sequence

from camer_integrations.admission.call import IncomingMessage
from camer_integrations.admission.statements import Candidate, EmbeddedEntry, Statement
from camer_integrations.common.messages import Message
from camer_integrations.models.loading import Models


def to_candidates(versions: Sequence[EmbeddedEntry], models: Models) -> list[Candidate]:
    candidates = []
    for version, encoded in zip(versions, models.reader.encode([entry.text for entry, _ in versions]), strict=True):
        entry, prediction = version.entry, models.reader.read_alone(encoded)
        own = entry.text, version.vector, prediction, entry.text, version.vector, prediction.probability("changes")
        statement = Statement(IncomingMessage(Message("user", entry.text)), *own, id=entry.id)
        candidates.append(
            Candidate(statement, version, entry.kind, utility=1, confidence=1, recency=1, type_prior=1, is_given=True)
        )
    return candidates
