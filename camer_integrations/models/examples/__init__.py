"""The example sentences that the classifier is fitted on. All are model-written and model-labelled."""

import hashlib
from importlib.resources import files

Labelled = tuple[str, tuple[str, ...]]
"""A sentence, and the labels of which one is right."""

KINDS = (
    *("fact", "preference", "health", "event", "plan", "instruction", "answer"),
    *("chatter", "task", "question", "document", "roleplay", "passing", "forget", "advice"),
)
_MARKED_KINDS = ("fact", "preference", "health", "event", "question")  # their files give any attribute after a tab


def _rows(name: str) -> list[list[str]]:
    return [line.split("\t") for line in files(__name__).joinpath(name).read_text(encoding="utf-8").splitlines()]


def foreign_examples() -> list[str]:
    """Sentences in languages other than English."""
    return [text for _, _, text in _rows("languages.tsv")]


def need_examples() -> list[tuple[str, str]]:
    """Requests for advice, each with a statement that its answer must respect."""
    return [(request, statement) for request, statement in _rows("needs.tsv")]


def kind_examples() -> list[Labelled]:
    """Sentences with their kinds."""
    listed: list[Labelled] = [(row[0], (kind,)) for kind in KINDS if kind != "advice" for row in _rows(f"{kind}.txt")]
    for request, statement in need_examples():
        listed += [(request, ("advice",)), (statement, ("fact", "preference", "health"))]
    listed += [(text, (kind,)) for kind, _, text in _rows("languages.tsv")]
    for _, text in _rows("attributes.tsv"):
        if text.endswith((".", "。")):
            listed.append((text, ("fact", "preference", "event", "plan")))
        elif text.endswith(("?", "？")):
            listed.append((text, ("question",)))
    return listed


def attribute_examples() -> list[Labelled]:
    """Sentences with the attribute, such as home or job, whose one current value they give or ask for."""
    listed: list[Labelled] = [(row[-1], (row[-2],)) for row in _rows("attributes.tsv") + _rows("languages.tsv")]
    marked = (row for kind in _MARKED_KINDS for row in _rows(f"{kind}.txt"))
    return listed + [(text, (*mark,) or ("none",)) for text, *mark in marked]


def digest() -> str:
    names = sorted(file.name for file in files(__name__).iterdir() if file.name.endswith(("txt", "tsv")))
    texts = (files(__name__).joinpath(name).read_text(encoding="utf-8") for name in names)  # whatever the line ends
    return hashlib.sha256("".join(texts).encode()).hexdigest()
