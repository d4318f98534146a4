"""What the live page can ask for. Each method is a route, and its arguments are the request's JSON."""

from collections.abc import Sequence
from typing import Literal

from camer_integrations import Camer, InputError, Memory, NotFoundError
from camer_integrations.cli.page.snapshot import Snapshot, version_of
from camer_integrations.cli.page.trial import trial

_SECRET = "[secret]"  # the placeholder that replaces a removed secret


class Actions:
    def __init__(self, camer: Camer, shared: Sequence[str]) -> None:
        self._camer, self._shared = camer, shared
        self._last_sent: Snapshot | None = None

    def users(self) -> list[str]:
        return self._camer.users()

    def changes(self, user_id: str, version: str | None = None) -> dict[str, object]:
        """Return what has changed since the page's `version`.

        If nothing has changed, the answer has only the version. That version is None if there is no such user.
        """
        current, last = version_of(self._camer, user_id), self._last_sent
        if current is None or current == version:
            return {"version": current}
        self._last_sent = snapshot = Snapshot.take(self._camer, user_id, current)
        page_has_last = last and (last.user_id, last.version) == (user_id, version)
        return snapshot.for_page(self._camer, last if page_has_last else None)

    def trial(self, user_id: str, text: str) -> dict[str, object]:
        return trial(self._camer, user_id, text, self._shared)

    def update(
        self,
        user_id: str,
        id: str,
        pinned: bool | None = None,
        hidden: bool | None = None,
        outdated_by: str | Literal[False] | None = None,
        kind: str | None = None,
    ) -> None:
        self._camer.update(id, user_id=user_id, pinned=pinned, hidden=hidden, outdated_by=outdated_by, kind=kind)

    def reword(self, user_id: str, id: str, text: str) -> dict[str, bool]:
        """Change only the wording. The fact is the same, so the memory keeps its date and other fields."""
        saved = self._camer.update(id, _require_text(text), user_id=user_id, reworded=True, remove_secrets=True)
        return _save_result(text, saved)

    def replace(self, user_id: str, id: str, text: str) -> dict[str, bool]:
        """Record that the fact has changed: add a new memory dated today, and mark the old one as outdated by it."""
        if not (found := self._camer.get([id], user_id=user_id)):
            raise NotFoundError("That memory has been forgotten meanwhile, so nothing was saved.")
        [old] = found
        [new] = self._camer.add(
            _require_text(text),
            user_id=user_id,
            metadata=old.metadata,
            kind="instruction" if old.kind == "instruction" else None,
            expires_at=old.expires_at,
            remove_secrets=True,
        )
        self._camer.update(id, user_id=user_id, outdated_by=new.id)
        return _save_result(text, new)

    def delete(self, user_id: str, id: str) -> None:
        self._camer.forget(id, user_id=user_id)

    def erase(self, user_id: str) -> None:
        self._last_sent = None
        self._camer.erase(user_id=user_id)


def _require_text(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError("Write some text first.")
    return text


def _save_result(typed: str, saved: Memory) -> dict[str, bool]:
    """Tell the page whether a secret was removed from the text that was typed."""
    return {"removed_secret": saved.text.count(_SECRET) > typed.count(_SECRET)}
