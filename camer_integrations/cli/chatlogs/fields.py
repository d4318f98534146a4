"""Read and validate one JSON object of a log. Each error says where in the file the object is."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any

from camer_integrations import InputError
from camer_integrations.cli.chatlogs.formats import READABLE
from camer_integrations.cli.chatlogs.times import read_time
from camer_integrations.common.validation import MAX_NAME, MAX_TEXT, UNSTORABLE

_TIME_KEYS = ("at", "timestamp", "created_at", "create_time", "created", "sent_at", "datetime", "ts", "date", "time")
_CHANGE_KEYS = ("updated_at", "update_time", "updated", "last_updated", "modified_at", "last_modified")
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "chatbot", "model"), "assistant"),
    **dict.fromkeys(("system", "developer", "tool", "function"), None),
}
_TEXT_PARTS = ("text", "input_text", "output_text", "audio_transcription", "voice_note")


@lru_cache(maxsize=1024)
def _normalise_key(key: str) -> str:
    return re.sub(r"[\s_-]", "", key).lower()


class Fields:
    """A JSON object whose keys match in any spelling: created_at, createdAt, "Created At".

    `place` is its location for error messages, such as "chat.json, line 3".
    """

    def __init__(self, value: object, place: str, date_order: str | None) -> None:
        self.place, self._date_order = place, date_order
        if not isinstance(value, dict):
            raise self.fault(f"expected a JSON object, not {value!r:.40}. {READABLE}")
        self._values = {_normalise_key(key): item for key, item in value.items()}

    def __contains__(self, key: str) -> bool:
        return _normalise_key(key) in self._values

    def with_values(self, **values: object) -> "Fields":
        return Fields(self._values | values, self.place, self._date_order)

    def fault(self, complaint: str) -> InputError:
        """Return an error, for the caller to raise, that starts with this object's location."""
        return InputError(f"{self.place}: {complaint}")

    def get(self, *keys: str) -> Any:
        """Return the value of the first of these keys that is neither missing, null nor an empty string."""
        return next((value for key in keys if (value := self._values.get(_normalise_key(key))) not in (None, "")), None)

    def inner(self, value: object, label: str | None = None) -> "Fields":
        """Wrap a nested object. `label` is appended to its location."""
        return Fields(value, f"{self.place}, {label}" if label else self.place, self._date_order)

    def items(self, key: str) -> list[Any]:
        if not isinstance(value := self.get(key) or [], list):
            raise self.fault(f"'{key}' must be a list, not {value!r:.40}.")
        return value

    def child(self, key: str) -> "Fields":
        """The object under the key, or an empty one."""
        return self.inner(self._object(key))

    def messages(self, key: str) -> Iterator["Fields"]:
        return (self.inner(value, f"message {number}") for number, value in enumerate(self.items(key), 1))

    def messages_by_id(self, key: str) -> dict[str, "Fields"]:
        return {id: self.inner(value, f"message {id!r:.60}") for id, value in self._object(key).items()}

    def _object(self, key: str) -> dict[str, Any]:
        if not isinstance(value := self.get(key) or {}, dict):
            raise self.fault(f"'{key}' must be a JSON object.")
        return value

    def flag(self, key: str) -> bool:
        return str(self.get(key)).strip().lower() in ("true", "1", "yes")

    def kind(self) -> str:
        if (kind := self.name("type")) is None:
            raise self.fault(f"it has no 'type'. {READABLE}")
        return kind.lower()

    def name(self, *keys: str) -> str | None:
        """Return a short text, such as an id or a type, from the first of these keys that has a value."""
        if (value := self.get(*keys)) is None:
            return None
        name = str(value).strip()
        if isinstance(value, dict | list) or len(name) > MAX_NAME or UNSTORABLE.search(name):
            raise self.fault(f"'{keys[0]}' must be plain text of at most {MAX_NAME} characters, not {value!r:.40}.")
        return name or None

    def role(self, key: str) -> str | None:
        """None for a role that is neither a person's nor the assistant's."""
        if (role := self.name(key)) is None:
            raise self.fault(f"it has no '{key}'. {READABLE}")
        if role.lower() not in _ROLES:
            raise self.fault(f"its {key} is {role!r:.40}; use user, assistant, system, developer, tool or function.")
        return _ROLES[role.lower()]

    def text(self, key: str) -> str:
        return "\n".join(self.texts(key)).strip()

    def texts(self, key: str) -> list[str]:
        """Return the texts of a string or a list of content parts. Images, files, thinking and tool use are skipped."""
        value = self.get(key)
        if isinstance(value, dict) and "parts" in value:
            value = value["parts"]
        parts = filter(None, map(self._text_of, value if isinstance(value, list) else [value]))
        # Normalise accents and line ends, so that a re-saved message is recognised as the same one.
        texts = [unicodedata.normalize("NFC", part).replace("\r\n", "\n") for part in parts]
        if (length := len("\n".join(texts).strip())) > MAX_TEXT:
            raise self.fault(f"it has {length:,} characters; the limit is {MAX_TEXT:,}. Shorten or remove it.")
        return texts

    def _text_of(self, part: object) -> str:
        if isinstance(part, dict):
            fields = self.inner(part)
            kind = fields.name("type", "content_type", "block_type")
            if kind is None and "text" not in fields:
                raise self.fault(f"a content part needs a 'type' or a 'text', and {part!r:.40} has neither.")
            part = fields.get("text") if kind is None or kind.lower() in _TEXT_PARTS else None
        if isinstance(part, dict | list | bool):
            raise self.fault(f"its content must be text or a list of parts, not {part!r:.40}.")
        return "" if part is None else str(part)

    def time(self) -> datetime | None:
        """Return when the object was created. Separate "date" and "time" fields are joined."""
        value, clock = self.get(*_TIME_KEYS), self.get("time")
        if value == self.get("date") and isinstance(clock, str) and re.match(r"\d\d?:", clock):
            value = f"{value} {clock}"
        return self.read_time(value)

    def time_of_change(self) -> datetime | None:
        return self.read_time(self.get(*_CHANGE_KEYS))

    def read_time(self, value: object) -> datetime | None:
        try:
            return read_time(value, self._date_order)
        except ValueError as error:
            raise self.fault(f"the time {value!r:.60} {error}") from error
