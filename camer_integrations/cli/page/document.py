"""Assemble the page as one HTML document, whose Content Security Policy lets it load and run nothing else."""

import base64
import hashlib
from collections.abc import Mapping
from importlib import resources
from string import Template

from camer_integrations.cli.terminal import to_json

_SCRIPTS = (
    *("elements.js", "address.js", "memories.js", "cards.js", "mending.js", "overview.js", "timeline.js"),
    *("list.js", "trial.js", "views.js", "live.js", "start.js"),
)


def document(data: Mapping[str, object]) -> str:
    """Return the HTML, with `data` embedded for start.js. Only a live page is allowed to call its server."""
    folder = resources.files(__package__)
    markup, style, *scripts = ((folder / name).read_text("utf-8") for name in ("page.html", "page.css", *_SCRIPTS))
    script = "\n".join(['"use strict";', *scripts])
    return Template(markup).substitute(
        data=to_json(data).replace("<", "\\u003c"),  # so that a stored "</script>" cannot end the element
        connect="self" if data.get("live") else "none",
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
    )


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
