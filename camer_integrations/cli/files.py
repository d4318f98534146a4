"""Read JSON or JSON Lines, and write files that hold memories."""

import io
import json
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import click

from camer_integrations import InputError

INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
INPUTS = click.Path(exists=True, allow_dash=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
STDOUT = Path("-")

Part = TypeVar("Part")

_PART = re.compile(r"conversations(?:[-_ ]\d+)?\.json", re.IGNORECASE)
_MAX_UNZIPPED = 4 * 2**30
_GAP = re.compile(r"[\s\ufeff]*")  # files that were joined end to end have byte-order marks inside


def read_logs(paths: Iterable[Path]) -> Iterator[tuple[str, list[tuple[int, Any]]]]:
    """Each file's name and values. Of a folder or a ZIP, the files that hold an export's conversations."""
    for path in paths:
        if path.is_dir():
            parts = [part for part in sorted(path.rglob("*.json")) if _PART.fullmatch(part.name)]
            yield from ((str(part), read_values(part)) for part in _found(parts, path))
        elif path.is_file() and zipfile.is_zipfile(path):
            yield from _unzipped(path)
        else:
            yield str(path), read_values(path)


def _unzipped(path: Path) -> Iterator[tuple[str, list[tuple[int, Any]]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            parts = [part for part in archive.infolist() if _PART.fullmatch(PurePosixPath(part.filename).name)]
            if sum(part.file_size for part in _found(parts, path)) > _MAX_UNZIPPED:
                raise InputError(
                    f"{path} unpacks to over {_MAX_UNZIPPED // 2**30} GiB. Unpack it, and import its parts."
                )
            for part in sorted(parts, key=lambda part: part.filename):
                name = f"{path}, {part.filename}"
                yield name, _values(archive.read(part), name)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{path} cannot be unpacked ({error}). Download it again.") from error


def _found(parts: list[Part], path: Path) -> list[Part]:
    if not parts:
        raise InputError(f"{path} holds no conversations.json or numbered part of one. Name the files to import.")
    return parts


def read_values(path: Path) -> list[tuple[int, Any]]:
    """Each JSON value of the file, with the line that it starts on."""
    with click.open_file(path, "rb") as file:
        return _values(file.read(), str(path))


def _values(data: bytes, path: str) -> list[tuple[int, Any]]:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, or download it again if it is a ZIP.") from error
    values, decoder, line, start, end = [], json.JSONDecoder(), 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line}: the JSON that starts here is not valid ({error}).") from error
        values.append((line, value))
    if not values:
        raise InputError(f"{path} is empty.")
    return values


def write_private(path: Path, parts: Iterable[str], store: Path | None) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if store and path.resolve() in [Path(f"{store.resolve()}{suffix}") for suffix in ("", "-wal", "-shm")]:
        raise InputError(f"{path} is the store itself. Give another path.")
    try:
        if path == STDOUT or (path.exists() and not path.is_file()):  # a pipe or a device must not be replaced
            with click.open_file(path, "w", encoding="utf-8") as stream:
                stream.writelines(parts)
                stream.flush()
        else:
            _replace(path.resolve(), parts)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _replace(path: Path, parts: Iterable[str]) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".camer-")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="\n") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
