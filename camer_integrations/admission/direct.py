"""Texts that the application stores itself, with no admission."""

from camer_integrations.admission.score import dated, kind_when_kept
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.features import Chat
from camer_integrations.models.stack import Models
from camer_integrations.state.entries import Entry


def described(entries: list[Entry], models: Models, kind: str | None = None) -> list[tuple[Entry, Vectors]]:
    """Each entry with what search needs: its kind, keywords, dates and vector."""
    results = []
    for entry, encoded in zip(entries, models.reader.encode([entry.wording for entry in entries]), strict=True):
        [reading] = models.reader.read([encoded], Chat())
        keywords = sorted(models.keywords(entry.text))
        entry = entry._replace(kind=kind or kind_when_kept(reading), attribute=reading.attribute, keywords=keywords)
        results.append((dated(entry), encoded.vector))
    return results
