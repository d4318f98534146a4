"""mem0's export: memories that were already chosen and worded, so they are stored as they are."""

import hashlib
from datetime import datetime
from typing import NamedTuple

from camer_integrations import InputError
from camer_integrations.cli.chatlogs.fields import Fields


class Memory(NamedTuple):
    id: str
    text: str
    at: datetime | None
    user_id: str | None


def memory(record: Fields) -> Memory:
    if not (text := record.text("memory")):
        raise record.fault("its 'memory' is empty.")
    own_id = record.name("id") or hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
    return Memory(own_id, text, record.time(), record.name("user_id"))


def of_user(memories: list[Memory], user_id: str) -> list[Memory]:
    """An export of one user may go to any id. Of several users' memories, only the user's own are taken."""
    owners = {memory.user_id for memory in memories}
    if len(owners) > 1 and user_id not in owners:
        raise InputError(f"The file holds the memories of {len(owners)} users, and none is {user_id!r}. Check --user.")
    return [memory for memory in memories if len(owners) == 1 or memory.user_id == user_id]
