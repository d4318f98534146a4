"""`recall`, `search`, `profile` and `render`: lock the indexes, and have `retrieval/` do the work."""

from datetime import datetime
from functools import partial

from camer_integrations.engine.migration import label_old_memories
from camer_integrations.engine.runtime import Runtime
from camer_integrations.models.thresholds import load_thresholds
from camer_integrations.paper.ranking import PaperRanking
from camer_integrations.records import Profile, Recalled
from camer_integrations.retention.rounds import round_batch
from camer_integrations.retrieval import block, changes, ranking
from camer_integrations.retrieval import search as searching
from camer_integrations.retrieval.hybrid import HybridRanking
from camer_integrations.retrieval.profile import profile_of
from camer_integrations.retrieval.request import SearchRequest

_RANKINGS: dict[str, ranking.Ranking] = {"hybrid": HybridRanking(), "paper": PaperRanking()}


def recall(runtime: Runtime, request: SearchRequest) -> Recalled:
    """Search, then commit one round: the memories that the search activated are reinforced, and the rest decay."""
    recalled, activated = search(runtime, request)
    if activated is not None:
        runtime.indexes.write(request.user_id, lambda index, _: (round_batch(index, activated, runtime.settings), None))
    return recalled


def search(runtime: Runtime, request: SearchRequest) -> searching.Found:
    lock_indexes = partial(runtime.indexes.reading_all, _migrate_owners(runtime, request))
    models, settings = runtime.models(for_writing=False), runtime.settings
    return searching.search(request, lock_indexes, _RANKINGS[settings.ranking], models, settings)


def profile(runtime: Runtime, request: SearchRequest) -> Profile:
    with runtime.indexes.reading_all(_migrate_owners(runtime, request)) as indexes:
        allowed = {owner: request.allowed_mask(index) for owner, index in indexes.items()}
        return profile_of(indexes, allowed, request.max_tokens, load_thresholds(), runtime.settings)


def render(
    runtime: Runtime, ids: list[str], owners: list[str], query: str, max_tokens: int | None, now: datetime
) -> str:
    """The prompt block for these ids. `owners` starts with the user, who wins if a shared scope has the same id."""
    with runtime.indexes.reading_all(owners) as indexes:
        found = [
            ranking.matches_for_slots(index, owner, index.visible_slots(ids, now), index.visible(now))
            for owner, index in indexes.items()
        ]
    by_id = {match.entry.id: match for matches in reversed(found) for match in matches}
    matches = changes.with_successors_of_outdated(by_id[memory_id] for memory_id in ids if memory_id in by_id)
    standing = ranking.standing_among(matches, runtime.settings.standing_limit)
    recipient = block.Recipient(owners[0], now)
    return block.recall_block(standing, matches, query, recipient, max_tokens, runtime.settings).text


def _migrate_owners(runtime: Runtime, request: SearchRequest) -> list[str]:
    """Label any memories of an older format that the user and the shared scopes have, and return these owners' ids."""
    owners = [request.user_id, *request.shared]
    for owner in owners:
        label_old_memories(runtime, owner)
    return owners
