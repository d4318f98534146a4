"""Read a benchmark's JSON file, and name the place of anything that is wrong in it."""

import json
from pathlib import Path
from typing import TypeVar

from camer_integrations.errors import InputError

Kind = TypeVar("Kind")

_JSON_NAMES = {dict: "an object", list: "a list", str: "a string", int: "a whole number", bool: "true or false"}


def read_json(path: Path) -> object:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. Pass a file such as LoCoMo's locomo10.json.") from error


def typed(value: object, kind: type[Kind], what: str) -> Kind:
    """Return the value if it has the type `kind`. Otherwise raise an error that calls it `what`."""
    if not isinstance(value, kind):
        raise InputError(f"{what} must be {_JSON_NAMES[kind]}, not {json.dumps(value):.40}.")
    return value


def field(record: object, key: str, kind: type[Kind], where: str, default: Kind | None = None) -> Kind:
    """Return `record[key]`, checked to have the type `kind`. The key is required unless there is a default."""
    value = typed(record, dict, where).get(key)
    if value is None and default is None:
        raise InputError(f"{where} has no {key!r}.")
    return typed(default if value is None else value, kind, f"{key!r} of {where}")
