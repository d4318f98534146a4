"""The schema and parser of the LLM's reply. Each item is checked alone, so a bad or cut-off one spoils no other."""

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
# The most characters in a reply and in an item's "words", and the most entries in its "to" and "topics".
_MAX_REPLY, _MAX_WORDS, _MAX_NAMED, _MAX_TOPICS = 100_000, 400, 8, 2
# The start of an item: a brace, and then any of its keys.
_OPENING = re.compile(r'\{\s*"(?:s|is|use|link|to|topics|core|words)"')


class Item(NamedTuple):
    """The LLM's answer for one sentence. `prompt.TASK` defines the values. None means that the reply gave none."""

    sort: str
    """The reply's "is": what sort of sentence it is."""
    utility: float
    """The reply's "use", scaled to between 0 and 1."""
    link: str | None
    """How the sentence relates to those in `to`: "new", "repeats", "changes" or "corrects"."""
    to: list[str]
    """The names, such as "M1" or "S2", of the memories or sentences that it is linked to or asks to forget."""
    topics: list[str] | None
    core: bool | None
    """Whether it belongs in a short profile of the user."""
    words: str
    """A rewrite of the sentence or, for a request to forget, the part of the memory that is meant. May be empty."""


def schema_of(sentences: Collection[str], memories: Collection[str]) -> dict[str, Any]:
    """The reply's JSON schema, given the prompt's names. Without its limits, a small model runs on and on."""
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
    items = {"type": "array", "items": _object_schema(fields), "maxItems": len(sentences)}
    return {
        "title": "memory_items",
        "description": "One item for each numbered sentence.",
        **_object_schema({"items": items}),
    }


def _one_of(values: Collection[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


def _object_schema(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def items_of(reply: str, sentences: Collection[str], memories: Collection[str]) -> dict[str, Item]:
    """The valid items, by the name of their sentence. A sentence with more than one item gets none."""
    named = [(str(fields.get("s")).upper(), fields) for fields in _find_json_items(reply[:_MAX_REPLY])]
    counts = Counter(name for name, _ in named)
    checked = {
        name: _parse_item(fields, {*sentences, *memories} - {name}) for name, fields in named if counts[name] == 1
    }
    return {name: item for name, item in checked.items() if item and name in sentences}


def _find_json_items(reply: str) -> Iterator[dict[str, Any]]:
    """The JSON items anywhere in the reply, which may be in a code fence, surrounded by prose, or cut short."""
    decoder = json.JSONDecoder(strict=False)
    for opening in _OPENING.finditer(reply):
        with suppress(ValueError, RecursionError):  # the local models then decide that sentence
            yield decoder.raw_decode(reply[opening.start() : opening.start() + 10 * _MAX_WORDS])[0]


def _parse_item(fields: dict[str, Any], known: set[str]) -> Item | None:
    """The checked item, or None if it is invalid. Case is ignored, since some providers do not enforce it."""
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
