"""The form of the LLM's reply. Each item is checked alone, so that a bad or cut one costs only itself."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from camer_integrations.common import validation
from camer_integrations.models.labels import KEPT_KINDS, TOPICS

_SORTS = (*KEPT_KINDS, "nothing", "not_theirs", "private", "secret", "forget")
_LINKS = ("new", "repeats", "changes", "corrects")
_RATINGS = [str(rating) for rating in range(10)]  # strings, since some providers take no other enum
_MAX_REPLY, _MAX_WORDS, _MAX_NAMED, _MAX_TOPICS = 100_000, 400, 8, 2
_OPENING = re.compile(r'\{\s*"(?:s|is|use|link|to|topics|core|words)"')


class Item(NamedTuple):
    """None stands for a field that the reply left out."""

    sort: str
    utility: float
    link: str | None
    to: list[str]
    topics: list[str] | None
    core: bool | None
    words: str


def schema_of(sentences: Collection[str], memories: Collection[str]) -> dict[str, Any]:
    """With limits, or a small model runs on until its tokens are spent."""
    fields = {
        "s": _one_of(sentences),
        "is": _one_of(_SORTS),
        "use": _one_of(_RATINGS),
        "link": _one_of(_LINKS),
        "to": {"type": "array", "items": _one_of([*memories, *sentences]), "maxItems": _MAX_NAMED},
        "topics": {"type": "array", "items": _one_of(TOPICS), "maxItems": _MAX_TOPICS},
        "core": {"type": "boolean"},
        "words": {"type": "string", "maxLength": _MAX_WORDS},
    }
    items = {"type": "array", "items": _object(fields), "maxItems": len(sentences)}
    return {"title": "memory_items", "description": "One item for each numbered sentence.", **_object({"items": items})}


def _one_of(values: Collection[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


def _object(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def items_of(reply: str, sentences: Collection[str], memories: Collection[str]) -> dict[str, Item]:
    """By the sentence's name. A sentence that got two items gets none."""
    named = [(str(fields.get("s")).upper(), fields) for fields in _objects(reply[:_MAX_REPLY])]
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
    """Case does not matter: some providers do not hold a model to it."""
    sort, link = (str(fields.get(name) or "").lower() for name in ("is", "link"))
    use, words, core = str(fields.get("use", 0)), fields.get("words") or "", fields.get("core")
    to = [name.upper() for name in _strings(fields.get("to"))]
    if not (sort in _SORTS and link in (*_LINKS, "") and use in _RATINGS and isinstance(words, str) and known >= {*to}):
        return None
    topics = [topic for topic in map(str.lower, _strings(fields.get("topics"))) if topic in TOPICS]
    return Item(
        sort,
        int(use) / 9,
        link or None,
        to[:_MAX_NAMED],
        topics[:_MAX_TOPICS] or None,
        core if isinstance(core, bool) else None,
        validation.text(words, "words").strip(),
    )


def _strings(value: object) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else [str(value)] if value else []
