"""Step 3: set a statement beside the memories nearest to it."""

from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from camer_integrations.admission import corrections
from camer_integrations.admission.decide import POSSIBLE, Comparison
from camer_integrations.admission.second_look import SecondLook
from camer_integrations.admission.statements import EmbeddedEntry, Statement
from camer_integrations.language.claims import claim_of
from camer_integrations.models.comparer import Relation
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.loading import Models
from camer_integrations.models.pair_features import StoredFact
from camer_integrations.state import neighbours
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges, StoredMemory

NEIGHBOURS = 9
_MAX_JUST_TOLD = 4  # of each message
_SAME_WORDS = 0.5  # the cosine that texts with the same stems must also have: a stemmer joins some unlike words

MemoryIds = Mapping[str, str]
"""By the id of a statement earlier in the call, that of the memory which it went into."""


def is_comparable(new: Entry, old: Entry) -> bool:
    """Memories of different speakers, or that `where` is meant to tell apart, never merge or replace each other."""
    return new.speaker == old.speaker and new.scope == old.scope


def messages_ago(statement: Statement, memory_ids: MemoryIds) -> dict[str, int]:
    """For each memory that the speaker has just told."""
    return {
        memory_ids.get(told.id, told.id): count
        for count, message in reversed(list(enumerate(statement.recent_facts, 1)))
        for told in message[-_MAX_JUST_TOLD:]
    }


def neighbours_of(
    new: EmbeddedEntry, also: Sequence[str], pending: PendingChanges, count: int = NEIGHBOURS
) -> list[StoredMemory]:
    """The nearest memories, and those whose ids are given. An outdated one matters only if it is said again."""
    claim = claim_of(new.entry.full_text)

    def accept(old: Entry) -> bool:
        is_current = not old.outdated_by or claim.has_the_words_of(claim_of(old.full_text))
        return is_current and not old.hidden_at and not old.archived and is_comparable(new.entry, old)

    named = [stored for stored in map(pending.get, also) if stored and accept(stored.entry)]
    found = [*neighbours.nearest(pending, new.vector, new.entry.topics, (), count, accept), *named]
    return list({stored.entry.id: stored for stored in found}.values())


def to_stored_fact(entry: Entry, vector: Vectors, messages_ago: int | None = None) -> StoredFact:
    return StoredFact(
        claim_of(entry.full_text), vector, entry.kind, entry.topics, entry.traits, entry.core or 0, messages_ago
    )


def compare(
    statement: Statement,
    new: EmbeddedEntry,
    same_message: Container[str],
    memory_ids: MemoryIds,
    second_look: SecondLook,
    pending: PendingChanges,
    models: Models,
) -> list[Comparison]:
    """`same_message` has the ids of the memories that came of the statement's own message."""
    ago, opinions = messages_ago(statement, memory_ids), statement.opinion.relations if statement.opinion else {}
    judged = {memory_ids.get(id, id): relation for id, relation in opinions.items()}
    may_tell = statement.prediction.fact_probability >= models.thresholds.keep or bool(judged)
    if may_tell:
        near = neighbours_of(new, [*ago, *(id for id, relation in judged.items() if any(relation))], pending)
    else:  # it needs only its novelty, and to merge if it has a memory's very words
        near = neighbours_of(new._replace(entry=new.entry._replace(topics=())), (), pending, count=1)
    known = [to_stored_fact(old, vector, 0 if old.id in same_message else ago.get(old.id)) for old, vector, _ in near]
    cosines = np.array([old.vector @ new.vector for old in known], np.float32)
    olds, limit = [stored.entry for stored in near], pending.settings.merge_similarity
    similarities = models.calibration.calibrated(cosines).tolist()

    def with_grammar(relations: Iterable[Relation]) -> list[Relation]:
        return [_with_grammar(*pair, new.entry, limit) for pair in zip(relations, olds, similarities, strict=True)]

    relations = zip(
        models.comparer.relations(statement.said, known) if may_tell else [Relation()] * len(olds), olds, strict=True
    )
    local = with_grammar(_with_slip(own, statement, old) if ago.get(old.id) == 1 else own for own, old in relations)
    if not judged:  # an LLM's word makes a second look needless
        local = with_grammar(Relation(*own) for own in second_look.revised(statement, olds, local))
    final = with_grammar(_with_opinion(own, judged.get(old.id)) for own, old in zip(local, olds, strict=True))
    return list(map(Comparison, olds, cosines.tolist(), final))


def _with_slip(relation: Relation, statement: Statement, last_told: Entry) -> Relation:
    """A bare value ("make that 4500") shares nothing with what it corrects, but a value of its own sort."""
    corrects = statement.local.probability("corrects")
    if corrects <= sum(relation) or not corrections.is_bare_replacement(last_told.full_text, statement.text):
        return relation
    return Relation(corrects=corrects)


def _with_opinion(local: Relation, opinion: Relation | None) -> Relation:
    """A replaced slip stays in the history, but no verb brings it back. So alone, an LLM's word only outdates."""
    if opinion is None:
        return local
    if opinion.corrects and local.corrects + local.changes < POSSIBLE:
        return Relation(changes=opinion.corrects)
    return local if opinion.changes and local.corrects > local.changes else opinion


def _with_grammar(relation: Relation, old: Entry, similarity: float, new: Entry, merge_similarity: float) -> Relation:
    """The same words always merge. No model can merge texts whose numbers, names, negation or dates differ."""
    claim, before = claim_of(new.full_text), claim_of(old.full_text)
    if claim.cannot_repeat(before) or (new.period and list(new.period) != list(old.period or ())):
        return Relation() if old.outdated_by else relation._replace(repeats=0.0)
    is_shorter = frozenset() < claim.distinct < before.distinct and similarity >= merge_similarity
    if is_shorter or (claim.has_the_words_of(before) and similarity >= _SAME_WORDS):
        return Relation(repeats=1.0)
    return Relation() if old.outdated_by else relation
