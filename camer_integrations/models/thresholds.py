"""How sure the models must be before Camer acts. training/thresholds.py fits the table, by what each mistake costs."""

import json
from functools import cache
from typing import NamedTuple

from camer_integrations.models import shipped


class Thresholds(NamedTuple):
    """The least probability at which Camer acts on each prediction. Most of the reader's are named after a label."""

    # For the reader's predictions about a sentence
    keep: float
    """The sentence states something worth keeping."""
    not_own: float
    secret: float
    request: float
    """The sentence asks to forget. It is then never stored, since it may quote the very thing to be forgotten."""
    private: float
    health: float
    instruction: float
    continues: float
    follows: float
    changes: float
    """A clause beside a request to forget gives a new value, and so is to be kept."""
    core: float
    topic: float
    trait: float
    lookup: float

    # For the comparer's predictions about a sentence and a memory
    merge: float
    replace: float
    outdate: float
    suspect: float
    """The sentence may change the memory, but is not sure enough for `outdate`. A recall then shows both."""

    # For the joint probability that a sentence asks to forget, and that it refers to this memory
    delete: float
    hide: float


@cache
def load_thresholds() -> Thresholds:
    return Thresholds(**json.loads((shipped.FOLDER / "thresholds.json").read_bytes()))
