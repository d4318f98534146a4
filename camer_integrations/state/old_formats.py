"""How the memories of formats 1 and 2 differ from today's. No migration rewrites them, so they are converted when read.

Each store migrates its own tables, and `engine/migration.py` adds the labels that need a model.
"""

from collections.abc import Mapping
from typing import Any

KINDS = ("answer",)
"""Of format 1, and no longer given."""


def upgraded(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Topics have replaced `attribute`. Format 1 has no `role`, and marks the assistant's words by their speaker."""
    role = {"role": "assistant"} if fields.get("speaker") == "assistant" else {}
    return role | {name: value for name, value in fields.items() if name != "attribute"}


def id_holds_a_time(memory_id: str) -> bool:
    """False for the random ids of format 1."""
    return len(memory_id) == 20
