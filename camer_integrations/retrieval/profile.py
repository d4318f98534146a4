"""The profile: the user's current core facts, spread over topics. It depends on nothing but the memories."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np

from camer_integrations.models.thresholds import Thresholds
from camer_integrations.records import Profile
from camer_integrations.retrieval import block, ranking
from camer_integrations.settings import Settings
from camer_integrations.state.columns import label
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.vectors import highest
from camer_integrations.state.weights import Mask

_CONSIDERED = 100
_OF_A_TOPIC_AGAIN = 0.7  # what each fact already chosen on a topic leaves of the next one's claim
_DATE = 20  # characters that each line takes anyway
_DISPUTED = 0.1  # what is left of the claim of a fact that a later one may have changed


def core_facts(index: Index, allowed: Mask, thresholds: Thresholds) -> Slots:
    """The most central first. A pinned health fact always is one."""
    claims = index.column("core").copy()
    health = index.slots_with_label(label("kind", "health"))
    claims[health] = np.maximum(claims[health], thresholds.core * index.column("pinned")[health])
    is_current = allowed & index.admitted() & ~index.column("outdated")
    for name in (label("kind", "instruction"), label("trait", "past"), label("trait", "temporary")):
        is_current[index.slots_with_label(name)] = False
    plans = index.slots_with_label(label("kind", "plan"))
    is_current[plans[index.column("dated")[plans]]] = False  # it will be over, and the profile knows no today
    slots = np.flatnonzero(is_current & (claims >= np.float32(thresholds.core)))
    left = {slot: index.entry(slot) for slot in np.sort(slots[highest(claims[slots], _CONSIDERED)]).tolist()}
    left = {slot: entry for slot, entry in left.items() if entry.role == "user"}
    worth = {}
    for slot, entry in left.items():
        is_disputed = entry.maybe_outdated_by in index.slot_of and entry.kind != "health"
        if (claim := claims[slot] * (_DISPUTED if is_disputed else 1)) >= np.float32(thresholds.core):
            worth[slot] = claim / math.sqrt(len(entry.rewrite or entry.full_text) + _DATE)  # room is scarce

    chosen, used = list[int](), Counter[tuple[str, ...]]()
    while worth:
        slot = max(worth, key=lambda one: (worth[one] * _OF_A_TOPIC_AGAIN ** used[tuple(left[one].topics[:1])], one))
        used[tuple(left[slot].topics[:1])] += 1
        chosen.append(slot)
        del worth[slot]
    return np.array(chosen, np.intp)


def profile_of(
    indexes: Mapping[str, Index],
    allowed: Mapping[str, Mask],
    max_tokens: int | None,
    thresholds: Thresholds,
    settings: Settings,
) -> Profile:
    """The first index is the user's own, whose facts get room first."""
    matches = [
        match
        for owner, index in indexes.items()
        for match in ranking.unscored(index, owner, core_facts(index, allowed[owner], thresholds))
    ]
    shown = block.profile_block(matches, next(iter(indexes)), max_tokens, settings)
    return Profile(memories=[match.to_memory(settings) for match in shown.found], text=shown.text, tokens=shown.tokens)
