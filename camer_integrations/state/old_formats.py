"""How the memories of formats 1 and 2 differ from today's. They are converted when they are read.

Each store migrates its own tables, and `engine/migration.py` adds the labels that need a model.
"""

from collections.abc import Mapping
from typing import Any

KINDS = ("answer",)
"""Kinds that only memories of format 1 have."""


def upgraded(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Convert stored fields of any format to the current one.

    `attribute` is dropped, since topics replace it. Format 1 has no `role`, and marks the assistant's words with the
    speaker "assistant".
    """
    role = {"role": "assistant"} if fields.get("speaker") == "assistant" else {}
    return role | {name: value for name, value in fields.items() if name != "attribute"}


def id_holds_a_time(memory_id: str) -> bool:
    """Whether the id starts with a timestamp, as those from `new_id` do. The ids of format 1 are random."""
    return len(memory_id) == 20
