"""What the live page can ask for. Each method is a route, and its arguments are the request's JSON."""

from collections.abc import Sequence

from camer_integrations import Camer, NotFoundError, inputs
from camer_integrations.cli.page import views
from camer_integrations.state.pending import PendingChanges, Stored
from camer_integrations.stores.contract import Revision


class Actions:
    def __init__(self, camer: Camer, shared: Sequence[str]) -> None:
        self._camer, self._shared = camer, shared
        self._forgotten: dict[tuple[str, str], tuple[str, Stored]] = {}
        """The last memory forgotten, with its user's epoch. It is only ever in this process."""

    def users(self) -> list[str]:
        return self._camer.users()

    def changes(self, user_id: str, epoch: str | None = None, counter: int = 0) -> object:
        since = (
            None if epoch is None else Revision(inputs.name(epoch, "epoch"), inputs.count(counter, "counter", 2**53))
        )
        return views.changes(self._camer, inputs.name(user_id, "user_id"), since)

    def trial(self, user_id: str, text: str) -> object:
        return views.trial(self._camer, user_id, inputs.memory_text(text, "text"), self._shared)

    def update(self, user_id: str, id: str, text: str | None = None, pinned: bool | None = None) -> None:
        self._camer.update(id, text, user_id=user_id, pinned=pinned)

    def forget(self, user_id: str, id: str) -> None:
        backend = self._camer._backend
        with backend.indexes.reading(backend.user(user_id)) as index:
            revision, stored = index.revision, PendingChanges(index, self._camer.settings).get(inputs.name(id, "id"))
        self._camer.forget(id, user_id=user_id)
        self._forgotten = {(user_id, id): (revision.epoch, stored)} if revision and stored else {}

    def undo(self, user_id: str, id: str) -> None:
        if not (last := self._forgotten.get((user_id, id))):
            raise NotFoundError("Only the last memory that was forgotten here can be brought back.")
        epoch, (entry, vector, strength) = last

        def put(pending: PendingChanges) -> None:
            pending.put(entry._replace(turn=pending.next_turn(follows=False), part=0), vector, strength)

        self._camer._backend.change(user_id, put, epoch)
        self._forgotten = {}

    def erase(self, user_id: str) -> None:
        self._forgotten = {}
        self._camer.erase(user_id=user_id)
