"""What every benchmark shares: progress on stderr, tables on stdout, and JSON and plots in the `--out` folder."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, TypeVar

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from camer_integrations.errors import InputError, needs_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Item = TypeVar("Item")

_PIPED_WIDTH = 160  # rich would fold a table at 80 columns when it is written to a file


def _console(*, stderr: bool = False) -> Console:
    """Names from a user's file are shown as they are, never read as markup."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    return console


def track(items: Collection[Item], description: str) -> Iterator[Item]:
    """Yield the items with a progress bar. Where there is no terminal, write a line before and after instead.

    Use it in a `for` statement: on Python 3.11, an error in a comprehension leaves the bar running.
    """
    console = _console(stderr=True)
    if not console.is_terminal:
        console.print(f"{description}...")
    yield from progress.track(items, description, console=console)


def note(text: str) -> None:
    _console().print(text, soft_wrap=True)


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column names the row. A float gets three decimals, and None a dash."""
    heads = [Column(name, justify="right" if place else "left", overflow="fold") for place, name in enumerate(columns)]
    shown = Table(*heads, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        shown.add_row(*map(_format_cell, row))
    note(title)
    _console().print(shown)


def records(title: str, rows: Mapping[Any, Mapping[str, object]]) -> None:
    """A table of named rows that have the same keys."""
    table(title, ["", *next(iter(rows.values()))], [[name, *row.values()] for name, row in rows.items()])


def counts(counted: Mapping[str, int]) -> None:
    note(", ".join(f"{name}: {count:,}" for name, count in counted.items()).capitalize() + "\n")


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:z.3f}"
    return "".join(character if character.isprintable() else " " for character in str(value))


@contextmanager
def _reporting_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. Choose another --out.") from error


def prepare(out: Path | None) -> None:
    """Create `out` and check that it is writable. Call this before a run, so that its results are not lost."""
    if out is not None:
        with _reporting_write_errors(out):
            out.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=out).close()


def write_json(path: Path, results: Any) -> None:
    with _reporting_write_errors(path):
        path.write_text(json.dumps(results, indent=1, allow_nan=False) + "\n", encoding="utf-8")


@contextmanager
def figure(path: Path, width: float = 8, height: float = 4) -> Iterator["Figure"]:
    """A figure to draw on, which is then saved. It needs no display."""
    with needs_extra("bench"):
        from matplotlib.figure import Figure

    drawn = Figure(figsize=(width, height), layout="constrained")
    yield drawn
    with _reporting_write_errors(path):
        drawn.savefig(path, dpi=100)
