"""The local estimate of utility, for when there is no LLM or it fails."""

import math

from camer_integrations.admission.kinds import KEPT_KINDS
from camer_integrations.admission.proposals import Proposal
from camer_integrations.language.claims import particulars
from camer_integrations.language.words import FIRST_PERSON, content_stems, words
from camer_integrations.state.index import Index

_RARE_SHARE = 0.005  # of the user's memories
_BIAS = 0.85


def local_utility(proposal: Proposal, index: Index) -> float:
    candidate, text = proposal.candidate, proposal.entry.text
    stems = set(content_stems(text))
    rare = sum(len(index.holders(stem)) <= 1 + _RARE_SHARE * len(index) for stem in stems)
    evidence = [
        (0.5, math.log1p(rare)),
        (-0.3, math.log1p(len(stems))),
        (0.2, min(len(particulars(text) - {"not"} - _greeted(proposal)), 2)),
        (0.3, not FIRST_PERSON.isdisjoint(words(text))),
        (-0.7, text.endswith(("?", "？"))),
    ]
    is_dated, answers = proposal.entry.period is not None, candidate.question is not None
    if candidate.turn.among_people:  # who say much that is personal and leads nowhere
        evidence += [(-1.22, 1), (1.2, is_dated), (0.5, answers)]
    else:  # an assistant is mostly given tasks and the material for them
        kept = candidate.reading.share(*KEPT_KINDS) if proposal.kind != "task" else min(proposal.type_prior, 0.5)
        evidence += [(-2.5, 1 - kept), (-2.0, proposal.task_share), (1.2, is_dated and kept > 0.5)]
    return 1 / (1 + math.exp(-_BIAS - sum(weight * signal for weight, signal in evidence)))


def _greeted(proposal: Proposal) -> set[str]:
    """The names of those in the conversation, which tell nothing new."""
    return {stem for message in proposal.candidate.turn.earlier for stem in content_stems(message.name or "")}
