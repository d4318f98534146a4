"""Step 3: weigh each candidate against the user's memories. It is new, a repeat, a change or a correction."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import NamedTuple

from camer_integrations.admission.ledger import Incoming
from camer_integrations.admission.neighbours import Neighbourhood, Neighbours
from camer_integrations.admission.outcomes import KINDS, refused
from camer_integrations.admission.presets import Preset
from camer_integrations.admission.recent import SAME_CONVERSATION
from camer_integrations.admission.score import Candidate, factors_of
from camer_integrations.models.stack import Models
from camer_integrations.records import Action, Code, Decision
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges

_MAX_LINKS = 3
_CLOSE = 0.6


class _Outcome(NamedTuple):
    action: Action
    code: Code
    reason: str
    stored: Entry | None = None


class Reconciler:
    """Writes what it decides into the pending changes, so that each candidate is weighed against those before it."""

    def __init__(
        self, pending: PendingChanges, candidates: Sequence[Candidate], preset: Preset, models: Models
    ) -> None:
        self._pending, self._preset, self._settings = pending, preset, pending.settings
        self._neighbourhood = Neighbourhood(pending, candidates, preset, models)
        self._memory_of: dict[str, str] = {}
        self._source: Incoming | None = None
        live = pending.index.admitted_slots()
        self._newest = pending.index.entry(live[-1]) if len(live) else None

    @property
    def memory_of(self) -> Mapping[str, str]:
        """By a statement's id, the memory that it went into."""
        return self._memory_of

    def decide(self, candidate: Candidate, *, seen: bool) -> Decision:
        near = self._neighbourhood.of(candidate, self._named(candidate))
        factors = factors_of(candidate, near[0][1] if near else 0.0, self._pending.index, self._preset, self._settings)
        score = self._settings.policy.score(factors)
        entry = candidate.entry._replace(score=score, factors=list(astuple(factors)))
        outcome = self._act(candidate, entry, near, seen)
        if outcome.stored:
            self._memory_of[entry.id] = outcome.stored.id
        return Decision(
            action=outcome.action,
            code=outcome.code,
            text=entry.text,
            score=score,
            factors=factors,
            reason=" ".join([outcome.reason, *candidate.notes]),
            kind=outcome.stored.kind if outcome.stored else candidate.kind,
            scorer=candidate.scorer,
            memory_id=outcome.stored.id if outcome.stored else None,
        )

    def _act(self, candidate: Candidate, entry: Entry, near: Neighbours, seen: bool) -> _Outcome:
        threshold = self._settings.policy.threshold
        passed = f"its score of {entry.worth:.2f} reaches {threshold:.2f}."
        if not seen and entry.worth >= threshold and (old := self._corrected(candidate)):
            return _Outcome(
                "superseded", "correction", f"It corrects a memory, and {passed}", self._correct(old, entry, candidate)
            )

        compared = self._to_compare(candidate, entry, near)
        related = self._neighbourhood.related(candidate, compared, self._named(candidate))
        repeat = related.repeats
        # Saying an old fact again matters only if it was outdated meanwhile: Ghent, Trieste, Ghent.
        if seen and not (repeat and entry.said > repeat.said and _is_outdated(repeat, near)):
            return _Outcome("rejected", "seen", refused("", "seen").reason)
        if repeat and (stored := self._pending.get(repeat.id)):
            merged = _merged(repeat, entry)
            if related.is_reworded:  # should the LLM be wrong, the words are not lost
                merged = merged._replace(history=[*merged.history, entry._replace(id=merged.id).fields()])
            self._pending.put(merged, stored.vector)
            return _Outcome("merged", "repeat", "It repeats a stored memory.", merged)
        if entry.worth < threshold:
            short = f"its score of {entry.worth:.2f} is below {threshold:.2f}"
            return _Outcome("rejected", "low_score", f"Not kept: it reads as {KINDS[candidate.kind]}, and {short}.")
        if old := self._preset.conflict(near, self._settings):
            return self._resolve_conflict(old, entry, candidate)

        kept = f"Kept as {KINDS[entry.kind]}: {passed}"
        links = [old.id for old in related.updates[:_MAX_LINKS]] if self._preset.links else []
        self._pending.put(self._placed(entry._replace(updates=links), candidate.statement.source), candidate.vector)
        if links:
            return _Outcome("admitted", "change", f"{kept} It updates an earlier memory, which stays.", entry)
        return _Outcome("admitted", "new", kept, entry)

    def _to_compare(self, candidate: Candidate, entry: Entry, near: Neighbours) -> Neighbours:
        """Only a close repeat matters in what is not worth keeping, or among the sentences of one message."""
        if entry.worth < self._settings.policy.threshold:  # and "Do I keep bees?" repeats nothing
            return [pair for pair in near if pair[1] >= _CLOSE and candidate.kind != "question"]
        own_turn = self._newest.turn if self._newest and candidate.statement.source is self._source else None
        named = self._named(candidate)
        return [(old, cosine) for old, cosine in near if old.turn != own_turn or cosine >= _CLOSE or old.id in named]

    def _corrected(self, candidate: Candidate) -> Entry | None:
        antecedent = candidate.statement.corrects
        stored = antecedent and self._pending.get(self._memory_of.get(antecedent.id, antecedent.id))
        return stored.entry if stored and self._preset.links else None

    def _correct(self, old: Entry, entry: Entry, candidate: Candidate) -> Entry:
        """A correction is about what the old memory was about, though its few words may not show it."""
        inherited = entry._replace(
            kind="health" if entry.kind == "health" else old.kind,
            attribute=old.attribute,
            source_ids=_merged(old, entry).source_ids,
            updates=old.updates,
        )
        return self._replace(old, inherited, candidate)

    def _resolve_conflict(self, old: Entry, entry: Entry, candidate: Candidate) -> _Outcome:
        """A-MAC's merge rule."""
        if entry.worth <= old.worth:
            reason = "Not kept: it conflicts with a stored memory that scored at least as high."
            return _Outcome("rejected", "conflict", reason)
        stored = self._replace(old, entry._replace(source_ids=_merged(old, entry).source_ids), candidate)
        reason = "It conflicts with a stored memory that scored lower, and takes its place."
        return _Outcome("merged", "conflict", reason, stored)

    def _replace(self, old: Entry, entry: Entry, candidate: Candidate) -> Entry:
        replacement = entry.replacing(old)._replace(pinned=old.pinned or entry.pinned)
        self._pending.put(replacement, candidate.vector)
        return replacement

    def _named(self, candidate: Candidate) -> list[str]:
        return [self._memory_of.get(told, told) for told in candidate.verdict.to] if candidate.verdict else []

    def _placed(self, entry: Entry, source: Incoming) -> Entry:
        last = self._newest
        if source is self._source and last:
            entry = entry._replace(turn=last.turn, part=last.part + 1)
        else:
            follows = last and last.session_id == entry.session_id and abs(entry.said - last.said) < SAME_CONVERSATION
            entry = entry._replace(turn=self._pending.next_turn(follows=bool(follows)))
        self._source, self._newest = source, entry
        return entry


def _is_outdated(entry: Entry, near: Neighbours) -> bool:
    return any(other.said > entry.said and other.is_about_the_same_as(entry) for other, _ in near)


def _merged(old: Entry, new: Entry) -> Entry:
    return old._replace(
        source_ids=list(dict.fromkeys([*old.source_ids, *new.source_ids])),
        said_at=new.said_at if new.said > old.said else old.said_at,
        expires_at=new.expires_at if new.expiry > old.expiry else old.expires_at,
    )
