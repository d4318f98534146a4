"""Output for people and for programs. Stored text is never read as markup or as control codes."""

import json
import re
from collections.abc import Sequence
from dataclasses import fields
from datetime import date
from typing import Any

import click
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from camer_integrations import Memory

_BREAKS = re.compile(r"[\t\n\r\u2028\u2029]+")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return the text as one line, with control codes and changes of writing direction shown as escapes."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], _BREAKS.sub(" ", text))


def counted(number: int, one: str = "memory", many: str = "memories") -> str:
    """Return a number with its noun, such as "1 memory" or "1,200 memories"."""
    return f"{number:,} {one if number == 1 else many}"


def wording(memory: Memory) -> str:
    """Return a memory's text with its context, speaker, time note and "[outdated]" mark, where it has them."""
    question = memory.context and f"({memory.context})"
    speaker = f"{memory.speaker or memory.role}:" if memory.speaker or memory.archived else None
    notes = [f"[{note}]" for note in (memory.time_note, memory.outdated_by and "outdated") if note]
    return " ".join(filter(None, (question, speaker, memory.text, *notes)))


def to_json(value: object, indent: int | None = None) -> str:
    """Return JSON in pure ASCII, so that stored text cannot send control codes to a terminal."""
    return json.dumps(value, default=_to_serialisable, indent=indent)


def fields_of(record: Any) -> dict[str, Any]:
    """Return a dataclass's fields as a dict. Unlike `asdict`, it leaves nested values as they are."""
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _to_serialisable(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else fields_of(value)


def print_json(value: object) -> None:
    click.echo(to_json(value, indent=2))


def print_line(text: str = "", style: str = "", indent: int = 0) -> None:
    console = Console()
    if console.is_terminal and text:
        console.print(Padding(Text(printable(text), style), (0, 0, 0, indent), expand=False))
    else:
        click.echo(" " * indent + printable(text))


def print_outcome(as_json: bool, value: object, sentence: str) -> None:
    """Print `value` as JSON if `as_json` is set, and `sentence` otherwise."""
    if as_json:
        print_json(value)
    else:
        print_line(sentence)


def print_table(headers: Sequence[str], rows: Sequence[Sequence[str]], indent: int = 0) -> None:
    """The last column wraps in a terminal. In a pipe each row is one line, for grep."""
    cells, console = [[printable(cell) for cell in row] for row in rows], Console()
    if console.is_terminal:
        table = Table(box=None, pad_edge=False)
        for header in headers:
            table.add_column(header, no_wrap=header != headers[-1], overflow="fold")
        for row in cells:
            table.add_row(*map(Text, row))
        console.print(Padding(table, (0, 0, 0, indent), expand=False))
    else:
        lines = [headers, *cells]
        widths = [max(len(line[column]) for line in lines) for column in range(len(headers) - 1)]
        click.echo("\n".join(" " * indent + "  ".join([*map(str.ljust, line, widths), line[-1]]) for line in lines))
