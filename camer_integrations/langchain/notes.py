"""What the middleware keeps in an agent's state. Checkpoints store it, so it is plain JSON and has no memory text."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

KEY = "camer"


class PendingTurn(TypedDict):
    """What the user said, waiting for admission. Summarization may remove the messages themselves before then."""

    user_id: str
    session_id: str | None
    at: str
    messages: list[dict[str, Any]]
    context: list[dict[str, Any]]
    answered: bool
    metadata: NotRequired[dict[str, Any]]


class Notes(TypedDict):
    served: list[str]
    """Fingerprints of the newest user messages, once they need no recall."""
    user_id: str | None
    """Whose turn is under way: a resumed run may come without its context."""
    pending: list[PendingTurn]
    scope: NotRequired[list[Any]]
    block: NotRequired[str]
    """Of the turn under way. Its first reply takes the block along, for the turns to come."""


def notes_in(state: Mapping[str, Any], owner: str) -> Notes:
    notes: Notes = state.get(KEY, {}).get(owner) or Notes(served=[], user_id=None, pending=[])
    return notes


def update(state: Mapping[str, Any], owner: str, notes: Notes) -> dict[str, Any]:
    return {KEY: {**state.get(KEY, {}), owner: notes}}


def under_way(state: object) -> Notes | None:
    """None if no turn is under way, or if several middlewares disagree on its user."""
    found: list[Notes] = list(state.get(KEY, {}).values()) if isinstance(state, Mapping) else []
    return found[0] if len({notes["user_id"] for notes in found}) == 1 and found[0]["user_id"] else None
