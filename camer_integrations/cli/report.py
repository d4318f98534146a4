"""`report`: a user's memories as one HTML file, made from the files in page/."""

import base64
import hashlib
import html
from datetime import UTC, datetime
from importlib import resources
from pathlib import Path
from string import Template

import click

from camer_integrations import Camer
from camer_integrations.cli import files
from camer_integrations.cli.options import Options, for_a_user
from camer_integrations.cli.terminal import counted, fields_of, print_outcome, printable, to_json


@click.command(short_help="Write the user's memories as one HTML page.")
@click.option("-o", "--output", type=files.OUTPUT, default="camer-report.html", show_default=True, help="The file.")
@for_a_user
def report(options: Options, output: Path) -> None:
    """Write one HTML file with the user's memories, to search and sort, with weights, factors, history and a timeline.

    It needs no server and loads nothing from elsewhere.
    """
    user = options.user
    with options.open() as camer:
        memories = _with_history(camer, user)
    files.write_private(output, [_page(user, memories)], options.store_path)
    if output != files.STDOUT:
        outcome = {"user_id": user, "memories": len(memories), "path": str(output)}
        print_outcome(options.json, outcome, f"Wrote {counted(len(memories))} to {output}.")


def _with_history(camer: Camer, user: str) -> list[dict[str, object]]:
    # The export tells which have a history, which spares a served store a round trip for every memory.
    revised = {record["id"] for record in camer.export(user_id=user) if record.get("history")}
    return [
        fields_of(memory) | {"history": camer.history(memory.id, user_id=user) if memory.id in revised else []}
        for memory in camer.memories(user_id=user)
    ]


def _page(user: str, memories: list[dict[str, object]]) -> str:
    folder = resources.files(__package__) / "page"
    markup, style, script = ((folder / f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    return Template(markup).substitute(
        user=html.escape(printable(user)),
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        data=to_json(memories).replace("<", "\\u003c"),  # no text can end the script element
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
    )


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
