"""The example sentences that the classifier is fitted on. All are model-written and model-labelled."""

import hashlib
from importlib.resources import files

Labelled = tuple[str, tuple[str, ...]]
"""A sentence, and the labels of which one is right."""

KINDS = (
    *("fact", "preference", "health", "event", "plan", "instruction", "answer"),
    *("chatter", "task", "question", "document", "roleplay", "passing", "forget", "advice"),
)


def _lines(name: str) -> list[str]:
    return files(__name__).joinpath(name).read_text(encoding="utf-8").splitlines()


def _pairs(name: str) -> list[tuple[str, str]]:
    return [(left, right) for left, right in (line.split("\t") for line in _lines(name))]


def need_examples() -> list[tuple[str, str]]:
    """Requests for advice, each with a statement that its answer must respect."""
    return _pairs("needs.tsv")


def kind_examples() -> list[Labelled]:
    """Sentences with their kinds."""
    listed: list[Labelled] = [(text, (kind,)) for kind in KINDS if kind != "advice" for text in _lines(f"{kind}.txt")]
    for request, statement in need_examples():
        listed += [(request, ("advice",)), (statement, ("fact", "preference", "health"))]
    for text, _ in attribute_examples():
        if text.endswith((".", "。")):
            listed.append((text, ("fact", "preference", "event", "plan")))
        elif text.endswith(("?", "？")):
            listed.append((text, ("question",)))
    return listed


def attribute_examples() -> list[Labelled]:
    """Sentences with the attribute, such as home or job, whose one current value they give or ask for."""
    return [(text, (attribute,)) for attribute, text in _pairs("attributes.tsv")]


def digest() -> str:
    data = sorted(
        (file.name, file.read_bytes()) for file in files(__name__).iterdir() if file.name.endswith(("txt", "tsv"))
    )
    return hashlib.sha256(b"".join(content for _, content in data)).hexdigest()
