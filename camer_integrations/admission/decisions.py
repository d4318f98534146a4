"""The quick half of admission: weigh each proposal against the user's memories as they are now."""

from dataclasses import astuple
from datetime import timedelta

from camer_integrations.admission import repeats
from camer_integrations.admission.kinds import DESCRIPTIONS
from camer_integrations.admission.ledger import Turn
from camer_integrations.admission.neighbours import Neighbourhood, Neighbours
from camer_integrations.admission.proposals import Proposal
from camer_integrations.admission.utility import local_utility
from camer_integrations.language.claims import about
from camer_integrations.records import Action, Decision, Factors
from camer_integrations.retrieval.changes import Statement
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges

_SAME_CONVERSATION = timedelta(minutes=30)
RELATED = 0.25  # below this, an LLM's claim that one text repeats or replaces another is not believed
NO_FACTORS = Factors(utility=0.0, confidence=0.0, novelty=0.0, recency=0.0, type_prior=0.0)
SEEN = "this message was given before"


def refusal(text: str, why: str, kind: str = "unknown") -> Decision:
    return Decision(action="rejected", text=text, score=0.0, factors=NO_FACTORS, reason=f"Not kept: {why}.", kind=kind)


def _is_outdated(entry: Entry, near: Neighbours) -> bool:
    return any(Statement(other).updates(Statement(entry), cosine) for other, cosine in near)


class Decider:
    """Writes what it decides into the pending, so that each candidate is weighed against those before it too."""

    def __init__(self, pending: PendingChanges, neighbourhood: Neighbourhood) -> None:
        self._pending, self._neighbourhood = pending, neighbourhood
        self._settings = pending.settings
        self._turn: Turn | None = None
        live = pending.index.live_slots()
        self._newest = pending.index.entry(live[-1]) if len(live) else None

    def weigh(self, proposal: Proposal, *, seen: bool) -> Decision:
        near = self._neighbourhood.of(proposal)
        utility = local_utility(proposal, self._pending.index)
        if proposal.verdict:
            utility = self._settings.llm_share * proposal.verdict.utility + (1 - self._settings.llm_share) * utility
        found = proposal.factors(utility, novelty=min(max(1 - near[0][1], 0.0), 1.0) if near else 1.0)
        score = self._settings.policy.score(found)
        entry = proposal.entry._replace(score=score, factors=list(astuple(found)))
        action, memory_id, reason = self._act(proposal, entry, near, seen)
        return Decision(
            action=action,
            text=entry.text,
            score=score,
            factors=found,
            reason=" ".join([reason, *proposal.notes]),
            kind=proposal.kind if action == "rejected" else entry.kind,
            scorer=proposal.scorer,
            memory_id=memory_id,
        )

    def _act(self, proposal: Proposal, entry: Entry, near: Neighbours, seen: bool) -> tuple[Action, str | None, str]:
        repeat = repeats.repeated(entry, near, self._settings) or self._named(proposal, "repeats", near)
        # Saying an old fact again matters only if it was outdated meanwhile: Ghent, Trieste, Ghent.
        if seen and not (repeat and entry.said > repeat.said and _is_outdated(repeat, near)):
            return "rejected", None, f"Not kept: {SEEN}."
        if repeat and (stored := self._pending.get(repeat.id)):
            self._pending.put(repeats.merged(repeat, entry), stored.vector)
            return "merged", repeat.id, "It repeats a stored memory."

        threshold = self._settings.policy.threshold
        if entry.worth < threshold:
            short = f"its score of {entry.worth:.2f} is below {threshold:.2f}"
            return "rejected", None, f"Not kept: it reads as {DESCRIPTIONS[proposal.kind]}, and {short}."
        if self._settings.admission == "paper" and near and near[0][1] > self._settings.merge_similarity:
            return self._resolve_conflict(proposal, entry, near[0][0])
        passed = f"Kept as {DESCRIPTIONS[entry.kind]}: its score of {entry.worth:.2f} reaches {threshold:.2f}."
        if old := self._named(proposal, "replaces", near):
            self._replace(old, entry, proposal)
            return "superseded", old.id, f"{passed} The LLM found that it replaces a stored memory."
        self._pending.put(self._placed(entry, proposal.candidate.turn), proposal.vector)
        return "admitted", entry.id, passed

    def _resolve_conflict(self, proposal: Proposal, entry: Entry, old: Entry) -> tuple[Action, str | None, str]:
        """A-MAC's merge rule."""
        if entry.worth <= old.worth:
            return "rejected", None, "Not kept: it conflicts with a stored memory that scored at least as high."
        self._replace(old, entry._replace(source_ids=repeats.merged(old, entry).source_ids), proposal)
        return "merged", old.id, "It conflicts with a stored memory that scored lower, and takes its place."

    def _replace(self, old: Entry, entry: Entry, proposal: Proposal) -> None:
        self._pending.put(entry.replacing(old)._replace(pinned=old.pinned or entry.pinned), proposal.vector)

    def _named(self, proposal: Proposal, relation: str, near: Neighbours) -> Entry | None:
        """The memory that the LLM related the proposal to, if it is unchanged and the claim is plausible."""
        shown: Entry | None = getattr(proposal.verdict, relation, None)
        if shown is None or self._settings.admission == "paper":
            return None
        new = proposal.entry
        for old, cosine in near:
            if (
                (old.id, old.text) == (shown.id, shown.text)
                and cosine >= RELATED
                and about(old.text) == about(new.text)
            ):
                if relation == "repeats":
                    return old if repeats.may_merge(new, old) and cosine >= 2 * RELATED else None
                return old if repeats.comparable(new, old) and new.said >= old.said else None
        return None

    def _placed(self, entry: Entry, turn: Turn) -> Entry:
        last = self._newest
        if turn is self._turn and last:
            entry = entry._replace(turn=last.turn, part=last.part + 1)
        else:
            follows = bool(
                last and last.session_id == entry.session_id and abs(entry.said - last.said) < _SAME_CONVERSATION
            )
            entry = entry._replace(turn=self._pending.next_turn(follows=follows))
        self._turn, self._newest = turn, entry
        return entry
