"""Editing a message or regenerating a reply forks a conversation. Only the branch that was on screen is imported."""

from collections.abc import Mapping

from camer_integrations.cli.chatlogs.fields import Fields


def current_branch(
    conversation: Fields, parents: Mapping[str, str | None], bodies: Mapping[str, Fields], leaf: str | None
) -> list[Fields]:
    """The messages from the root down to `leaf` or, if that is unknown, to the newest leaf."""
    if leaf not in parents:
        ids_with_children = set(parents.values())
        leaves = [id for id in parents if id not in ids_with_children] or list(parents)
        leaf = max(reversed(leaves), key=lambda id: _timestamp_of(bodies.get(id)), default=None)
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents:
        if leaf in path:
            raise conversation.fault(f"the message {leaf!r:.60} is among its own parents.")
        path[leaf], leaf = None, parents[leaf]
    return [bodies[id] for id in reversed(path) if id in bodies]


def _timestamp_of(body: Fields | None) -> float:
    return at.timestamp() if body and (at := body.time()) else 0
