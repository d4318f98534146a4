"""Split a line into sentences short enough for one vector each."""

import re

import sentencex

MAX_SENTENCE = 600  # characters


def pieces(text: str, limit: int) -> list[str]:
    """Cut the text into pieces of at most `limit` characters, at a full stop, comma or space where possible."""
    found, start = [], 0
    while len(text) - start > limit:
        cuts = (text.rfind(mark, start + limit // 2, start + limit) for mark in (". ", ", ", " "))
        end = next((cut + 1 for cut in cuts if cut >= 0), start + limit)
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]


def sentences(line: str) -> list[str]:
    # The segmenter's cost is kept linear by never giving it more than a few pages at once.
    line = re.sub(r"[^\S \n]", " ", line)  # the segmenter panics on some kinds of whitespace
    found = [sentence for chunk in pieces(line, 10_000) for sentence in sentencex.segment("en", chunk)]
    short = (piece.strip() for sentence in found for piece in pieces(sentence, MAX_SENTENCE))
    return [piece for piece in short if re.search(r"\w", piece)]
