"""All that the page shows of one user. A live page is sent only the memories that differ from those it has."""

from dataclasses import dataclass, fields
from datetime import UTC, datetime
from itertools import product
from operator import attrgetter
from typing import Self

from camer_integrations import Camer, Memory, ModelError, NotFoundError

# Every recall changes all the weights. They are sent in a separate list, or every memory would count as changed.
_FIELDS = [field.name for field in fields(Memory) if field.name != "weight"]
_values_of = attrgetter(*_FIELDS)
_LISTINGS = list(product((False, True), repeat=2))  # every combination of (archived, hidden)


def version_of(camer: Camer, user_id: str) -> str | None:
    """Return a string that changes whenever the page's content would, or None if there is no such user."""
    if (revision := camer.revision(user_id=user_id)) is None:
        return None
    # The counts and the date are included because a memory can expire, and a plan's date can pass, without any write.
    counts = [camer.count(user_id=user_id, archived=archived, hidden=hidden) for archived, hidden in _LISTINGS]
    return f"{revision.epoch} {revision.counter} {counts} {datetime.now(UTC).date()} {user_id}"


@dataclass(frozen=True, slots=True)
class Snapshot:
    user_id: str
    version: str
    memories: dict[str, Memory]

    @classmethod
    def take(cls, camer: Camer, user_id: str, version: str) -> Self:
        """Read all of the user's memories.

        Get `version` before calling this. If a write comes in between, the version is then the older one, so the page
        asks again and does not miss the write.
        """
        listings = (camer.memories(user_id=user_id, archived=archived, hidden=hidden) for archived, hidden in _LISTINGS)
        return cls(user_id, version, {memory.id: memory for listing in listings for memory in listing})

    def for_page(self, camer: Camer, known: Self | None = None) -> dict[str, object]:
        """Return the page's data. Memories that are unchanged since the snapshot `known` get only an id and weight."""
        previous = known.memories if known else {}
        changed = (
            m for m in self.memories.values() if m.id not in previous or _values_of(m) != _values_of(previous[m.id])
        )
        return {
            "version": self.version,
            "ids": list(self.memories),
            "weights": [round(memory.weight, 4) for memory in self.memories.values()],
            "changed": [self._card(camer, memory) for memory in changed],
            "profile": self._profile(camer),
            "today": datetime.now(UTC).date(),
            "standing_limit": camer.settings.standing_limit,
            "keep_hidden_seconds": camer.settings.keep_hidden.total_seconds(),
        }

    def _card(self, camer: Camer, memory: Memory) -> dict[str, object]:
        card = {name: value for name, value in zip(_FIELDS, _values_of(memory), strict=True) if value}
        try:
            versions = camer.history(memory.id, user_id=self.user_id) if memory.earlier_versions else []
        except NotFoundError:  # deleted since the listing, so the next snapshot drops it
            versions = []
        return card | {"history": [{"text": old.text, "said_at": old.said_at} for old in versions]}

    def _profile(self, camer: Camer) -> dict[str, object]:
        try:
            return {"ids": [memory.id for memory in camer.profile(user_id=self.user_id).memories]}
        except ModelError as error:
            # A model is needed only for memories in an older format. The rest of the page can be shown without it.
            return {"ids": [], "error": str(error)}
