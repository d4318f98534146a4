"""One call of `remember` or `assess`, step by step. It computes; the engine commits."""

from collections import defaultdict
from itertools import islice

from camer_integrations.admission import decisions, repeats
from camer_integrations.admission.candidate import Candidate
from camer_integrations.admission.deletions import Forgetter
from camer_integrations.admission.extraction import candidates_of
from camer_integrations.admission.judge import judge
from camer_integrations.admission.ledger import Turn, turns_of
from camer_integrations.admission.neighbours import Neighbourhood
from camer_integrations.admission.proposals import Occasion, Proposal, could_pass, propose, take_verdicts
from camer_integrations.inputs import Message
from camer_integrations.language.secrets import redact
from camer_integrations.models.stack import Models
from camer_integrations.records import Decision, Remembered, Usage
from camer_integrations.retention.capacity import evict
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores.contract import Batch, Seen

_SHOWN = 2  # stored memories that the LLM sees for each candidate
_EXCERPT = 200


class Admission:
    """Steps that take an index are quick and run under its lock. Those that call models take none."""

    def __init__(
        self, messages: list[Message], context: list[Message], occasion: Occasion, models: Models, settings: Settings
    ) -> None:
        self._messages, self._context, self._occasion = messages, context, occasion
        self._models, self._settings = models, settings
        self._epoch: str | None = None
        self._turns: list[Turn] = []
        self._seen: set[Turn] = set()
        self._candidates: dict[Turn, list[Candidate]] = defaultdict(list)
        self._proposals: dict[Candidate, Proposal] = {}
        self._usage = Usage()

    def begin(self, index: Index, seen: Seen, epoch: str | None) -> None:
        """If the user's epoch is no longer the given one by the time of `decide`, nothing is stored."""
        self._epoch = epoch
        roles = ("user", "assistant") if self._settings.admit_assistant else ("user",)
        self._turns = turns_of(
            self._messages, self._context, roles, self._occasion.session_id, index.state.salted().salts
        )
        self._seen = self._among(seen)

    def read(self) -> None:
        unread = [turn for turn in self._turns if turn not in self._seen or turn.may_be_said_again]
        candidates = candidates_of(unread, self._models)
        for candidate in candidates:
            self._candidates[candidate.turn].append(candidate)
        self._proposals = propose(candidates, self._occasion, self._settings)

    def questions(self, index: Index) -> dict[Candidate, list[Entry]]:
        """The candidates that the LLM's opinion could matter for, each with its nearest memories."""
        pending = PendingChanges(index, self._settings)
        unseen = [proposal for candidate, proposal in self._proposals.items() if candidate.turn not in self._seen]
        hopeful = [proposal for proposal in unseen if could_pass(proposal, self._settings)]
        neighbourhood = Neighbourhood(pending, hopeful, self._models.classifier)
        asked: dict[Candidate, list[Entry]] = {}
        for proposal in hopeful:
            near = neighbourhood.of(proposal)
            if not repeats.repeated(proposal.entry, near, self._settings):
                related = (
                    old
                    for old, cosine in near
                    if cosine >= decisions.RELATED and repeats.comparable(proposal.entry, old)
                )
                asked[proposal.candidate] = list(islice(related, _SHOWN))
        return asked

    def consult(self, questions: dict[Candidate, list[Entry]]) -> None:
        if questions and self._models.llm:
            judgement = judge(self._models.llm, questions, self._settings)
            take_verdicts(self._proposals, judgement, self._models, self._settings)
            self._usage = judgement.usage

    def extract_keywords(self) -> None:
        for proposal in self._proposals.values():
            if could_pass(proposal, self._settings):
                proposal.entry = proposal.entry._replace(keywords=sorted(self._models.keywords(proposal.entry.text)))

    def decide(self, index: Index, seen: Seen) -> tuple[Batch | None, Remembered]:
        if self._epoch and self._epoch != (index.revision and index.revision.epoch):
            erased = [_whole(turn, "the user was erased while it was being read") for turn in self._turns]
            return None, Remembered(decisions=erased, evicted=[], usage=self._usage)
        pending = PendingChanges(index, self._settings)
        neighbourhood = Neighbourhood(pending, self._proposals.values(), self._models.classifier)
        decider, forgetter = decisions.Decider(pending, neighbourhood), Forgetter(pending, self._occasion)
        seen_now = self._among(seen)  # another worker may have been given the same message meanwhile
        made: list[Decision] = []
        for turn in self._turns:
            if turn in seen_now and not turn.may_be_said_again:
                made.append(_whole(turn, decisions.SEEN))
                continue
            if turn not in seen_now:
                pending.digests += turn.to_record
            for candidate in self._candidates[turn]:
                if candidate.sentence.refusal:
                    made.append(decisions.refusal(candidate.text[:_EXCERPT], candidate.sentence.refusal))
                elif candidate.forget_topic is not None:
                    made += forgetter.obey(candidate)
                else:
                    made.append(decider.weigh(self._proposals[candidate], seen=turn in seen_now))
        evicted, batch = evict(pending), pending.batch()
        changes = batch.rows or batch.deleted or batch.digests
        return batch if changes else None, Remembered(decisions=made, evicted=evicted, usage=self._usage)

    def _among(self, seen: Seen) -> set[Turn]:
        """The turns that are in the ledger, or earlier in this call."""
        known, found = seen([digest for turn in self._turns for digest in turn.digests]), set()
        for turn in self._turns:
            if known.intersection(turn.digests):
                found.add(turn)
            known.update(turn.to_record)
        return found


def _whole(turn: Turn, why: str) -> Decision:
    return decisions.refusal(redact(turn.message.content[: 10 * _EXCERPT])[:_EXCERPT], why)
