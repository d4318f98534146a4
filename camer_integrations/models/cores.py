"""How many threads are worth giving to the models."""

import os

_MAX_CORES = 8  # past this, the Python between the model's runs is the limit


def cores() -> int:
    """Those that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _MAX_CORES)
