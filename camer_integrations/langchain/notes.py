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
    """Whether the model has replied, which shows that no guard middleware refused the turn."""
    metadata: NotRequired[dict[str, Any]]


class Notes(TypedDict):
    """One middleware's state. The agent's state has it under `KEY`, and then under the middleware's name."""

    served: list[str]
    """Fingerprints of the newest user messages that have been handled, so that they cause no second recall."""
    user_id: str | None
    """The user of the turn in progress. It is saved because a resumed run may come without its context."""
    pending: list[PendingTurn]
    scope: NotRequired[list[Any]]
    """The resolved `Scope` of the turn in progress, saved for the same reason."""
    block: NotRequired[str]
    """The block of the turn in progress, as JSON. The turn's first reply carries a copy, for later turns to read."""


def notes_in(state: Mapping[str, Any], middleware_name: str) -> Notes:
    notes: Notes = state.get(KEY, {}).get(middleware_name) or Notes(served=[], user_id=None, pending=[])
    return notes


def state_update(state: Mapping[str, Any], middleware_name: str, notes: Notes) -> dict[str, Any]:
    """The state update that replaces one middleware's notes and keeps those of any others."""
    return {KEY: {**state.get(KEY, {}), middleware_name: notes}}


def current_turn_notes(state: object) -> Notes | None:
    """The notes of the turn in progress. None if there is no such turn, or if middlewares disagree on its user."""
    found: list[Notes] = list(state.get(KEY, {}).values()) if isinstance(state, Mapping) else []
    return found[0] if len({notes["user_id"] for notes in found}) == 1 and found[0]["user_id"] else None
