"""The archive: what the assistant and tools said, and what admission refused, in chunks and without secrets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from camer_integrations.admission.call import Call, IncomingMessage, without_answered_secrets
from camer_integrations.admission.describe import with_dates
from camer_integrations.admission.read import is_unsafe_to_repeat
from camer_integrations.admission.segment import without_echoes
from camer_integrations.admission.statements import EmbeddedEntry
from camer_integrations.language.secrets import MARK, redact
from camer_integrations.language.sentences import pieces
from camer_integrations.language.words import content_stems
from camer_integrations.models.loading import Models
from camer_integrations.records import Code, Decision
from camer_integrations.state.entries import new_id
from camer_integrations.state.pending import PendingChanges

_CHUNK = 500  # characters
# How many chunks are kept from the start and the end of one text. A long output often has its result at the end.
_FIRST_CHUNKS, _LAST_CHUNKS = 30, 10
# The most refused parts of one message that can be archived.
_MAX_REFUSED = 40
# A refused text is archived only if its decision has one of these codes.
_ARCHIVED_CODES: set[Code] = {"low_score", "code", "pasted", "imagined", "joke"}
_WITHHOLDING_CODES: set[Code] = {"private", "secret", "forgotten", "hidden"}


def embed_reply(incoming: IncomingMessage, call: Call, models: Models) -> list[EmbeddedEntry]:
    """The chunks of an assistant's or tool's message.

    There are none if the user has just given a secret or asked to forget something, since the reply may repeat it.
    """
    if is_unsafe_to_repeat([message for message in incoming.earlier if message.role == "user"][-1:], models):
        return []
    text = without_echoes(redact(without_answered_secrets(incoming.message, incoming.earlier)))
    return _embed_chunks(_select_chunks(list(_split_into_chunks(text))), incoming, call, models)


def embed_refusable(
    texts: Sequence[str], incoming: IncomingMessage, call: Call, models: Models
) -> dict[str, list[EmbeddedEntry]]:
    """The chunks of each text that may be refused. They are embedded in advance, while the index is not locked."""
    return {
        text: _embed_chunks(_select_chunks(list(_split_into_chunks(text))), incoming, call, models)
        for text in texts[:_MAX_REFUSED]
    }


def _embed_chunks(texts: list[str], incoming: IncomingMessage, call: Call, models: Models) -> list[EmbeddedEntry]:
    shared = call.entry_for(incoming)._replace(kind="archive", score=0.0, archived=True)
    entries = (shared._replace(id=new_id(), text=text, keywords=sorted(models.keywords(text))) for text in texts)
    return list(map(EmbeddedEntry, map(with_dates, entries), models.embedder.embed(texts)))


def chunks_of_refused(
    decided: Iterable[tuple[str, Decision]], chunks: Mapping[str, list[EmbeddedEntry]]
) -> list[EmbeddedEntry]:
    """Of the chunks from `embed_refusable`, those whose text was indeed refused."""
    return [chunk for text, decision in decided if decision.code in _ARCHIVED_CODES for chunk in chunks.get(text, ())]


def must_withhold(decisions: Iterable[Decision]) -> bool:
    """Whether these decisions keep their message, and the replies to it, out of the archive."""
    return any(decision.code in _WITHHOLDING_CODES or decision.kind == "forget" for decision in decisions)


def store(chunks: Sequence[EmbeddedEntry], pending: PendingChanges) -> None:
    turn = pending.next_turn(follows=True) if chunks else 0
    for part, (entry, vector) in enumerate(chunks):
        pending.put(entry._replace(turn=turn, part=part), vector)


def _split_into_chunks(text: str) -> Iterator[str]:
    """Split a text into chunks, between lines wherever a line fits."""
    chunk = ""
    for line in (piece.strip() for whole in text.splitlines() for piece in pieces(whole, _CHUNK)):
        if chunk and len(chunk) + len(line) > _CHUNK:
            yield chunk
            chunk = ""
        chunk = f"{chunk}\n{line}".strip()
    yield chunk


def _select_chunks(chunks: list[str]) -> list[str]:
    """Drop the middle of a very long text, and any chunk with fewer than two content words."""
    kept = [*chunks[:_FIRST_CHUNKS], *chunks[_FIRST_CHUNKS:][-_LAST_CHUNKS:]]
    return [chunk for chunk in kept if len(content_stems(chunk.replace(MARK, ""))) > 1]
