"""Find the files to import, in folders and ZIPs too, and read their text."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple, NoReturn, TypeVar

import click

from camer_integrations import InputError
from camer_integrations.cli.chatlogs.formats import READABLE
from camer_integrations.cli.files import decode

File = TypeVar("File")

_NUMBERED = r"(?:[-_ (]+(?:\d+|copy)\)?)*"  # conversations-001.json, or a second download's "conversations (1).json"
_EXPORT = rf"(?:conversations|chat-export){_NUMBERED}\.json|conversations.*\.zip"
_TRANSCRIPT = rf"(?:rollout-.*|[0-9a-f-]{{36}}{_NUMBERED})\.jsonl"
_MANIFEST = r"manifest-.*\.json"
# File name patterns, in order of preference. Only the first that matches anything is used, since an export also holds
# whatever its owner once uploaded.
_IN_A_FOLDER = (_EXPORT, _TRANSCRIPT, _MANIFEST)
_IN_A_ZIP = (*_IN_A_FOLDER, r"[^.].*\.zip")

# Limits that guard against ZIP bombs.
_MAX_UNZIPPED = 4 * 2**30  # bytes of text
_MAX_GROWTH = 200  # times the ZIP's size
_ALWAYS_ALLOWED = 2**20  # bytes that a ZIP may unpack to, however small it is
_MAX_DEPTH = 2  # a ZIP inside a ZIP is opened, but none deeper


class Source(NamedTuple):
    name: str
    text: str
    modified_at: datetime | None = None


def read_sources(paths: Iterable[Path]) -> Iterator[Source]:
    for path in paths:
        if not path.is_dir():
            yield from _read_file(path)
            continue
        # A session that was closed at once leaves an empty transcript.
        files = {file: file.name for file in sorted(path.rglob("*")) if file.is_file() and not _is_blank_session(file)}
        for file in _select_files(files, _IN_A_FOLDER) or _refuse_as_empty(path):
            yield from _read_file(file)


def _is_blank_session(file: Path) -> bool:
    return file.suffix == ".jsonl" and not file.stat().st_size


def _read_file(path: Path) -> Iterator[Source]:
    if path.is_file() and zipfile.is_zipfile(path):
        with path.open("rb") as file:
            sources = _read_zip(file, str(path), _Allowance(path), depth=1)
            yield next(sources, None) or _refuse_as_empty(path)
            yield from sources
    else:
        with click.open_file(path, "rb") as file:
            modified_at = datetime.fromtimestamp(path.stat().st_mtime, UTC) if path.is_file() else None
            yield Source(str(path), _decode_text(file.read(), str(path)), modified_at)


def _decode_text(data: bytes, name: str) -> str:
    try:
        return decode(data, name)
    except InputError as error:
        raise InputError(f"{error} {READABLE}") from error


def _select_files(names: Mapping[File, str], patterns: Sequence[str]) -> list[File]:
    """Return the files that match the first of the patterns that matches any."""
    for pattern in patterns:
        if files := [file for file, name in names.items() if re.fullmatch(pattern, name, re.IGNORECASE)]:
            return files
    return []


def _refuse_as_empty(path: Path) -> NoReturn:
    raise InputError(f"{path} holds no conversations.json and no transcript. Name the files to import. {READABLE}")


class _Allowance:
    """Tracks how many more bytes may be unpacked from a ZIP, including the ZIPs inside it."""

    def __init__(self, path: Path) -> None:
        self._path, self._text_left = path, _MAX_UNZIPPED
        self._left = max(path.stat().st_size * _MAX_GROWTH, _ALWAYS_ALLOWED)

    def take(self, parts: list[zipfile.ZipInfo]) -> None:
        self._left -= sum(part.file_size for part in parts)
        self._text_left -= sum(part.file_size for part in parts if not _is_zip(part))
        if min(self._left, self._text_left) < 0:
            limit = f"{_MAX_GROWTH} times its size" if self._left < 0 else f"{_MAX_UNZIPPED // 2**30} GiB"
            raise InputError(f"{self._path} unpacks to over {limit}. If you trust it, unpack it and import its parts.")


def _is_zip(part: zipfile.ZipInfo) -> bool:
    return part.filename.lower().endswith(".zip")


def _read_zip(file: IO[bytes], name: str, allowance: _Allowance, depth: int) -> Iterator[Source]:
    try:
        with zipfile.ZipFile(file) as archive:
            listed = sorted(archive.infolist(), key=lambda part: part.filename)
            names = {
                part: re.split(r"[/\\]", part.filename)[-1]
                for part in listed
                if part.file_size and (depth < _MAX_DEPTH or not _is_zip(part))
            }
            parts = _select_files(names, _IN_A_ZIP)
            allowance.take(parts)
            for part in parts:
                place = f"{name}, {part.filename}"
                with archive.open(part) as packed:
                    if _is_zip(part):
                        # Copy the inner ZIP out first. If it were read in place, each backward seek would unpack it
                        # again from the start.
                        with tempfile.TemporaryFile() as inner:
                            shutil.copyfileobj(packed, inner)
                            yield from _read_zip(inner, place, allowance, depth + 1)
                    else:
                        yield Source(place, _decode_text(packed.read(part.file_size), place))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{name} cannot be unpacked ({error}). Download it again.") from error
