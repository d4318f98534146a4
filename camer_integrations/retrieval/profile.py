"""The profile: the user's current core facts, spread over topics. It depends on nothing but the memories."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter

import numpy as np

from camer_integrations.models.thresholds import Thresholds
from camer_integrations.records import Profile
from camer_integrations.retrieval import block, ranking
from camer_integrations.settings import Settings
from camer_integrations.state.columns import index_key
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.vectors import highest
from camer_integrations.state.weights import Mask

_MAX_CANDIDATES = 100  # only this many facts, those most likely to be core, are considered
_REPEATED_TOPIC_FACTOR = 0.85  # a fact's priority is multiplied by this for each fact already chosen on its topic
_PINNED_HEALTH_SCORE = 0.7  # the least core score of a pinned health fact
_DATE_LENGTH = 20  # characters that each line takes for its date, whatever the fact's length


def core_facts(index: Index, allowed: Mask, thresholds: Thresholds) -> Slots:
    """The slots of the facts that belong in the profile, most important first.

    A pinned health fact always counts as one, and is not crowded out by facts that are less likely to be.
    """
    core_scores = index.column("core").copy()
    health = index.slots_with_key(index_key("kind", "health"))
    core_scores[health] = np.maximum(core_scores[health], _PINNED_HEALTH_SCORE * index.column("pinned")[health])
    is_current = allowed & index.admitted() & ~index.column("outdated")
    for name in (index_key("kind", "instruction"), index_key("trait", "past"), index_key("trait", "temporary")):
        is_current[index.slots_with_key(name)] = False
    plans = index.slots_with_key(index_key("kind", "plan"))
    # Leave out plans with a date: they will be over some day, and the profile does not depend on the current date.
    is_current[plans[index.column("dated")[plans]]] = False
    slots = np.flatnonzero(is_current & (core_scores >= np.float32(thresholds.core)))
    candidates = {
        slot: index.entry(slot) for slot in np.sort(slots[highest(core_scores[slots], _MAX_CANDIDATES)]).tolist()
    }
    candidates = {slot: entry for slot, entry in candidates.items() if entry.role == "user"}
    # A short fact is preferred to a long one, since room is scarce. One that may have changed is left out, unless it is
    # about health.
    priority = {
        slot: core_scores[slot] / math.sqrt(len(entry.rewrite or entry.full_text) + _DATE_LENGTH)
        for slot, entry in candidates.items()
        if entry.maybe_outdated_by not in index.slot_of or entry.kind == "health"
    }

    chosen, topic_counts = list[int](), Counter[tuple[str, ...]]()

    def rank_key(slot: int) -> tuple[float, int]:
        return priority[slot] * _REPEATED_TOPIC_FACTOR ** topic_counts[tuple(candidates[slot].topics[:1])], slot

    while priority:
        slot = max(priority, key=rank_key)
        topic_counts[tuple(candidates[slot].topics[:1])] += 1
        chosen.append(slot)
        del priority[slot]
    return np.array(chosen, np.intp)


def profile_of(
    indexes: Mapping[str, Index],
    allowed: Mapping[str, Mask],
    max_tokens: int | None,
    thresholds: Thresholds,
    settings: Settings,
) -> Profile:
    """The first index is the user's own, whose facts get room first.

    An adapter asks for the profile at every turn, and it seldom changes, so the user's index keeps the last one.
    """
    user_id, own_index = next(iter(indexes.items()))
    depends_on = max_tokens, [(owner, index.rows_version, allowed[owner].tobytes()) for owner, index in indexes.items()]
    if own_index.last_profile is None or own_index.last_profile[0] != depends_on:
        matches = [
            match
            for owner, index in indexes.items()
            for match in ranking.unscored(index, owner, core_facts(index, allowed[owner], thresholds))
        ]
        shown = block.profile_block(matches, user_id, max_tokens, settings)
        own_index.last_profile = depends_on, ([match.key for match in shown.found], shown.text, shown.tokens)
    keys, text, tokens = own_index.last_profile[1]
    memories = [  # made anew, since their weights change with every recall
        memory
        for owner, own_keys in groupby(keys, itemgetter(0))
        for memory in indexes[owner].memories([indexes[owner].slot_of[id] for _, id in own_keys], settings)
    ]
    return Profile(memories=memories, text=text, tokens=tokens)
