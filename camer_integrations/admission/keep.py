"""Act on a candidate: reject it, store it, merge it into a memory, or let it replace or outdate one."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import NamedTuple

from camer_integrations.admission import corrections, decide
from camer_integrations.admission.call import IncomingMessage
from camer_integrations.admission.compare import compare
from camer_integrations.admission.decide import Comparison, Effects
from camer_integrations.admission.describe import inherit_day
from camer_integrations.admission.reasons import PHRASE_OF_KIND, refused
from camer_integrations.admission.recent import SAME_CONVERSATION
from camer_integrations.admission.score import DECIMALS, Scoring, factors_of
from camer_integrations.admission.second_look import SecondLook
from camer_integrations.admission.statements import Candidate, EmbeddedEntry
from camer_integrations.language.claims import claim_of
from camer_integrations.models.loading import Models
from camer_integrations.records import Action, Code, Decision
from camer_integrations.state import removal
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges


class _Outcome(NamedTuple):
    """What was done with a candidate. `related` has the older memories that were involved."""

    action: Action
    code: Code
    reason: str
    stored: Entry | None = None
    related: Sequence[Entry] = ()


class Keeper:
    """Handles a call's candidates in order. Each joins the pending changes, so later ones are compared with it."""

    def __init__(self, pending: PendingChanges, second_look: SecondLook, scoring: Scoring, models: Models) -> None:
        self._second_look = second_look
        self._pending, self._scoring, self._models, self._settings = pending, scoring, models, pending.settings
        self.memory_ids: dict[str, str] = {}
        """Maps a statement's id to the id of the memory that it was stored as or merged into."""
        # The message of the last new memory, and the ids of all the new memories from that message.
        self._source: IncomingMessage | None = None
        self._of_this_message: set[str] = set()
        live = pending.index.admitted_slots()
        self._newest = pending.index.entry(live[-1]) if len(live) else None

    def handle(self, candidate: Candidate, *, was_seen: bool) -> Decision:
        """Compare, score and act on a candidate. `was_seen` is true if its message has been given before."""
        statement = candidate.statement
        same_message = self._of_this_message if statement.source is self._source else ()
        second_look = self._second_look if self._scoring.can_update_memories and not was_seen else SecondLook()
        comparisons = compare(
            statement, candidate.embedded, same_message, self.memory_ids, second_look, self._pending, self._models
        )
        nearest = max((comparison.cosine for comparison in comparisons), default=0.0)
        # A statement that changes a known fact is useful, even if its own words say little. So the reader need be
        # only half as sure as usual that it states a fact.
        if self._scoring.can_update_memories and any(decide.outdates(c, self._models.thresholds) for c in comparisons):
            candidate = replace(
                candidate, utility=max(candidate.utility, min(statement.local.fact_probability * 2, 1.0))
            )
        factors = factors_of(candidate, self._scoring.similarity(nearest, self._models.calibration))
        score = round(self._settings.policy.score(factors), DECIMALS)
        entry = candidate.embedded.entry._replace(score=score, factors=[*astuple(factors)])
        entry = candidate.embedded.entry if candidate.is_from_add else entry
        outcome = self._act(candidate, entry, comparisons, was_seen)
        if outcome.stored:
            self.memory_ids[entry.id] = outcome.stored.id
        return Decision(
            action=outcome.action,
            code=outcome.code,
            text=entry.text,
            score=entry.worth,
            factors=factors,
            reason=" ".join([outcome.reason, *statement.notes]),
            kind=outcome.stored.kind if outcome.stored else candidate.reads_as,
            scorer=statement.scorer,
            memory_id=outcome.stored.id if outcome.stored else None,
            related_ids=tuple(old.id for old in outcome.related),
        )

    def _act(self, candidate: Candidate, entry: Entry, comparisons: list[Comparison], was_seen: bool) -> _Outcome:
        """Take the first action that applies: skip a resend, merge, reject, correct, resolve a conflict, or store."""
        threshold = self._settings.policy.threshold
        corrected = {self.memory_ids.get(id, id): version for id, version in candidate.corrections.items()}
        effects = decide.effects_of(comparisons, list(corrected), self._models.thresholds)
        effects = (
            effects
            if self._scoring.can_update_memories and not candidate.is_disputed
            else Effects(repeats=effects.repeats)
        )
        # A message that was seen before counts only if its fact has been outdated since: the user lived in Ghent, moved
        # to Trieste, and says "I live in Ghent" again.
        if was_seen and not (effects.repeats and self._successor_before(effects.repeats, entry)):
            return _Outcome("rejected", "seen", refused("", "seen").reason)
        if effects.repeats and candidate.reads_as != "question":  # "Do I keep bees?" repeats nothing
            return _Outcome(
                "merged", "repeat", "It repeats a memory.", self._merge(effects.repeats, entry), [effects.repeats]
            )
        if entry.worth < threshold:
            shortfall = f"its score of {entry.worth:.2f} is below {threshold:.2f}"
            return _Outcome(
                "rejected", "low_score", f"Not kept: it reads as {PHRASE_OF_KIND[candidate.reads_as]}, and {shortfall}."
            )
        passed = f"its score of {entry.worth:.2f} reaches {threshold:.2f}."
        if (old := effects.replaces) and entry.expiry >= old.expiry:
            stored = self._correct(old, entry, corrected[old.id])
            return _Outcome("superseded", "correction", f"It corrects a memory, and {passed}", stored, [old])
        if old := self._scoring.conflict(comparisons, self._settings):
            return self._resolve_conflict(old, EmbeddedEntry(entry, candidate.embedded.vector))

        # A likely correction that is little but a value ("make that 4500") means nothing without the earlier words.
        vector, maybe_corrected = candidate.embedded.vector, [old for old in effects.outdates if old.id in corrected]
        if maybe_corrected and corrections.is_bare_replacement(maybe_corrected[0].full_text, entry.text):
            fixed, vector = corrected[maybe_corrected[0].id]
            entry = entry._replace(context=fixed.context, needs_context=True, topics=maybe_corrected[0].topics)
        # The new value of a core fact (one for the user's profile) is core too, however casually it was mentioned.
        core = max(
            memory.core or 0
            for memory in (entry, *effects.outdates)
            if memory is entry or {*memory.topics} & {*entry.topics}
        )
        entry = inherit_day(effects.outdates, entry)._replace(core=core)
        self._pending.put(self._assign_turn(entry, candidate.statement.source), vector)
        if candidate.is_disputed:
            removal.hide(self._pending, entry.id)
            return _Outcome("rejected", "hidden", "Hidden, and can be restored: only the LLM would refuse it.", entry)
        # A memory that expires sooner must not outdate one that lasts longer, or no current value would be left.
        changed = [old for old in effects.outdates if entry.expiry >= old.expiry]
        for old in changed:
            earlier, later = sorted((old, entry), key=lambda memory: memory.said)  # an import may come in any order
            self._pending.amend(earlier.id, outdated_by=later.id)
        for old in effects.may_outdate:
            earlier, later = sorted((old, entry), key=lambda memory: memory.said)
            self._pending.amend(earlier.id, maybe_outdated_by=later.id)
        kept = f"Kept as {PHRASE_OF_KIND[entry.kind]}: {passed}"
        if changed:
            return _Outcome("admitted", "change", f"{kept} It updates an earlier memory, which stays.", entry, changed)
        return _Outcome("admitted", "new", kept, entry)

    def _successor_before(self, old: Entry, entry: Entry) -> Entry | None:
        """The memory that has superseded the outdated `old`, if it was said before the new entry."""
        successor = removal.current_successor(self._pending, old)
        return successor if successor and successor.said < entry.said else None

    def _merge(self, old: Entry, entry: Entry) -> Entry:
        """Merge a repeat into the old memory. If that was outdated, saying it again makes it current."""
        merged = _with_sources(old, entry)._replace(
            said_at=entry.said_at if entry.said > old.said else old.said_at,
            expires_at=entry.expires_at if entry.expiry > old.expiry else old.expires_at,
            pinned=old.pinned or (entry.pinned and old.kind != "health"),
            kind="health" if entry.kind == "health" else old.kind,
        )
        known = (claim_of(text) for text in (old.full_text, *(version["text"] for version in old.history)))
        # A new wording goes into the history, so that nothing is lost if the merge is wrong.
        if not any(map(claim_of(entry.full_text).has_the_words_of, known)):
            merged = merged._replace(history=[*old.history, entry._replace(id=old.id).fields()])
        successor = self._successor_before(old, entry)
        if successor:
            self._pending.amend(successor.id, outdated_by=old.id)
        if successor or (entry.said > old.said and not removal.current_successor(self._pending, old)):
            merged = merged._replace(outdated_by=None, maybe_outdated_by=None)
        stored = self._pending.get(old.id)
        assert stored
        self._pending.put(merged, stored.vector)
        return merged

    def _correct(self, old: Entry, entry: Entry, fixed: EmbeddedEntry) -> Entry:
        """Replace a memory by its correction, which inherits labels that its own few words may not show."""
        inherited = fixed.entry._replace(
            score=entry.score,
            factors=entry.factors,
            keywords=entry.keywords,
            kind="health" if entry.kind == "health" else old.kind,
            topics=old.topics or entry.topics,
            traits=old.traits,
            core=max(old.core or 0, entry.core or 0),
        )
        return self._replace(old, EmbeddedEntry(inherit_day([old], inherited), fixed.vector))

    def _resolve_conflict(self, old: Entry, new: EmbeddedEntry) -> _Outcome:
        """A-MAC's merge rule: of two conflicting memories, the one with the higher score stays."""
        if new.entry.worth <= old.worth:
            reason = "Not kept: it conflicts with a stored memory that scored at least as high."
            return _Outcome("rejected", "conflict", reason, related=[old])
        reason = "It conflicts with a stored memory that scored lower, and takes its place."
        return _Outcome("merged", "conflict", reason, self._replace(old, new), [old])

    def _replace(self, old: Entry, new: EmbeddedEntry) -> Entry:
        """Store `new` under the old memory's id, and move the old words into its history."""
        sources = _with_sources(old, new.entry).source_ids
        replacement = new.entry.replacing(old)._replace(source_ids=sources, pinned=old.pinned or new.entry.pinned)
        if new.entry.expiry < old.expiry:  # a replacement never shortens a memory's life
            replacement = replacement._replace(expires_at=old.expires_at)
        self._pending.put(replacement, new.vector)
        return replacement

    def _assign_turn(self, entry: Entry, source: IncomingMessage) -> Entry:
        """Number the entry: `turn` for its message, and `part` for its place among that message's memories."""
        last = self._newest
        if source is self._source and last:
            entry = entry._replace(turn=last.turn, part=last.part + 1)
        else:
            follows = last and last.session_id == entry.session_id and abs(entry.said - last.said) < SAME_CONVERSATION
            entry, self._of_this_message = entry._replace(turn=self._pending.next_turn(follows=bool(follows))), set()
        self._source, self._newest = source, entry
        self._of_this_message.add(entry.id)
        return entry


def _with_sources(old: Entry, new: Entry) -> Entry:
    return old._replace(source_ids=list(dict.fromkeys([*old.source_ids, *new.source_ids])))
