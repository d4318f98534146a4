"""Pick out one user's items. An administrator's export holds many people, but an import goes to a single user."""

from typing import Protocol, TypeVar

from camer_integrations import InputError


class _Owned(Protocol):
    @property
    def user_id(self) -> str | None: ...


Owned = TypeVar("Owned", bound=_Owned)


def of_user(items: list[Owned], user_id: str) -> list[Owned]:
    """Return all the items if they have a single owner, whoever that is. Otherwise return only those of `user_id`."""
    owners = {item.user_id for item in items}
    if len(owners) > 1 and user_id not in owners:
        raise InputError(f"The file holds {len(owners)} users, and none is {user_id!r}. Give --user a 'user_id' of it.")
    return [item for item in items if len(owners) == 1 or item.user_id == user_id]
