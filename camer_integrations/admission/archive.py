"""The archive: what the assistant and tools said, and what admission refused, in chunks and without secrets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from camer_integrations.admission import requests
from camer_integrations.admission.layout import without_echoes
from camer_integrations.admission.ledger import Call, Incoming, without_answered_secrets
from camer_integrations.admission.score import dated
from camer_integrations.language.secrets import MARK, redact
from camer_integrations.language.sentences import pieces
from camer_integrations.language.words import content_stems
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.stack import Models
from camer_integrations.records import Code, Decision
from camer_integrations.state.entries import Entry, new_id
from camer_integrations.state.pending import PendingChanges

_CHUNK = 500  # characters
_FIRST, _LAST = 30, 10  # chunks kept of one message: a long output has its result at the end
_MAX_REFUSED = 40
_REFUSED: set[Code] = {"low_score", "code", "pasted", "imagined", "joke"}
_WITHHOLDING: set[Code] = {"private", "forgotten", "forget_unclear", "forget_all", "forget_ignored", "forget_limit"}


class Chunk(NamedTuple):
    entry: Entry
    vector: Vectors


def of_reply(incoming: Incoming, call: Call, models: Models) -> list[Chunk]:
    """Nothing of a reply to a request to forget, which may well repeat the very thing."""
    asked = [message.content for message in incoming.earlier if message.role == "user"][-1:]
    if requests.is_among(asked, models):
        return []
    text = without_echoes(redact(without_answered_secrets(incoming.message, incoming.earlier)))
    return of_texts(_capped(list(_chunks(text))), incoming, call, models)


def of_refused(texts: Sequence[str], incoming: Incoming, call: Call, models: Models) -> dict[str, list[Chunk]]:
    """Before it is known which of them admission will refuse."""
    return {text: of_texts(_capped(list(_chunks(text))), incoming, call, models) for text in texts[:_MAX_REFUSED]}


def of_texts(texts: list[str], incoming: Incoming, call: Call, models: Models) -> list[Chunk]:
    shared = call.entry_for(incoming)._replace(kind="archive", score=0.0, archived=True)
    entries = (shared._replace(id=new_id(), text=text, keywords=sorted(models.keywords(text))) for text in texts)
    return list(map(Chunk, map(dated, entries), models.embedder.embed(texts)))


def refused_among(decided: Iterable[tuple[str, Decision]], chunks: Mapping[str, list[Chunk]]) -> list[Chunk]:
    return [chunk for text, decision in decided if decision.code in _REFUSED for chunk in chunks.get(text, ())]


def withholds(decisions: Iterable[Decision]) -> bool:
    return any(decision.code in _WITHHOLDING for decision in decisions)


def store(chunks: Sequence[Chunk], pending: PendingChanges) -> None:
    turn = pending.next_turn(follows=True) if chunks else 0
    for part, (entry, vector) in enumerate(chunks):
        pending.put(entry._replace(turn=turn, part=part), vector)


def _chunks(text: str) -> Iterator[str]:
    """Whole lines where they fit."""
    held = ""
    for line in (piece.strip() for whole in text.splitlines() for piece in pieces(whole, _CHUNK)):
        if held and len(held) + len(line) > _CHUNK:
            yield held
            held = ""
        held = f"{held}\n{line}".strip()
    yield held


def _capped(chunks: list[str]) -> list[str]:
    kept = [*chunks[:_FIRST], *chunks[_FIRST:][-_LAST:]]
    return [chunk for chunk in kept if len(content_stems(chunk.replace(MARK, ""))) > 1]
