"""Means with confidence intervals."""

from collections.abc import Iterable
from typing import TypedDict

import numpy as np
from scipy import stats


class Estimate(TypedDict):
    mean: float | None
    margin: float | None
    """Half the width of the 95% interval, by Student's t."""
    n: int


def estimate(values: Iterable[float | None]) -> Estimate:
    """Return the mean and its 95% interval. A None is a run in which the figure is undefined, and is left out."""
    known = np.array([value for value in values if value is not None], np.float64)
    count = len(known)
    margin = float(stats.t.ppf(0.975, count - 1) * known.std(ddof=1) / count**0.5) if count > 1 else None
    return Estimate(mean=average(known), margin=margin, n=count)


def average(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def difference(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second


def shown(figure: Estimate, runs: int) -> str | None:
    """Format an estimate as "0.500 ±0.020". If it is based on fewer than `runs` runs, add their number in brackets."""
    if figure["mean"] is None:
        return None
    margin = "" if figure["margin"] is None else f" ±{figure['margin']:.3f}"
    return f"{figure['mean']:z.3f}{margin}" + (f" ({figure['n']})" if figure["n"] < runs else "")
