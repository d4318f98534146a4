"""How large each measurement is."""

from typing import NamedTuple, Self


class Sizes(NamedTuple):
    calls: int = 105
    """Timed calls in each measurement of latency."""
    rival_calls: int = 30
    """Timed searches of each other library."""
    embedded: int = 2_000
    """Memories that are really embedded. The others are copies with a little noise."""
    few: int = 1_000
    """The memories of a small user. `many` and `huge` are those of larger ones."""
    many: int = 10_000
    first: int = 2_000
    """The memories of a user who is not in the cache."""
    huge: int = 100_000
    users: int = 10_000
    cache_bytes: int = 32 * 2**20
    rounds: int = 300
    """Recalls by each worker, when throughput is measured."""
    visits: int = 75
    """Users whom each worker serves in `fleet.py`."""
    message: int = 100_000
    """The characters in a long message. `long_message` is a longer one, to show how the time grows."""
    long_message: int = 1_000_000

    def scaled(self, scale: float) -> Self:
        return type(self)(*(max(round(size * scale), 2) for size in self))
