"""What the reader sees of a text besides its vectors: hashed words, word pairs and letter runs, and its layout."""

import re
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from camer_integrations.language.words import FIRST_PERSON, FUNCTION_WORDS, SECOND_PERSON, proper_names, words

_OF_SENTENCES, _OF_CHATS = 2**17, 2**16
BUCKETS = _OF_SENTENCES + _OF_CHATS
_MAX_CHARACTERS, _MAX_OF_CONTEXT = 1000, 240
_SYMBOLS = re.compile(r"[{}\[\]()<>=_|\\/*^#$`;\"]")
_MARKS = re.compile(r"[^\w\s']")
_DIGIT = re.compile(r"\d")
_PLAIN_ENDINGS = str.maketrans("？！。：؟", "?!.:?")
_GRAMMAR = frozenset(word.replace("'", "") for word in FUNCTION_WORDS)


class Chat(NamedTuple):
    """What was said before a message."""

    own: Sequence[str] = ()
    """The speaker's last few messages, oldest first."""
    reply: str = ""
    """What the other party said just before it."""
    among_people: bool = False


def hashed(names: Iterable[str], count: int = _OF_SENTENCES) -> list[int]:
    return [zlib.crc32(name.encode(errors="replace")) % count for name in names]


def plain_words(text: str) -> list[str]:
    """As a careless typist would give them. All numbers of one length are alike."""
    return [_DIGIT.sub("0", word.replace("'", "")) for word in words(text)]


def of_sentence(text: str) -> list[int]:
    text = text[:_MAX_CHARACTERS]
    tokens = plain_words(text)
    shapes = ["^", *map(_shape, tokens), "$"]
    names = [
        *(f"{left} {right}" for left, right in pairwise(["^", *tokens, "$"])),
        *(f"shape {a} {b} {c}" for a, b, c in zip(shapes, shapes[1:], shapes[2:], strict=False)),
        *(f"mark {mark}" for mark in sorted(set(_MARKS.findall(text)))),
        f"opens {' '.join(tokens[:2])}",
        f"opens {' '.join(shapes[1:2])} ends {_ending(text)}",
    ]
    return [*hashed(names), *(bucket for token in tokens for bucket in _of_word(token))]


def of_chat(chat: Chat) -> list[int]:
    parts = {
        "own": "".join(chat.own[-1:])[:_MAX_OF_CONTEXT],
        "older": " ".join(text[: _MAX_OF_CONTEXT // 3] for text in chat.own[-3:-1]),
        "reply": chat.reply[-_MAX_OF_CONTEXT // 2 :],
    }
    names = [f"{part} {word}" for part, text in parts.items() for word in plain_words(text)]
    names += [f"own {left} {right}" for left, right in pairwise(plain_words(parts["own"])[:8])]
    return [_OF_SENTENCES + bucket for bucket in hashed(names, _OF_CHATS)]


def layout(sentences: Sequence[str], new_lines: Sequence[bool], chat: Chat) -> list[list[float]]:
    """For each sentence of a message: its form, its place, and what it shares with the speaker's last message."""
    last = "".join(chat.own[-1:])[:_MAX_CHARACTERS]
    earlier = set(words(last)) - FUNCTION_WORDS
    openings = {word[:3] for word in earlier}
    rows = []
    for place, (text, new_line) in enumerate(zip(sentences, new_lines, strict=True)):
        said, ending = words(text[:_MAX_CHARACTERS]), _ending(text)
        content = set(said) - FUNCTION_WORDS
        row = [
            min(len(said), 40) / 20,
            len(said) <= 4,
            min(len(_SYMBOLS.findall(text[:_MAX_CHARACTERS])), 6) / 3,
            *(ending == mark for mark in "?!.:"),
            place == 0,
            place == len(sentences) - 1,
            place > 0 and new_line,
            chat.among_people,
            bool(last),
            "?" in chat.reply[-80:].translate(_PLAIN_ENDINGS),
            bool(_DIGIT.search(text) and _DIGIT.search(last)),
            min(len(content & earlier), 3) / 2,
            any(word[:3] in openings for word in content - earlier),
            min(len(proper_names(text[:_MAX_CHARACTERS])), 3) / 2,
            not FIRST_PERSON.isdisjoint(said),
            not SECOND_PERSON.isdisjoint(said),
            min(len(sentences), 12) / 6,
        ]
        rows.append(list(map(float, row)))
    return rows


def _ending(text: str) -> str:
    last = text.rstrip("\"'”) ")[-1:].translate(_PLAIN_ENDINGS)
    return last if last and last in "?!.:" else "open"


def _shape(word: str) -> str:
    """A function word as it is; of any other, only the form."""
    if word in _GRAMMAR:
        return word
    return next((f"-{end}" for end in ("ed", "ing", "ly", "s", "0") if word.endswith(end)), "-")


@lru_cache(maxsize=20_000)
def _of_word(word: str) -> list[int]:
    """Runs of letters let a misspelt word count as the right one."""
    marked = f"<{word[:20]}>"
    return hashed([marked, *(f"run {marked[i : i + 4]}" for i in range(len(marked) - 3) if len(word) > 3)])
