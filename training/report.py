"""The table of thresholds in docs/architecture.md, which each fit writes anew."""

import re
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"
_TABLE = re.compile(r"(?<=<!-- scripts/fit-reader writes this table -->\n)(?:\|.*\n)*")
_HEADING = "| Model | Threshold | Value | True cases | Precision | Recall |\n|---|---|---|---|---|---|\n"


class Row(NamedTuple):
    """How one threshold does on the tuning runs."""

    threshold: str
    value: float
    true_cases: int
    precision: float
    recall: float


class Report:
    def __init__(self) -> None:
        self._lines: list[str] = []

    def add(self, model: str, rows: list[Row]) -> dict[str, float]:
        """Print and keep the rows, and return each threshold's value."""
        for name, value, true_cases, precision, recall in rows:
            cells = [model, f"`{name}`", f"{value:.3g}", f"{true_cases:,}", f"{precision:.2f}", f"{recall:.2f}"]
            self._lines.append(f"| {' | '.join(cells)} |\n")
            print(self._lines[-1], end="", flush=True)
        return {row.threshold: row.value for row in rows}

    def write(self) -> None:
        PAGE.write_text(_TABLE.sub(_HEADING + "".join(self._lines), PAGE.read_text("utf-8")), encoding="utf-8")
