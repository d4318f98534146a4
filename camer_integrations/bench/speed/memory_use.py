"""How much memory this process has used."""

import sys
from pathlib import Path

import psutil


def peak_megabytes() -> float:
    """The peak resident memory of this process, or its current use on a system that records no peak."""
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    used = psutil.Process().memory_info()
    return float(getattr(used, "peak_wset", used.rss)) / 1e6
