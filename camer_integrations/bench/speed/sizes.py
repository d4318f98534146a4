"""How large each measurement is."""

from typing import NamedTuple, Self


class Sizes(NamedTuple):
    calls: int = 105
    rival_calls: int = 30
    embedded: int = 2_000
    few: int = 1_000
    many: int = 10_000
    first: int = 2_000
    """The memories of a user who is not in the cache."""
    huge: int = 100_000
    users: int = 10_000
    cache_bytes: int = 32 * 2**20
    rounds: int = 300
    """For each worker."""
    visits: int = 75
    """For each worker, when there are many users."""
    message: int = 100_000
    long_message: int = 1_000_000

    def scaled(self, scale: float) -> Self:
        return type(self)(*(max(round(size * scale), 2) for size in self))
