"""Split a message into sentences, and mark those that their form alone rules out: code, quotations and secrets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from camer_integrations.language.quoting import CLOSE, OPEN, PROFILE, QUOTED
from camer_integrations.language.secrets import MARK, redact
from camer_integrations.language.sentences import sentences
from camer_integrations.records import Code

# A block of recalled memories. If one comes back inside a message, it is called an echo.
_BLOCK = rf"{OPEN}.*?(?:{CLOSE}|\Z)"
_PRIVATE = r"<(?i:private)>.*?(?:</(?i:private)>|\Z)"
# Spans that are refused whole. Each outer group is named after its refusal code.
_BLOCKS = re.compile(
    rf"(?P<echo>{_BLOCK})|(?P<private>{_PRIVATE})|(?P<code>```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z))"
    r"""|(?P<pasted>\"\"\".*?(?:\"\"\"|\Z)|(?<![^\s:])"[^"]{100,20000}"|“[^“”]{100,20000}”"""
    # A pair of tags counts only if it holds three or more words.
    r"|<(?P<tag>[a-zA-Z][\w-]{2,30})>(?=\s{0,99}(?:[^<\s]{1,99}\s{1,99}){2}\S)[^<]{1,20000}</(?P=tag)>"
    r"""|(?:(?<!\w )“|^"|(?<=[:?.] )")[^"“”]{25,100}["”](?![^\S\n]+[a-z]))""",
    re.DOTALL | re.MULTILINE,
)
_CODE_OF: dict[str, Code] = {"echo": "echo", "private": "private", "code": "code", "pasted": "pasted"}
# One line of a recalled block, such as: - 5 March 2026: "I'm allergic to shellfish."
_BLOCK_LINE = re.compile(r'\s*- \d\d? [A-Z][a-z]+ \d{4}[^:\n]{0,800}: [("]')
_ECHOED_LINE = re.compile(rf"{_BLOCK_LINE.pattern}|{re.escape(QUOTED)}|{re.escape(PROFILE)}")
_TOOL_LIST = re.compile(r'\[\{"id": "\w+", "date": ')  # what the memory tools return
# A line of a pasted chat log: a time, and then a name.
_TRANSCRIPT_LINE = re.compile(r"\s*\[?(?:[\d./-]{6,10},? )?\d\d?:\d\d[\d: APM]{0,6}\]? (?:- )?<?[\w .]{1,30}[:>] ")
# A quotation counts as pasted text only when the message has other words too.
_ALL_IN_QUOTES = re.compile(r'\s*["“]([^"“”\n]{1,200})["”]\s*')
# What a chat gateway puts first: "[Slack #ops 09:14]", or the message that is being replied to.
_ENVELOPE = re.compile(r"\s*(?:\[(?=[^\]\n]{0,99} )(?=[^\]\n]{0,99}[\d#@:])[^\]\n]{1,500}](?!\()\s*){1,3}(?=\S)")
_CODE_LINE = re.compile(
    r"(?: {4}|\t)\s*[^-*\s\d]|\s*(?:#|//|/\*|\$ |[{}\]]|<[a-zA-Z/!?]|\"[\w-]{1,60}\":|[\w.\[\]]{1,60} ?[-+:]?= ?\S)"
)
_CLAUSE_END = re.compile(r"(?<=[,;，])\s+|(?<=，)|\s(?=(?:and|but|so|also|anyway|btw) )")
# In a sentence with no punctuation, where the words about a secret begin: before "my" in "… my pin is [secret]".
_SECRET_PHRASE_START = re.compile(r"\s(?=(?:my|our|the)(?: \S+){0,4}? \[secret])", re.IGNORECASE)
# After a heading such as "About me:", and from a "by the way", the words are the speaker's own again.
_OWN_HEADING = re.compile(r"\babout (?:me|myself|us):$", re.IGNORECASE)
_ASIDE = re.compile(r"(?:by the way|btw)\b", re.IGNORECASE)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d\d?[.)])\s+")


class Sentence(NamedTuple):
    """A sentence, or a refused line or block. `line` and `paragraph` only show which sentences belong together."""

    text: str
    line: int
    paragraph: int
    refusal: Code | None = None
    """Why it cannot be a memory, or None if it may be one."""


def sentences_of(content: str) -> list[Sentence]:
    """The message's sentences in order, with secrets redacted."""
    found: list[Sentence] = []
    paragraph = 0
    for line, (text, refusal) in enumerate(_lines(redact(content))):
        if not text.strip():
            paragraph += 1
        elif refusal:
            found.append(Sentence(text.strip(), line, paragraph, refusal))
        else:
            parts = [part for sentence in sentences(_BULLET.sub("", text)) for part in _split_around_secrets(sentence)]
            found += [Sentence(part, line, paragraph, "secret" if MARK in part else None) for part in parts]
    return found


def stretches(found: list[Sentence]) -> Iterator[list[Sentence]]:
    """Split the sentences into runs that are all refused or all unrefused. The reader reads each run separately.

    A line after "About me:", or one that opens with "by the way", also starts a run, so that pasted text above it does
    not make it look pasted too.
    """
    stretch: list[Sentence] = []
    for sentence in found:
        last = stretch[-1] if stretch else sentence
        starts_anew = sentence.line > last.line and (_OWN_HEADING.search(last.text) or _ASIDE.match(sentence.text))
        if starts_anew or bool(sentence.refusal) != bool(last.refusal):
            yield stretch
            stretch = []
        stretch.append(sentence)
    yield from filter(None, [stretch])


def clauses_of(text: str) -> list[str]:
    """Split a text into clauses. Punctuation and conjunctions are kept, so the clauses can be joined again."""
    return [clause for line in text.splitlines() for s in sentences(line) for clause in _CLAUSE_END.split(s) if clause]


def without_private(text: str, stand_in: str = "") -> str:
    """The text with each <private> block replaced by `stand_in`."""
    return re.sub(_PRIVATE, stand_in, text, flags=re.DOTALL)


def without_echoes(text: str) -> str:
    """The text without private blocks and recalled memories. An archived copy of a memory would outlive it."""
    outside = re.sub(_BLOCK, "", without_private(text), flags=re.DOTALL)
    return "\n".join(line for line in outside.splitlines() if not (_BLOCK_LINE.match(line) or _TOOL_LIST.search(line)))


def _lines(content: str) -> Iterator[tuple[str, Code | None]]:
    """Each line or block of the message, with its refusal code if it has one."""
    if (envelope := _ENVELOPE.match(content)) and content[envelope.end()] != "[":
        content = content[envelope.end() :]
    if quoted_whole := _ALL_IN_QUOTES.fullmatch(content):
        content = quoted_whole[1]
    start = 0
    for block in _BLOCKS.finditer(content):
        yield from _plain_lines(content[start : block.start()])
        yield block[0], _CODE_OF[str(block.lastgroup)]
        start = block.end()
    yield from _plain_lines(content[start:])


def _plain_lines(text: str) -> Iterator[tuple[str, Code | None]]:
    """The same as `_lines`, for the text between blocks. A sentence that was wrapped over lines is joined again."""
    lines = text.strip().splitlines()
    wrapped = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if line.lstrip().startswith(">") or (len(lines) > 1 and _TRANSCRIPT_LINE.match(line)):
            yield line, "pasted"
        elif _ECHOED_LINE.match(line):
            yield line, "echo"
        elif not wrapped and (_ends_as_code(line) or (len(lines) > 1 and _CODE_LINE.match(line))):
            yield line, "code"
        elif len(line) > 55 and len(wrapped) < 1000 and line[-1] not in ".!?:" and following[:1].islower():
            wrapped += f"{line.rstrip()} "  # a sentence that was wrapped over lines
        else:
            yield wrapped + line, None
            wrapped = ""


def _ends_as_code(line: str) -> bool:
    ending = line.rstrip()
    return (ending.endswith("{") and not ending.endswith(":{")) or (
        (ending.endswith("}") and "{" in ending) or (ending.endswith(");") and bool(re.search(r"\w\(", ending)))
    )


def _split_around_secrets(sentence: str) -> list[str]:
    """Split a sentence into what comes before its secrets, the clauses with them, and what comes after.

    Only the middle part is refused, since the others may be worth keeping.
    """
    if MARK not in sentence:
        return [sentence]
    clause_ends = [match.end() for match in _CLAUSE_END.finditer(sentence)]
    first, last = sentence.index(MARK), sentence.rindex(MARK)
    start = max((end for end in clause_ends if end <= first), default=0)
    if (owner := _SECRET_PHRASE_START.search(sentence, start, first + len(MARK))) and len(
        sentence[start : owner.end()].split()
    ) > 2:
        start = owner.end()
    stop = min((end for end in clause_ends if end > last), default=len(sentence))
    parts = (sentence[:start].rstrip(" ,;，"), sentence[start:stop].strip(), sentence[stop:].strip())
    return [part for part in parts if re.search(r"\w", part)]
