"""Texts that the application stores itself, with no admission."""

from camer_integrations.admission.kinds import kind_when_kept, learned_type
from camer_integrations.admission.proposals import dated
from camer_integrations.language.sentences import sentences
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.stack import Models
from camer_integrations.state.entries import Entry


def described(entries: list[Entry], models: Models) -> list[tuple[Entry, Vectors]]:
    """Each entry with what search needs: its kind, keywords, dates and vector."""
    results = []
    for entry, vector in zip(entries, models.embedder.embed([entry.wording for entry in entries]), strict=True):
        reading = models.classifier.read(entry.wording, vector)
        opening = "".join(sentences(entry.text[:2000])[:1])  # a standing instruction says so at once
        kind = kind_when_kept(learned_type(opening, reading)[0], reading)
        entry = entry._replace(kind=kind, attribute=reading.attribute, keywords=sorted(models.keywords(entry.text)))
        results.append((dated(entry), vector))
    return results
