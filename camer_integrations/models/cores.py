"""How many threads are worth giving to the models."""

import os

_MAX_CORES = 8  # more do not help: the Python code between the model's runs becomes the bottleneck


def cores() -> int:
    """The number of cores that this process may use, up to `_MAX_CORES`."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _MAX_CORES)
