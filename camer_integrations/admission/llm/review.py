"""The default call: the LLM reads whole messages beside the memories that they may bear on."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, zip_longest

import numpy as np

from camer_integrations.admission import decide
from camer_integrations.admission.compare import is_comparable, messages_ago
from camer_integrations.admission.llm import asking, reply
from camer_integrations.admission.llm.opinions import with_opinion
from camer_integrations.admission.llm.prompt import chat_of, prompt_of
from camer_integrations.admission.pipeline import Admission
from camer_integrations.admission.read import StatementOrRefusal
from camer_integrations.admission.statements import Statement
from camer_integrations.language.words import terms
from camer_integrations.models.labels import REQUESTS_TO_FORGET, TOPIC_LABELS
from camer_integrations.models.loading import Models
from camer_integrations.state import neighbours
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges
from camer_integrations.state.vectors import highest

PrepareCall = Callable[[Admission, PendingChanges, Models], Callable[[], Admission]]
"""Reads the memories that it needs while the index is held, and returns the call, to be made once it is free."""

_NEAREST, _OF_THE_PROFILE = 26, 8
_TOPICS = 3


def prepare(admission: Admission, pending: PendingChanges, models: Models) -> Callable[[], Admission]:
    unseen = {incoming: parts for incoming, parts in admission.statements.items() if incoming not in admission.seen}
    judged = [statement for parts in unseen.values() for statement in _to_judge(parts, models)]
    names = {statement: f"S{number}" for number, statement in enumerate(judged[: asking.MAX_ASKED], 1)}
    memories = {f"M{number}": entry for number, entry in enumerate(_to_show(list(names), admission, pending), 1)}
    settings = pending.settings

    def consult() -> Admission:
        if not (names and models.llm):
            return admission
        chat, today = chat_of(unseen, names, models), admission.call.at.date()
        prompt = prompt_of(chat, memories, today, in_own_words=any(map(_may_ask_to_forget, names)))
        answer = asking.ask(models.llm, prompt, reply.schema_of(names.values(), memories), settings)
        items = reply.items_of(answer.text, names.values(), memories)
        asking.warn(len(names) - len(items), len(names), answer)
        ids = {name: entry.id for name, entry in memories.items()} | {name: one.id for one, name in names.items()}
        changes = {
            statement: with_opinion(statement, item, ids, unseen[statement.source], " ".join(chat), models.thresholds)
            if (item := items.get(names.get(statement, "")))
            else asking.fallen_back(statement, answer.failure if statement in names else asking.TOO_MANY)
            for statement in judged
        }
        return admission.with_statements(changes, answer.usage)

    return consult


def _to_judge(parts: Sequence[StatementOrRefusal], models: Models) -> list[Statement]:
    """All of a message's statements but its secrets, unless the reader is sure that nothing is there."""
    statements = [part for part in parts if isinstance(part, Statement)]
    statements = [one for one in statements if decide.refusal_of(one.local, models.thresholds) != "secret"]
    may_tell = any(one.local.fact_probability >= decide.POSSIBLE or one.needs_context for one in statements)
    return statements if may_tell or any(map(_may_ask_to_forget, statements)) else []


def _may_ask_to_forget(statement: Statement) -> bool:
    return statement.local.probability(*REQUESTS_TO_FORGET) >= decide.POSSIBLE


def _to_show(statements: list[Statement], admission: Admission, pending: PendingChanges) -> list[Entry]:
    """The nearest memories of each statement in turn, and the most central facts. Oldest first."""
    if not statements:
        return []
    nearest = zip_longest(*(_near(statement, admission, pending) for statement in statements))
    shown = dict(islice({entry.id: entry for entry in chain.from_iterable(nearest) if entry}.items(), _NEAREST))
    index, own = pending.index, admission.call.entry_for(statements[0].source)
    core = np.where(index.admitted() & ~index.column("outdated"), index.column("core"), 0)
    central = (
        pending.get(index.entry(slot).id) for slot in highest(core, _OF_THE_PROFILE).tolist() if core[slot] > 0.5
    )
    shown |= {stored.entry.id: stored.entry for stored in central if stored and is_comparable(own, stored.entry)}
    return sorted(shown.values(), key=lambda entry: (entry.turn, entry.part))


def _near(statement: Statement, admission: Admission, pending: PendingChanges) -> Iterator[Entry]:
    """What the speaker has just told, then the nearest in meaning and topic. Only a request concerns the outdated."""
    own, is_request = admission.call.entry_for(statement.source), _may_ask_to_forget(statement)

    def accept(entry: Entry) -> bool:
        return is_comparable(own, entry) and (is_request or not entry.outdated_by)

    topics = [label[1:] for label in sorted(TOPIC_LABELS, key=statement.local.probability)[-_TOPICS:]]
    near = neighbours.nearest(
        pending, statement.vector, topics, terms(statement.text) if is_request else (), _NEAREST, accept
    )
    return (stored.entry for stored in (*map(pending.get, messages_ago(statement, {})), *near) if stored)
