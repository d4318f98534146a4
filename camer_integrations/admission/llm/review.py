"""The default call: the LLM reads whole messages beside the nearest memories, and reviews what the reader decided."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from camer_integrations.admission.llm import asking, reply
from camer_integrations.admission.llm.prompt import chat_of, prompt_of
from camer_integrations.admission.llm.revising import POSSIBLE, Reviser, may_ask_to_forget
from camer_integrations.admission.neighbours import RELATED, comparable
from camer_integrations.admission.pipeline import Admission, Part
from camer_integrations.admission.score import Candidate
from camer_integrations.admission.statements import ForgetRequest
from camer_integrations.language.words import terms
from camer_integrations.models.labels import KEPT_KINDS, NOT_OWN
from camer_integrations.models.stack import Models
from camer_integrations.state.pending import PendingChanges, Stored

_NEAREST, _FOR_A_REQUEST, _MAX_SHOWN = 3, 6, 16


def prepare(admission: Admission, pending: PendingChanges, models: Models) -> Callable[[], Admission]:
    settings = pending.settings
    unseen = {incoming: parts for incoming, parts in admission.parts.items() if incoming not in admission.seen}
    doubtful = [part for parts in unseen.values() for part in parts if _may_hold_something(part)]
    names = {part: f"S{number}" for number, part in enumerate(doubtful[: asking.MAX_ASKED], 1)}
    near = {stored.entry.id: stored for part in names for stored in _near(part, admission, pending, models)}
    oldest_first = sorted(islice(near.values(), _MAX_SHOWN), key=lambda stored: (stored.entry.turn, stored.entry.part))
    memories = {f"M{n}": stored for n, stored in enumerate(oldest_first, 1)}

    def consult() -> Admission:
        if not (names and models.llm):
            return admission
        chat = chat_of(unseen, names)
        prompt = prompt_of(chat, {name: stored.entry for name, stored in memories.items()}, admission.call.at.date())
        answer = asking.ask(models.llm, prompt, reply.schema_of(names.values(), memories), settings)
        items = reply.items_of(answer.text, names.values(), memories)
        asking.warn(len(names) - len(items), len(names), answer)
        reviser = Reviser(admission, {name: part for part, name in names.items()}, memories, chat, models, settings)
        changes: dict[Part, Part] = {}
        for part in doubtful:
            if item := items.get(names.get(part, "")):
                changes[part] = reviser.revised(part, item)
            elif isinstance(part, Candidate):
                changes[part] = asking.fallen_back(part, answer.failure if part in names else asking.TOO_MANY)
        return replace(admission.revised(changes), usage=answer.usage)

    return consult


def _may_hold_something(part: Part) -> bool:
    """False where the reader is sure that nothing is there, and for what layout or the speaker has ruled out."""
    statement = part.statement
    if statement is None or statement.reading.share(*NOT_OWN) > 1 - POSSIBLE:
        return False
    leans = statement.needs_context or statement.reading.share("corrects") >= POSSIBLE
    return leans or may_ask_to_forget(statement) or statement.reading.share(*KEPT_KINDS) >= POSSIBLE


def _near(part: Part, admission: Admission, pending: PendingChanges, models: Models) -> Iterator[Stored]:
    """What the speaker had just told, and the memories that the sentence may repeat, change or ask to forget."""
    statement = part.statement
    assert statement
    is_request = isinstance(part, ForgetRequest) or may_ask_to_forget(statement)
    is_linked = is_request or statement.reading.share("corrects", "continues") >= POSSIBLE
    just_told = [old.id for m in statement.source.own_earlier[-2:] for old in admission.told.get(m, [])[-_NEAREST:]]
    like = pending.like(statement.vector, terms(statement.text) if is_request else [], statement.reading.attribute, 12)
    own = admission.call.entry_for(statement.source)
    found = [s for s in map(pending.get, like) if s and comparable(own, s.entry)][
        : _FOR_A_REQUEST if is_request else _NEAREST
    ]
    yield from filter(None, map(pending.get, just_told if is_linked else []))
    for stored in found:
        cosine = models.calibration.calibrated(stored.vector[None] @ statement.vector)[0]
        if (
            is_request
            or cosine >= RELATED
            or (stored.entry.attribute and stored.entry.attribute == statement.reading.attribute)
        ):
            yield stored
