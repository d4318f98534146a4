"""Step 3 for a request to forget: what it is about, and how likely it is to mean each memory."""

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
from camer_integrations.state.entries import Entry, new_id, scope_of, scopes_overlap
from camer_integrations.state.pending import PendingChanges, StoredMemory
from camer_integrations.state.removal import GAP

_CANDIDATES = 24
_NEVER_CERTAIN = 0.9999  # a probability of 1 would get no second look
_BY_ITS_WORDS = 0.9
_MAX_CLAUSES = 12
_EXCHANGE = 300  # characters
_STILL_IN_MIND = timedelta(hours=12)
_ASKS_ABOUT_IT = re.compile(r"(?:who|what|when|where|why|which|how)\b[^,;]*\?", re.IGNORECASE)  # and may not ask for it


class PossibleTarget(NamedTuple):
    """The probabilities that a sentence asks to forget, and means this memory."""

    stored: StoredMemory
    local: float
    opinion: float | None


def to_forget_request(statement: Statement, message: Sequence[Statement], models: Models) -> ForgetRequest:
    """To set a fact aside for now is not to forget it, and the next sentence may be the one that says so."""
    local, following = statement.local, message[message.index(statement) :][:2]
    lasting = 1 - max(one.local.probability("temporary") for one in following)
    probability = min(lasting * local.probability("forget", "forget-last", "private"), _NEVER_CERTAIN)
    if not points_back(statement.local):
        return ForgetRequest(statement, probability, subject_of(statement.text, local, models))
    if (statement.recent_facts and statement.recent_facts[0]) or not statement.source.own_earlier:
        return ForgetRequest(statement, probability, None)
    # The last message told nothing. If it asked about the speaker, "that" is the fact which the answer showed.
    question = statement.source.own_earlier[-1].content[:_EXCHANGE]
    asked = models.reader.read_alone(models.reader.encode([question])[0])
    subject = subject_of(f"{question} {statement.source.reply[:_EXCHANGE]}", asked, models)
    return ForgetRequest(statement, probability * asked.probability("recall"), subject)


def points_back(prediction: Prediction) -> bool:
    return prediction.probability("forget-last", "private") > prediction.probability("forget")


def subject_of(text: str, prediction: Prediction, models: Models) -> NewSentence:
    subject = models.comparer.subject_of(text)
    vector, whole = models.embedder.embed([subject or text, text])
    return NewSentence(claim_of(subject), vector, prediction, whole, 0.0)


def new_facts_in(request: Statement, models: Models) -> Iterator[Statement]:
    """A request may go on to give the new value: "Forget that I live in Ghent, I live in Oulu now."."""
    for encoded in models.reader.encode(clauses_of(request.text)[1:_MAX_CLAUSES]):
        if decide.is_news(prediction := models.reader.read_alone(encoded), models.thresholds):
            yield replace(
                request, text=encoded.text, vector=encoded.vector, local=prediction, opinion=None, id=new_id()
            )


def reaches(request: ForgetRequest, entry: Entry, call: Call, setting: str) -> bool:
    """Only what the same speaker said earlier, in the same project."""
    message = request.statement.source.message
    if entry.hidden_at or (entry.speaker != message.name and not entry.archived):
        return False
    if entry.said > (message.at or call.at) or not scopes_overlap(scope_of(call.metadata, [message.id]), entry.scope):
        return False
    sessions = {entry.session_id, *(version.get("session_id") for version in entry.history)}
    return setting == "obey" or sessions == {call.session_id}


def candidates_for(
    request: ForgetRequest, also: Sequence[str], call: Call, pending: PendingChanges, models: Models
) -> list[StoredMemory]:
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
    opinion, ago = request.statement.opinion, messages_ago(request.statement, memory_ids)
    named = {memory_ids.get(id, id): p for id, p in opinion.named.items()} if opinion else {}
    last_told = [memory_ids.get(told.id, told.id) for message in request.statement.recent_facts[:1] for told in message]
    is_out_of_the_blue = request.subject is None and not request.statement.source.earlier and not last_told
    if is_out_of_the_blue:  # with no chat before it, "that" can only be the last thing that the user said
        last_said = filter(None, map(pending.get, pending.state.last_said))
        last_told = [stored.entry.id for stored in last_said if call.at - stored.entry.said < _STILL_IN_MIND]
    found = candidates_for(request, [*last_told, *ago, *(id for id in named if named[id])], call, pending, models)
    known = [to_stored_fact(entry, vector, ago.get(entry.id)) for entry, vector, _ in found]
    if request.subject:
        naming = naming_of(request.subject, known, models.comparer)
    else:
        naming = [float(stored.entry.id in last_told) for stored in found]
    joint = [request.probability * probability for probability in naming]
    if is_self_contained(request):
        revised = second_look.revised(request.statement, [stored.entry for stored in found], [[own] for own in joint])
        joint = [own for [own] in revised]
    joint = discount_rivals(joint, request.subject, known) if request.subject else joint
    if is_out_of_the_blue or _ASKS_ABOUT_IT.fullmatch(request.statement.text):
        joint = [decide.downgrade_removal(own, models.thresholds) for own in joint]
    return [PossibleTarget(stored, own, named.get(stored.entry.id)) for stored, own in zip(found, joint, strict=True)]


def naming_of(subject: NewSentence, known: Sequence[StoredFact], comparer: Comparer) -> list[float]:
    """Its very words name a memory, though a long one may be mostly about something else."""
    naming = zip(known, comparer.naming(subject, known), strict=True)
    return [max(named, _BY_ITS_WORDS * _has_the_words(old, subject)) for old, named in naming]


def discount_rivals(probabilities: Sequence[float], subject: NewSentence, known: Sequence[StoredFact]) -> list[float]:
    """A request mostly means one thing, so a memory counts for less beside a likelier one, unless all is to go."""
    odds, narrow = (
        [(own + 1e-6) / (1 - own + 1e-6) for own in probabilities],
        1 - subject.prediction.probability("wide"),
    )
    return [
        own if _has_the_words(old, subject) else own * (own_odds / max(odds)) ** narrow
        for own, own_odds, old in zip(probabilities, odds, known, strict=True)
    ]


def _has_the_words(old: StoredFact, subject: NewSentence) -> bool:
    """A name is enough. An everyday word must be of the same person: "my salary" is not my sister's."""
    wanted = subject.claim.distinct
    is_of_the_same = old.claim.people == subject.claim.people and not all(map(is_common, wanted))
    return wanted <= old.claim.distinct and (is_of_the_same or any(rarity(word) == 1 for word in wanted))


def is_self_contained(request: ForgetRequest) -> bool:
    """False for a "forget that" after an answer, where only the exchange before it shows which memory is meant."""
    return request.subject is None or not points_back(request.statement.local)


def remainder_of(request: ForgetRequest, entry: Entry, models: Models) -> EmbeddedEntry | None:
    """Of "I live in Leeds, I take warfarin", the clause that the request does not name is to stay."""
    clauses = clauses_of(entry.text)
    quoted = request.statement.opinion.forgotten_words if request.statement.opinion else ""
    if quoted and quoted in entry.text and words(rest := entry.text.replace(quoted, GAP)):
        text = rest
    elif request.subject and not entry.needs_context and 1 < len(clauses) <= _MAX_CLAUSES:
        stays = _unnamed_clauses(request.subject, entry, clauses, models)
        if all(stays) or not any(stays):
            return None
        parts = [clause if is_kept else GAP for clause, is_kept in zip(clauses, stays, strict=True)]
        text = " ".join(part for place, part in enumerate(parts) if part != GAP or parts[place - 1 : place] != [GAP])
    else:
        return None
    bare = entry._replace(id=new_id(), text=text, history=(), rewrite=None, context=None, withheld=None)
    [rest_version] = describe([bare._replace(needs_context=False)], models)
    kind = entry.kind if rest_version.entry.kind == "instruction" else rest_version.entry.kind  # a fragment is no rule
    return rest_version._replace(entry=rest_version.entry._replace(kind=kind))


def _unnamed_clauses(subject: NewSentence, entry: Entry, clauses: list[str], models: Models) -> list[bool]:
    """A clause stays if it tells something by itself, on another subject than the request's."""
    encoded = models.reader.encode(clauses)
    predictions = [models.reader.read([one], Chat())[0] for one in encoded]
    parts = describe([entry._replace(text=clause, rewrite=None) for clause in clauses], models)
    naming = models.comparer.naming(subject, [to_stored_fact(*part) for part in parts])
    most_named = naming.index(max(naming))
    return [
        place != most_named
        and decide.stands_alone(prediction, naming[place], models.thresholds)
        and subject.claim.distinct.isdisjoint(claim_of(clauses[place]).distinct)
        for place, prediction in enumerate(predictions)
    ]
