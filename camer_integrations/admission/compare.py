"""Compare a statement with the memories nearest to it: does it repeat, change or correct any of them?"""

from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from camer_integrations.admission import corrections
from camer_integrations.admission.decide import POSSIBLE, POSSIBLE_REPEAT, Comparison, topics_of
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

# How many of the nearest memories are asked for, to compare a statement with.
NEIGHBOURS = 9
# This many facts at the end of each of the speaker's last two messages are always compared too.
_MAX_RECENT_FACTS = 4
# Texts with the same stems merge only from this similarity, because a stemmer gives some unlike words one stem.
_MIN_SAME_WORDS_SIMILARITY = 0.5

MemoryIds = Mapping[str, str]
"""Maps the id of a statement earlier in the call to the id of the memory that it was stored as or merged into."""


def is_comparable(new: Entry, old: Entry) -> bool:
    """Memories of different speakers or partitions, such as two projects, never merge or replace each other."""
    return new.speaker == old.speaker and new.partition == old.partition


def messages_ago(statement: Statement, memory_ids: MemoryIds) -> dict[str, int]:
    """By the memory id of each recent fact: 1 if it is from the speaker's last message, 2 if from the one before."""
    return {
        memory_ids.get(fact.id, fact.id): count
        for count, message in reversed(list(enumerate(statement.recent_facts, 1)))
        for fact in message[-_MAX_RECENT_FACTS:]
    }


def neighbours_of(
    new: EmbeddedEntry, also: Sequence[str], pending: PendingChanges, count: int = NEIGHBOURS
) -> list[StoredMemory]:
    """The nearest memories, and those whose ids are in `also`.

    An outdated memory is included only if the new text has the same words, which may make it current again.
    """
    claim = claim_of(new.entry.full_text)

    def accept(old: Entry) -> bool:
        is_current = not old.outdated_by or claim.has_the_words_of(claim_of(old.full_text))
        return is_current and not old.hidden_at and not old.archived and is_comparable(new.entry, old)

    named = [stored for stored in map(pending.get, also) if stored and accept(stored.entry)]
    found = [*neighbours.nearest(pending, new.vector, new.entry.topics, (), count, accept), *named]
    return list({stored.entry.id: stored for stored in found}.values())


def to_stored_fact(entry: Entry, vector: Vectors, messages_ago: int | None = None) -> StoredFact:
    """The memory in the form that the comparer takes."""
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
    """How the statement relates to each nearby memory, by the local models, any LLM opinion and the merge rules.

    `same_message` has the ids of the memories that the statement's own message has produced so far.
    """
    ago, opinions = messages_ago(statement, memory_ids), statement.opinion.relations if statement.opinion else {}
    llm_relations = {memory_ids.get(id, id): relation for id, relation in opinions.items()}
    may_be_fact = statement.prediction.fact_probability >= models.thresholds.keep or bool(llm_relations)
    if may_be_fact:
        near = neighbours_of(new, [*ago, *(id for id, relation in llm_relations.items() if any(relation))], pending)
    else:  # not a fact: the nearest memory is enough to give its novelty, and to merge it if the words are the same
        near = neighbours_of(new._replace(entry=new.entry._replace(topics=())), (), pending, count=1)
    known = [to_stored_fact(old, vector, 0 if old.id in same_message else ago.get(old.id)) for old, vector, _ in near]
    cosines = np.array([old.vector @ new.vector for old in known], np.float32)
    olds, limit = [stored.entry for stored in near], pending.settings.merge_similarity
    similarities = models.calibration.calibrated(cosines).tolist()

    def apply_rules(relations: Iterable[Relation]) -> list[Relation]:
        return [_with_merge_rules(*pair, new.entry, limit) for pair in zip(relations, olds, similarities, strict=True)]

    predicted = models.comparer.relations(statement.comparer_input, known) if may_be_fact else [Relation()] * len(olds)
    relations = zip(predicted, olds, strict=True)
    local = apply_rules(_with_bare_correction(r, statement, old) if ago.get(old.id) == 1 else r for r, old in relations)
    if not llm_relations:  # the cross-encoder is not needed if an LLM has judged the relations
        local = apply_rules(Relation(*r) for r in second_look.revised(statement, olds, local))
    topics = set(topics_of(statement.local, models.thresholds))
    final = apply_rules(
        _with_opinion(r, llm_relations.get(old.id), shares_a_topic=not topics.isdisjoint(old.topics))
        for r, old in zip(local, olds, strict=True)
    )
    return list(map(Comparison, olds, cosines.tolist(), final))


def _with_bare_correction(relation: Relation, statement: Statement, last_fact: Entry) -> Relation:
    """Recognise a correction that is little more than a value, such as "make that 4500".

    It shares no words with the fact that it corrects, so the comparer misses it. If that fact has a value of the same
    sort, the reader's probability of a correction is used instead.
    """
    corrects = statement.local.probability("corrects")
    if corrects <= sum(relation) or not corrections.is_bare_replacement(last_fact.full_text, statement.text):
        return relation
    return Relation(corrects=corrects)


def _with_opinion(local: Relation, opinion: Relation | None, *, shares_a_topic: bool) -> Relation:
    """Combine the local relation with the LLM's, which usually wins.

    A correction replaces a memory, and no call undoes that. So one that only the LLM sees counts as a change, which
    merely outdates the memory. If the LLM sees a change where the local models see a correction, theirs stands.
    No search finds a merged sentence, so an LLM's repeat counts only if the comparer finds it possible, or the
    reader puts the two on one topic.
    """
    if opinion is None:
        return local
    if opinion.repeats and local.repeats < POSSIBLE_REPEAT and not shares_a_topic:
        return Relation()
    if opinion.corrects and local.corrects + local.changes < POSSIBLE:
        return Relation(changes=opinion.corrects)
    return local if opinion.changes and local.corrects > local.changes else opinion


def _with_merge_rules(
    relation: Relation, old: Entry, similarity: float, new: Entry, merge_similarity: float
) -> Relation:
    """Overrule the models by the words of the two texts.

    Texts whose numbers, names, negation or dates differ never merge. Otherwise, similar texts always merge if the new
    one has the same words, or only some of them. An outdated memory can be repeated in that way, and nothing else.
    """
    claim, before = claim_of(new.full_text), claim_of(old.full_text)
    if claim.cannot_repeat(before) or (new.period and list(new.period) != list(old.period or ())):
        return Relation() if old.outdated_by else relation._replace(repeats=0.0)
    is_shorter = frozenset() < claim.distinct < before.distinct and similarity >= merge_similarity
    if is_shorter or (claim.has_the_words_of(before) and similarity >= _MIN_SAME_WORDS_SIMILARITY):
        return Relation(repeats=1.0)
    return Relation() if old.outdated_by else relation
