"""How much memory this process has used."""

import sys
from pathlib import Path

import psutil


def peak_megabytes() -> float:
    """On a system that keeps no peak, what it uses now."""
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    used = psutil.Process().memory_info()
    return float(getattr(used, "peak_wset", used.rss)) / 1e6
