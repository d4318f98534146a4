"""Let objects prepare for a fork. A child inherits them, but not the threads that served them or held their locks."""

import os
from typing import Any
from weakref import WeakSet

_watched: WeakSet[Any] = WeakSet()
# The watched objects during a fork, so that exactly those that got `before_fork` also get `after_fork`.
_forking: list[Any] = []


def watch(owner: object) -> None:
    """At each fork, call these methods of `owner`, if it has them.

    `before_fork` runs first, then `after_fork` in both processes, and then `in_child` in the child.
    """
    _watched.add(owner)


def _call_hooks(*methods: str) -> None:
    for owner in _forking:
        for method in methods:
            getattr(owner, method, lambda: None)()


def _before_fork() -> None:
    _forking[:] = _watched
    _call_hooks("before_fork")


def _after_fork(*methods: str) -> None:
    _call_hooks(*methods)
    _forking.clear()


if hasattr(os, "register_at_fork"):  # not on Windows
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork("after_fork"),
        after_in_child=lambda: _after_fork("after_fork", "in_child"),
    )
