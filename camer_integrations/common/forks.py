"""A forked worker inherits objects, but none of the threads that served them or held their locks."""

import os
from typing import Any
from weakref import WeakSet

_watched: WeakSet[Any] = WeakSet()
_forking: list[Any] = []


def watch(owner: object) -> None:
    """Call whichever it has of `before_fork`, `after_fork` (in both processes) and `in_child`."""
    _watched.add(owner)


def _call(*methods: str) -> None:
    for owner in _forking:
        for method in methods:
            getattr(owner, method, lambda: None)()


def _before() -> None:
    _forking[:] = _watched
    _call("before_fork")


def _after(*methods: str) -> None:
    _call(*methods)
    _forking.clear()


if hasattr(os, "register_at_fork"):  # not on Windows
    os.register_at_fork(
        before=_before,
        after_in_parent=lambda: _after("after_fork"),
        after_in_child=lambda: _after("after_fork", "in_child"),
    )
