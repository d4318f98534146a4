"""Make candidates of the texts that `add` compares with memories. They are not split, sorted or refused."""

from collections.abc import Sequence

from camer_integrations.admission.call import IncomingMessage
from camer_integrations.admission.statements import Candidate, EmbeddedEntry, Statement
from camer_integrations.common.messages import Message
from camer_integrations.models.loading import Models


def to_candidates(versions: Sequence[EmbeddedEntry], models: Models) -> list[Candidate]:
    candidates = []
    for version, encoded in zip(versions, models.reader.encode([entry.text for entry, _ in versions]), strict=True):
        entry, prediction = version.entry, models.reader.read_alone(encoded)
        statement = Statement(
            source=IncomingMessage(Message("user", entry.text)),
            text=entry.text,
            vector=version.vector,
            local=prediction,
            passage=entry.text,
            passage_vector=version.vector,
            passage_change_probability=prediction.probability("changes"),
            id=entry.id,
        )
        candidates.append(
            Candidate(
                statement, version, entry.kind, utility=1, confidence=1, recency=1, type_prior=1, is_from_add=True
            )
        )
    return candidates
