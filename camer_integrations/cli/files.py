"""Read JSON or JSON Lines, and write files that hold memories."""

import io
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from camer_integrations import InputError

INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
INPUTS = click.Path(exists=True, allow_dash=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
STDOUT = Path("-")

# What may stand between two JSON values. Files that were concatenated can have byte-order marks in the middle.
_GAP = re.compile(r"[\s\ufeff]*")


def read_values(path: Path) -> list[tuple[int, Any]]:
    """Return each JSON value in the file, with the number of the line that it starts on."""
    with click.open_file(path, "rb") as file:
        return list(json_values(decode(file.read(), str(path)), str(path)))


def decode(data: bytes, name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8, or download it again if it is a ZIP.") from error


def json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value in the text, with the number of the line that it starts on."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}, line {line}: the JSON that starts here is not valid ({error}).") from error
        yield line, value
    if not end:
        raise InputError(f"{name} is empty.")


def write_private(path: Path, parts: Iterable[str], store: Path | None) -> None:
    """Write a file atomically, readable only by its owner. Refuse to overwrite `store` or its SQLite side files."""
    if store and path.resolve() in [Path(f"{store.resolve()}{suffix}") for suffix in ("", "-wal", "-shm")]:
        raise InputError(f"{path} is the store itself. Give another path.")
    try:
        if path == STDOUT or (path.exists() and not path.is_file()):  # a pipe or a device must not be replaced
            with click.open_file(path, "w", encoding="utf-8") as stream:
                stream.writelines(parts)
                stream.flush()
        else:
            _write_atomically(path.resolve(), parts)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _write_atomically(path: Path, parts: Iterable[str]) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".camer-")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="\n") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
