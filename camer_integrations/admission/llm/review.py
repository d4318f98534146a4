"""The default LLM call: it judges each sentence, given its whole message and the memories that it may affect."""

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
"""Reads the memories while the index is locked, and returns a function that calls the LLM once it is unlocked."""

# The most memories shown for being near a statement, and for being core facts of the user's profile.
_MAX_NEAREST, _MAX_CORE_FACTS = 26, 8
# How many of a statement's likeliest topics are used to find memories near it.
_TOPICS = 3


def prepare(admission: Admission, pending: PendingChanges, models: Models) -> Callable[[], Admission]:
    """Choose the statements to judge and the memories to show, and return the function that calls the LLM."""
    unseen = {incoming: parts for incoming, parts in admission.statements.items() if incoming not in admission.seen}
    judged = [statement for parts in unseen.values() for statement in _statements_to_judge(parts, models)]
    names = {statement: f"S{number}" for number, statement in enumerate(judged[: asking.MAX_ASKED], 1)}
    memories = {
        f"M{number}": entry for number, entry in enumerate(_memories_to_show(list(names), admission, pending), 1)
    }
    settings = pending.settings

    def consult() -> Admission:
        if not (names and models.llm):
            return admission
        chat, today = chat_of(unseen, names, models), admission.call.at.date()
        prompt = prompt_of(chat, memories, today, verbatim=any(map(_may_ask_to_forget, names)))
        answer = asking.ask(models.llm, prompt, reply.schema_of(names.values(), memories), settings)
        items = reply.items_of(answer.text, names.values(), memories)
        asking.warn(len(names) - len(items), len(names), answer)
        ids = {name: entry.id for name, entry in memories.items()} | {name: s.id for s, name in names.items()}
        changes = {
            statement: with_opinion(statement, item, ids, unseen[statement.source], " ".join(chat), models.thresholds)
            if (item := items.get(names.get(statement, "")))
            else asking.mark_as_fallback(statement, answer.failure if statement in names else asking.TOO_MANY)
            for statement in judged
        }
        return admission.with_statements(changes, answer.usage)

    return consult


def _statements_to_judge(parts: Sequence[StatementOrRefusal], models: Models) -> list[Statement]:
    """A message's statements, except secrets. Empty if the reader is sure that it has no fact or request."""
    statements = [part for part in parts if isinstance(part, Statement)]
    statements = [s for s in statements if decide.refusal_of(s.local, models.thresholds) != "secret"]
    may_have_fact = any(s.local.fact_probability >= decide.POSSIBLE or s.needs_context for s in statements)
    return statements if may_have_fact or any(map(_may_ask_to_forget, statements)) else []


def _may_ask_to_forget(statement: Statement) -> bool:
    return statement.local.probability(*REQUESTS_TO_FORGET) >= decide.POSSIBLE


def _memories_to_show(statements: list[Statement], admission: Admission, pending: PendingChanges) -> list[Entry]:
    """The memories for the prompt, oldest first: each statement's nearest, taken in turns, and the top core facts."""
    if not statements:
        return []
    nearest = zip_longest(*(_memories_near(statement, admission, pending) for statement in statements))
    shown = dict(islice({entry.id: entry for entry in chain.from_iterable(nearest) if entry}.items(), _MAX_NEAREST))
    index, blank_entry = pending.index, admission.call.entry_for(statements[0].source)
    core = np.where(index.admitted() & ~index.column("outdated"), index.column("core"), 0)
    core_facts = (
        pending.get(index.entry(slot).id) for slot in highest(core, _MAX_CORE_FACTS).tolist() if core[slot] > 0.5
    )
    shown |= {
        stored.entry.id: stored.entry for stored in core_facts if stored and is_comparable(blank_entry, stored.entry)
    }
    return sorted(shown.values(), key=lambda entry: (entry.turn, entry.part))


def _memories_near(statement: Statement, admission: Admission, pending: PendingChanges) -> Iterator[Entry]:
    """The speaker's recent facts, then the nearest memories. Outdated ones are sought only for a request to forget."""
    blank_entry, is_request = admission.call.entry_for(statement.source), _may_ask_to_forget(statement)

    def accept(entry: Entry) -> bool:
        return is_comparable(blank_entry, entry) and (is_request or not entry.outdated_by)

    topics = [label[1:] for label in sorted(TOPIC_LABELS, key=statement.local.probability)[-_TOPICS:]]
    near = neighbours.nearest(
        pending, statement.vector, topics, terms(statement.text) if is_request else (), _MAX_NEAREST, accept
    )
    return (stored.entry for stored in (*map(pending.get, messages_ago(statement, {})), *near) if stored)
