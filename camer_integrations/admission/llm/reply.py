"""The form of the LLM's reply. Each item is checked alone, so that a bad or cut one costs only itself."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from camer_integrations import inputs
from camer_integrations.models.labels import KEPT_KINDS

_SORTS = (*KEPT_KINDS, "nothing", "not_theirs", "private", "forget")
_LINKS = ("new", "repeats", "adds", "changes", "corrects")
_MAX_REPLY, _MAX_WORDS, _MAX_NAMED = 100_000, 400, 8
_OPENING = re.compile(r'\{\s*"(?:s|is|use|link|to|words)"')


class Item(NamedTuple):
    sort: str
    utility: float
    link: str
    to: list[str]
    words: str


def schema_of(sentences: Collection[str], memories: Collection[str]) -> dict[str, Any]:
    """With limits, or a small model runs on until its tokens are spent."""
    fields = {
        "s": {"type": "string", "enum": list(sentences)},
        "is": {"type": "string", "enum": list(_SORTS)},
        "use": {"type": "integer", "enum": list(range(10))},
        "link": {"type": "string", "enum": list(_LINKS)},
        "to": {"type": "array", "items": {"type": "string", "enum": [*memories, *sentences]}, "maxItems": _MAX_NAMED},
        "words": {"type": "string", "maxLength": _MAX_WORDS},
    }
    items = {"type": "array", "items": _object(fields), "maxItems": len(sentences)}
    return {"title": "memory_items", "description": "One item for each numbered sentence.", **_object({"items": items})}


def _object(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def items_of(reply: str, sentences: Collection[str], memories: Collection[str]) -> dict[str, Item]:
    """By the sentence's name. A sentence that got two items gets none."""
    named = [(str(fields.get("s")), fields) for fields in _objects(reply[:_MAX_REPLY])]
    counts = Counter(name for name, _ in named)
    checked = {name: _item(fields, {*sentences, *memories} - {name}) for name, fields in named if counts[name] == 1}
    return {name: item for name, item in checked.items() if item and name in sentences}


def _objects(reply: str) -> Iterator[dict[str, Any]]:
    """Wherever they stand: a reply may be fenced, chatty or cut short."""
    decoder = json.JSONDecoder(strict=False)
    for opening in _OPENING.finditer(reply):
        with suppress(ValueError, RecursionError):  # that item falls back, and its decision says so
            yield decoder.raw_decode(reply[opening.start() : opening.start() + 10 * _MAX_WORDS])[0]


def _item(fields: dict[str, Any], known: set[str]) -> Item | None:
    sort, use = fields.get("is"), fields.get("use", 0)
    link, to, words = fields.get("link") or "new", fields.get("to") or [], fields.get("words") or ""
    to = [to] if isinstance(to, str) else to
    is_rated = type(use) in (int, float) and 0 <= use <= 9
    if not (sort in _SORTS and link in _LINKS and is_rated and isinstance(words, str) and isinstance(to, list)):
        return None
    if not all(isinstance(name, str) and name in known for name in to):
        return None
    return Item(sort, use / 9, link, to[:_MAX_NAMED], inputs.text(words, "words").strip())
