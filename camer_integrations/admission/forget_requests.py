"""Work out what a request to forget is about, and how likely it is to mean each memory. `forget.py` acts on that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from camer_integrations.admission import decide
from camer_integrations.admission.call import Call
from camer_integrations.admission.compare import MemoryIds, messages_ago, to_stored_fact
from camer_integrations.admission.describe import describe
from camer_integrations.admission.second_look import SecondLook
from camer_integrations.admission.segment import clauses_of
from camer_integrations.admission.statements import EmbeddedEntry, ForgetRequest, Statement
from camer_integrations.language.claims import claim_of
from camer_integrations.language.words import terms, words
from camer_integrations.models.comparer import Comparer
from camer_integrations.models.features import Chat
from camer_integrations.models.keywords import is_common, rarity
from camer_integrations.models.loading import Models
from camer_integrations.models.pair_features import NewSentence, StoredFact
from camer_integrations.models.reader import Prediction
from camer_integrations.state import neighbours
from camer_integrations.state.entries import Entry, new_id, partition_of, partitions_overlap
from camer_integrations.state.pending import PendingChanges, StoredMemory
from camer_integrations.state.removal import GAP

# How many of the nearest memories are asked for, to compare a request with.
_CANDIDATES = 24
# A cap on a request's probability, since a pair with a probability of 1 is never sent to the cross-encoder.
_NEVER_CERTAIN = 0.9999
# The least probability that a request means a memory which has all the words of its subject.
_WORD_MATCH_PROBABILITY = 0.9
# A memory with more clauses is forgotten whole, and no more of a request's clauses are searched for new facts.
_MAX_CLAUSES = 12
# How many characters of the last question, and of its answer, make the subject of a "forget that".
_MAX_EXCHANGE = 300
# How far back a "forget that" can refer when the call has no earlier messages.
_MAX_LOOK_BACK = timedelta(hours=12)
# A question such as "How do I delete my address?" may only ask about forgetting, so at most it hides.
_QUESTION_ABOUT_FORGETTING = re.compile(r"(?:who|what|when|where|why|which|how)\b[^,;]*\?", re.IGNORECASE)


class PossibleTarget(NamedTuple):
    """A memory, with the probability that the sentence asks to forget and means this memory."""

    stored: StoredMemory
    local: float
    """The probability by the local models."""
    opinion: float | None
    """The LLM's answer, 1 or 0. None if it gave none for this memory."""


def to_forget_request(statement: Statement, message: Sequence[Statement], models: Models) -> ForgetRequest:
    """Find the request's probability and subject. `message` has the statements of its message."""
    local, following = statement.local, message[message.index(statement) :][:2]
    # Setting a fact aside is not forgetting it, and the "just for today" may come in the next sentence.
    lasting = 1 - max(sentence.local.probability("temporary") for sentence in following)
    probability = min(lasting * local.probability("forget", "forget-last", "private"), _NEVER_CERTAIN)
    if not points_back(statement.local):
        return ForgetRequest(statement, probability, subject_of(statement.text, local, models))
    if (statement.recent_facts and statement.recent_facts[0]) or not statement.source.earlier_by_speaker:
        return ForgetRequest(statement, probability, None)
    # The speaker's last message had no fact. If it asked about them ("Where do I live?"), then "that" is the fact which
    # the answer showed.
    question = statement.source.earlier_by_speaker[-1].content[:_MAX_EXCHANGE]
    asked = models.reader.read_alone(models.reader.encode([question])[0])
    subject = subject_of(f"{question} {statement.source.reply[:_MAX_EXCHANGE]}", asked, models)
    return ForgetRequest(statement, probability * asked.probability("recall"), subject)


def points_back(prediction: Prediction) -> bool:
    """Whether the request refers to what was just said ("forget that"), and does not name its subject."""
    return prediction.probability("forget-last", "private") > prediction.probability("forget")


def subject_of(text: str, prediction: Prediction, models: Models) -> NewSentence:
    """What a request is about, in the form that the comparer takes: its text without words such as "forget"."""
    subject = models.comparer.subject_of(text)
    vector, whole = models.embedder.embed([subject or text, text])
    return NewSentence(claim_of(subject), vector, prediction, whole, 0.0)


def new_facts_in(request: Statement, models: Models) -> Iterator[Statement]:
    """The clauses of a request that give a new value, as in "Forget that I live in Ghent, I live in Oulu now"."""
    for encoded in models.reader.encode(clauses_of(request.text)[1:_MAX_CLAUSES]):
        if decide.states_a_change(prediction := models.reader.read_alone(encoded), models.thresholds):
            yield replace(
                request, text=encoded.text, vector=encoded.vector, local=prediction, opinion=None, id=new_id()
            )


def reaches(request: ForgetRequest, entry: Entry, call: Call, setting: str) -> bool:
    """Whether the request may remove this memory: one that the same speaker said earlier, in an overlapping partition.

    Archived text of any speaker counts. `setting` is `Settings.forget_requests`: unless it is "obey", every version of
    the memory must also be from this session.
    """
    message = request.statement.source.message
    if entry.hidden_at or (entry.speaker != message.name and not entry.archived):
        return False
    if entry.said > (message.at or call.at) or not partitions_overlap(
        partition_of(call.metadata, [message.id]), entry.partition
    ):
        return False
    sessions = {entry.session_id, *(version.get("session_id") for version in entry.history)}
    return setting == "obey" or sessions == {call.session_id}


def memories_in_reach(
    request: ForgetRequest, also: Sequence[str], call: Call, pending: PendingChanges, models: Models
) -> list[StoredMemory]:
    """The memories that the request may mean: those whose ids are in `also`, and the nearest to its subject."""

    def accept(entry: Entry) -> bool:
        return not entry.archived and reaches(request, entry, call, pending.settings.forget_requests)

    found = [stored for stored in map(pending.get, also) if stored and accept(stored.entry)]
    if subject := request.subject:
        topics = decide.topics_of(subject.prediction, models.thresholds)
        found += neighbours.nearest(
            pending, subject.vector, topics, terms(" ".join(subject.claim.words)), _CANDIDATES, accept
        )
    return list({stored.entry.id: stored for stored in found}.values())


def find_targets(
    request: ForgetRequest,
    memory_ids: MemoryIds,
    second_look: SecondLook,
    call: Call,
    pending: PendingChanges,
    models: Models,
) -> list[PossibleTarget]:
    """Each memory that the request may mean, with the probabilities that it does."""
    opinion, ago = request.statement.opinion, messages_ago(request.statement, memory_ids)
    named = {memory_ids.get(id, id): p for id, p in opinion.named.items()} if opinion else {}
    last_fact_ids = [
        memory_ids.get(fact.id, fact.id) for message in request.statement.recent_facts[:1] for fact in message
    ]
    has_no_context = request.subject is None and not request.statement.source.earlier and not last_fact_ids
    if has_no_context:  # with no chat before it, "that" can only be the last thing that the user said
        last_said = filter(None, map(pending.get, pending.state.last_said))
        last_fact_ids = [stored.entry.id for stored in last_said if call.at - stored.entry.said < _MAX_LOOK_BACK]
    found = memories_in_reach(
        request, [*last_fact_ids, *ago, *(id for id in named if named[id])], call, pending, models
    )
    known = [to_stored_fact(entry, vector, ago.get(entry.id)) for entry, vector, _ in found]
    if request.subject:
        naming = target_probabilities(request.subject, known, models.comparer)
    else:
        naming = [float(stored.entry.id in last_fact_ids) for stored in found]
    joint = [request.probability * probability for probability in naming]
    if suits_cross_encoder(request):
        revised = second_look.revised(
            request.statement, [stored.entry for stored in found], [[chance] for chance in joint]
        )
        joint = [chance for [chance] in revised]
    if request.subject and request.subject.prediction.probability("wide") >= 0.5:
        # "Everything about Tom" means each memory with that name, even one that is mostly about something else.
        joint = [
            max(chance, models.thresholds.hide) if _has_subject_words(old, request.subject) else chance
            for chance, old in zip(joint, known, strict=True)
        ]
    joint = discount_rivals(joint, request.subject, known) if request.subject else joint
    if has_no_context or _QUESTION_ABOUT_FORGETTING.fullmatch(request.statement.text):
        joint = [decide.downgrade_removal(chance, models.thresholds) for chance in joint]
    return [
        PossibleTarget(stored, chance, named.get(stored.entry.id)) for stored, chance in zip(found, joint, strict=True)
    ]


def target_probabilities(subject: NewSentence, known: Sequence[StoredFact], comparer: Comparer) -> list[float]:
    """For each memory, the probability that the subject refers to it.

    Having all of the subject's words is enough, since the comparer may miss a long memory that is mostly about
    something else.
    """
    naming = zip(known, comparer.naming(subject, known), strict=True)
    return [max(named, _WORD_MATCH_PROBABILITY * _has_subject_words(old, subject)) for old, named in naming]


def discount_rivals(probabilities: Sequence[float], subject: NewSentence, known: Sequence[StoredFact]) -> list[float]:
    """Lower each memory's probability by how far it trails the likeliest, since a request usually means one thing.

    A memory with all of the subject's words is exempt. The discount fades for a wide request, such as "forget
    everything about my ex".
    """
    odds = [(probability + 1e-6) / (1 - probability + 1e-6) for probability in probabilities]
    narrow = 1 - subject.prediction.probability("wide")
    return [
        probability if _has_subject_words(old, subject) else probability * (its_odds / max(odds)) ** narrow
        for probability, its_odds, old in zip(probabilities, odds, known, strict=True)
    ]


def _has_subject_words(old: StoredFact, subject: NewSentence) -> bool:
    """Whether the memory has all of the subject's words, and those are specific enough to identify it.

    One rare word, such as a name, is enough. Otherwise not all may be common words, and both texts must be about the
    same people: "my salary" does not mean my sister's.
    """
    wanted = subject.claim.distinct
    is_about_same_people = old.claim.people == subject.claim.people and not all(map(is_common, wanted))
    return wanted <= old.claim.distinct and (is_about_same_people or any(rarity(word) == 1 for word in wanted))


def suits_cross_encoder(request: ForgetRequest) -> bool:
    """False for a "forget that" after an answer, where only the exchange before it shows which memory is meant."""
    return request.subject is None or not points_back(request.statement.local)


def remainder_of(request: ForgetRequest, entry: Entry, models: Models) -> EmbeddedEntry | None:
    """The clauses of a memory that the request does not mean, as a new entry. None if the whole memory goes.

    After "forget where I live", the second clause of "I live in Leeds, I take warfarin" stays.
    """
    clauses = clauses_of(entry.text)
    quoted = request.statement.opinion.forgotten_words if request.statement.opinion else ""
    if quoted and quoted in entry.text and words(rest := entry.text.replace(quoted, GAP)):
        text = rest
    elif request.subject and not entry.needs_context and 1 < len(clauses) <= _MAX_CLAUSES:
        stays = _which_clauses_stay(request.subject, entry, clauses, models)
        if all(stays) or not any(stays):
            return None
        parts = [clause if is_kept else GAP for clause, is_kept in zip(clauses, stays, strict=True)]
        text = " ".join(part for place, part in enumerate(parts) if part != GAP or parts[place - 1 : place] != [GAP])
    else:
        return None
    bare = entry._replace(id=new_id(), text=text, history=(), rewrite=None, context=None, withheld=None)
    [rest_version] = describe([bare._replace(needs_context=False)], models)
    # Cutting a sentence must not turn what is left into a standing instruction.
    kind = entry.kind if rest_version.entry.kind == "instruction" else rest_version.entry.kind
    return rest_version._replace(entry=rest_version.entry._replace(kind=kind))


def _which_clauses_stay(subject: NewSentence, entry: Entry, clauses: list[str], models: Models) -> list[bool]:
    """For each clause, whether it stays: it must be a fact by itself, on another subject than the request's."""
    encoded = models.reader.encode(clauses)
    predictions = [models.reader.read([encoded_clause], Chat())[0] for encoded_clause in encoded]
    parts = describe([entry._replace(text=clause, rewrite=None) for clause in clauses], models)
    naming = models.comparer.naming(subject, [to_stored_fact(*part) for part in parts])
    most_named = naming.index(max(naming))
    return [
        place != most_named
        and decide.stands_alone(prediction, naming[place], models.thresholds)
        and subject.claim.distinct.isdisjoint(claim_of(clauses[place]).distinct)
        for place, prediction in enumerate(predictions)
    ]
