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
_FIRST, _LAST = 30, 10  # chunks kept of one message: a long output has its result at the end
_MAX_REFUSED = 40
_REFUSED: set[Code] = {"low_score", "code", "pasted", "imagined", "joke"}
_WITHHOLDING: set[Code] = {"private", "secret", "forgotten", "hidden"}


def of_reply(incoming: IncomingMessage, call: Call, models: Models) -> list[EmbeddedEntry]:
    """Nothing of a reply to a secret or to a request to forget, which may well repeat the very thing."""
    if is_unsafe_to_repeat([message for message in incoming.earlier if message.role == "user"][-1:], models):
        return []
    text = without_echoes(redact(without_answered_secrets(incoming.message, incoming.earlier)))
    return of_texts(_capped(list(_chunks(text))), incoming, call, models)


def of_refused(
    texts: Sequence[str], incoming: IncomingMessage, call: Call, models: Models
) -> dict[str, list[EmbeddedEntry]]:
    """Before it is known which of them admission will refuse."""
    return {text: of_texts(_capped(list(_chunks(text))), incoming, call, models) for text in texts[:_MAX_REFUSED]}


def of_texts(texts: list[str], incoming: IncomingMessage, call: Call, models: Models) -> list[EmbeddedEntry]:
    shared = call.entry_for(incoming)._replace(kind="archive", score=0.0, archived=True)
    entries = (shared._replace(id=new_id(), text=text, keywords=sorted(models.keywords(text))) for text in texts)
    return list(map(EmbeddedEntry, map(with_dates, entries), models.embedder.embed(texts)))


def refused_among(
    decided: Iterable[tuple[str, Decision]], chunks: Mapping[str, list[EmbeddedEntry]]
) -> list[EmbeddedEntry]:
    return [chunk for text, decision in decided if decision.code in _REFUSED for chunk in chunks.get(text, ())]


def withholds(decisions: Iterable[Decision]) -> bool:
    return any(decision.code in _WITHHOLDING or decision.kind == "forget" for decision in decisions)


def store(chunks: Sequence[EmbeddedEntry], pending: PendingChanges) -> None:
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
