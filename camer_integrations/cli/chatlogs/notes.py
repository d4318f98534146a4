"""Markdown or plain notes, such as an agent's MEMORY.md: each item, paragraph or table row is a memory."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from camer_integrations import InputError
from camer_integrations.cli.chatlogs.formats import READABLE
from camer_integrations.cli.chatlogs.sources import Source
from camer_integrations.common.validation import MAX_TEXT

SUFFIXES = (".md", ".markdown", ".txt")

# A label is a heading or an introducing line. It is repeated in each note under it, so it is cut to this many
# characters.
_MAX_LABEL = 100
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*?\n---$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_TYPED_BULLET = re.compile(r"^([ \t]*)[•◦▪–][ \t]", re.MULTILINE)
# A top heading such as "Memory" or "NOTES.md" only names the file, so it is not used as a label.
_TITLE_OF_THE_FILE = re.compile(r"\b(?:memory|memories|notes)\b|\.md\b", re.IGNORECASE)
_SPEAKERS = [
    re.compile(rf"^[#*> ]*(?:{names})(?: said)?\**(?::|$)", re.IGNORECASE | re.MULTILINE)
    for names in ("user|you|human|me", "assistant|ai|chatgpt|claude|gemini")
]


class Notes(NamedTuple):
    texts: list[str]
    at: datetime | None


def read(source: Source) -> Notes:
    text = unicodedata.normalize("NFC", source.text)
    if len(text) > MAX_TEXT:
        raise InputError(f"{source.name} has {len(text):,} characters; the limit for notes is {MAX_TEXT:,}. Split it.")
    if "\0" in text:
        raise InputError(f"{source.name} is not UTF-8 text. Save it as UTF-8. {READABLE}")
    # Refuse a pasted chat, because the assistant's words would be stored as facts about the user.
    if all(len(speaker.findall(text)) > 1 for speaker in _SPEAKERS):
        raise InputError(f"{source.name} looks like a chat, not like notes. Export the chat as JSON. {READABLE}")
    # Inline markup is not parsed, so a note keeps its exact text. Indented text is not taken for code.
    parser = MarkdownIt("js-default", {"html": True}).disable(["inline", "code", "reference"])
    tree = SyntaxTreeNode(parser.parse(_TYPED_BULLET.sub(r"\1- ", _FRONT_MATTER.sub("", text))))
    if not (texts := list(_extract_notes(tree.children, []))):
        raise InputError(f"{source.name} holds no notes. {READABLE}")
    return Notes(texts, source.modified_at)


def _extract_notes(blocks: Sequence[SyntaxTreeNode], outer_labels: list[str]) -> Iterator[str]:
    """Yield the notes, each prefixed with its labels, since "peanuts" means little without "Allergies"."""
    headings: dict[str, str] = {}
    lead_in: list[str] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.type == "heading":
            headings = {tag: heading for tag, heading in headings.items() if tag < block.tag}
            if not (block.tag == "h1" and _TITLE_OF_THE_FILE.search(_text(block))):
                headings[block.tag] = _text(block)
            continue
        labels, lead_in = [*outer_labels, *headings.values(), *lead_in], []
        if block.type == "paragraph":
            text = _text(block)
            if following and _introduces(block, following):
                lead_in = [text]
            if not (lead_in and text.rstrip("*_").endswith(":")):
                yield from (_prefix_labels(labels, line) for line in _split_paragraph(block))
        elif block.type == "table":
            yield from (_prefix_labels(labels, row) for row in _rows(block))
        elif block.children:
            yield from _extract_notes(block.children, labels)
        elif text := (_COMMENT.sub("", block.content) if block.type == "html_block" else block.content).strip():
            yield _prefix_labels(labels, text)


def _introduces(paragraph: SyntaxTreeNode, following: SyntaxTreeNode) -> bool:
    """Return whether the paragraph is a label for the list, code block or table that follows it."""
    text = _text(paragraph)
    is_an_item = paragraph.parent is not None and paragraph.parent.type == "list_item"
    has_details = following.type in ("bullet_list", "ordered_list", "fence", "table")
    return has_details and len(text) <= _MAX_LABEL and (is_an_item or text.rstrip("*_").endswith(":"))


def _split_paragraph(paragraph: SyntaxTreeNode) -> list[str]:
    """Return each line of a paragraph if the lines stand alone, or the whole paragraph if it was only wrapped."""
    lines = [line.strip() for line in paragraph.children[0].content.split("\n")]
    endings = {line.endswith((".", "!", "?", "。")) for line in lines}
    stand_alone = paragraph.level == 0 and len(endings) == 1 and not any(line[:1].islower() for line in lines)
    return list(filter(None, lines if stand_alone else [_text(paragraph)]))


def _rows(table: SyntaxTreeNode) -> Iterator[str]:
    header, *rows = [[_text(cell) for cell in row.children] for section in table.children for row in section.children]
    for row in rows:
        if cells := [_prefix_labels([name], cell) for name, cell in zip(header, row, strict=True) if cell]:
            yield "; ".join(cells)


def _text(block: SyntaxTreeNode) -> str:
    return " ".join(block.children[0].content.split())


def _prefix_labels(labels: list[str], text: str) -> str:
    return ": ".join([*filter(None, (label[:_MAX_LABEL].strip("*_:. ") for label in labels)), text])
