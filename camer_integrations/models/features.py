"""The reader's inputs other than vectors: a text's hashed words, word pairs and letter n-grams, and its layout."""

import re
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from camer_integrations.language.words import FIRST_PERSON, FUNCTION_WORDS, SECOND_PERSON, proper_names, words

# Features are hashed into buckets, which are rows of one table. A sentence's come first, and then the chat's.
_SENTENCE_BUCKETS, _CHAT_BUCKETS = 2**17, 2**16
BUCKETS = _SENTENCE_BUCKETS + _CHAT_BUCKETS
_MAX_CHARACTERS, _MAX_CONTEXT_CHARACTERS = 1000, 240
_SYMBOLS = re.compile(r"[{}\[\]()<>=_|\\/*^#$`;\"]")
_MARKS = re.compile(r"[^\w\s']")
_DIGIT = re.compile(r"\d")
_PLAIN_ENDINGS = str.maketrans("？！。：؟", "?!.:?")
# The function words as `plain_words` spells them.
_PLAIN_FUNCTION_WORDS = frozenset(word.replace("'", "") for word in FUNCTION_WORDS)


class Chat(NamedTuple):
    """What was said before a message."""

    own: Sequence[str] = ()
    """The speaker's last few messages, oldest first."""
    reply: str = ""
    """What the other party said just before it."""
    among_people: bool = False
    """True in a chat between people, rather than with an assistant."""


def hashed(names: Iterable[str], count: int = _SENTENCE_BUCKETS) -> list[int]:
    """The bucket of each feature name, from 0 to `count` - 1."""
    return [zlib.crc32(name.encode(errors="replace")) % count for name in names]


def plain_words(text: str) -> list[str]:
    """The words in lower case and without apostrophes. Every digit becomes 0, so numbers of one length look alike."""
    return [_DIGIT.sub("0", word.replace("'", "")) for word in words(text)]


def sentence_buckets(text: str) -> list[int]:
    """The buckets of a sentence's features."""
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


def chat_buckets(chat: Chat) -> list[int]:
    """The buckets of the words said before a message, each marked with where it was said."""
    parts = {
        "own": "".join(chat.own[-1:])[:_MAX_CONTEXT_CHARACTERS],
        "older": " ".join(text[: _MAX_CONTEXT_CHARACTERS // 3] for text in chat.own[-3:-1]),
        "reply": chat.reply[-_MAX_CONTEXT_CHARACTERS // 2 :],
    }
    names = [f"{part} {word}" for part, text in parts.items() for word in plain_words(text)]
    names += [f"own {left} {right}" for left, right in pairwise(plain_words(parts["own"])[:8])]
    return [_SENTENCE_BUCKETS + bucket for bucket in hashed(names, _CHAT_BUCKETS)]


def layout(sentences: Sequence[str], new_lines: Sequence[bool], chat: Chat) -> list[list[float]]:
    """A row of numbers for each sentence: its form, its position, and its overlap with the speaker's last message."""
    last = "".join(chat.own[-1:])[:_MAX_CHARACTERS]
    earlier = set(words(last)) - FUNCTION_WORDS
    prefixes = {word[:3] for word in earlier}
    rows = []
    for position, (text, new_line) in enumerate(zip(sentences, new_lines, strict=True)):
        tokens, ending = words(text[:_MAX_CHARACTERS]), _ending(text)
        content = set(tokens) - FUNCTION_WORDS
        row = [
            min(len(tokens), 40) / 20,
            len(tokens) <= 4,
            min(len(_SYMBOLS.findall(text[:_MAX_CHARACTERS])), 6) / 3,
            *(ending == mark for mark in "?!.:"),
            position == 0,
            position == len(sentences) - 1,
            position > 0 and new_line,
            chat.among_people,
            bool(last),
            "?" in chat.reply[-80:].translate(_PLAIN_ENDINGS),
            bool(_DIGIT.search(text) and _DIGIT.search(last)),
            min(len(content & earlier), 3) / 2,
            any(word[:3] in prefixes for word in content - earlier),
            min(len(proper_names(text[:_MAX_CHARACTERS])), 3) / 2,
            not FIRST_PERSON.isdisjoint(tokens),
            not SECOND_PERSON.isdisjoint(tokens),
            min(len(sentences), 12) / 6,
        ]
        rows.append(list(map(float, row)))
    return rows


def _ending(text: str) -> str:
    """The closing punctuation mark, or "open" if there is none."""
    last = text.rstrip("\"'”) ")[-1:].translate(_PLAIN_ENDINGS)
    return last if last and last in "?!.:" else "open"


def _shape(word: str) -> str:
    """Keep a function word, and reduce any other to its ending: "walked" gives "-ed", and "cat" gives "-"."""
    if word in _PLAIN_FUNCTION_WORDS:
        return word
    return next((f"-{end}" for end in ("ed", "ing", "ly", "s", "0") if word.endswith(end)), "-")


@lru_cache(maxsize=20_000)
def _of_word(word: str) -> list[int]:
    """The buckets of a word and of its four-character runs, which a misspelling mostly shares with the right word."""
    marked = f"<{word[:20]}>"
    return hashed([marked, *(f"run {marked[i : i + 4]}" for i in range(len(marked) - 3) if len(word) > 3)])
