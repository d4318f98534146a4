"""Put the page together. It is one document, and its policy lets it load and run nothing else."""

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
    """`data` is what start.js begins with. Only a live page may call the server that it came from."""
    folder = resources.files(__package__)
    markup, style, *scripts = ((folder / name).read_text("utf-8") for name in ("page.html", "page.css", *_SCRIPTS))
    script = "\n".join(['"use strict";', *scripts])
    return Template(markup).substitute(
        data=to_json(data).replace("<", "\\u003c"),  # no text can end the script element
        connect="self" if data.get("live") else "none",
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
    )


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
