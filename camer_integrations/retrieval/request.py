"""The checked arguments of one `recall` or `search`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from camer_integrations.common.messages import Message
from camer_integrations.state.columns import index_key
from camer_integrations.state.index import Index
from camer_integrations.state.weights import Mask
from camer_integrations.state.where import Condition, matching

DEFAULT_BUDGET = 800  # tokens, when k is None


@dataclass(frozen=True, slots=True)
class SearchRequest:
    text: str
    context: Sequence[Message]
    user_id: str
    shared: Sequence[str]
    k: int | None
    max_tokens: int | None
    where: list[Condition]
    exclude_sources: Sequence[str]
    at: datetime
    near_miss: bool = False

    @property
    def budget(self) -> int | None:
        return DEFAULT_BUDGET if self.k is None and self.max_tokens is None else self.max_tokens

    def allowed_mask(self, index: Index, *, or_untagged: bool = False) -> Mask:
        """Which slots this request may return. With `or_untagged`, a memory that lacks a key of `where` passes."""
        mask = index.visible(self.at)
        for source in self.exclude_sources:
            mask[index.slots_with_key(index_key("source", source))] = False
        return matching(index, self.where, mask, or_untagged=or_untagged)
