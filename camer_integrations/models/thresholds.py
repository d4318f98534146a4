"""How sure the models must be before Camer acts. training/thresholds.py fits the table, by what each mistake costs."""

import json
from functools import cache
from typing import NamedTuple

from camer_integrations.models import shipped


class Thresholds(NamedTuple):
    # Of a sentence, from the reader
    keep: float
    not_own: float
    secret: float
    request: float
    """That it asks to forget. Such a sentence is never stored, since it may quote the very thing."""
    private: float
    health: float
    instruction: float
    continues: float
    follows: float
    changes: float
    """That a clause beside a request to forget gives a new value, and is to be kept."""
    core: float
    topic: float
    trait: float
    lookup: float

    # Of a sentence and a memory, from the comparer
    merge: float
    replace: float
    outdate: float
    suspect: float
    """That it changes the memory, short of `outdate`. A recall then shows both."""

    # Of a request to forget and the memory that it names, together
    delete: float
    hide: float


@cache
def load_thresholds() -> Thresholds:
    return Thresholds(**json.loads((shipped.FOLDER / "thresholds.json").read_bytes()))
