"""`report`: a user's memories as one HTML file."""

from datetime import UTC, datetime
from pathlib import Path

import click

from camer_integrations import NotFoundError
from camer_integrations.cli import files
from camer_integrations.cli.options import Options, embedder_option, for_a_user
from camer_integrations.cli.page.document import document
from camer_integrations.cli.page.snapshot import Snapshot, version_of
from camer_integrations.cli.page.trial import trial
from camer_integrations.cli.terminal import counted, print_outcome


@click.command(short_help="Write the user's memories as one HTML page.")
@click.option("-o", "--output", type=files.OUTPUT, default="camer-report.html", show_default=True, help="The file.")
@click.option("--explain", metavar="TEXT", help="Also show what admission and recall would make of this message.")
@embedder_option
@for_a_user
def report(options: Options, output: Path, explain: str | None) -> None:
    """Write one HTML file with the user's profile and memories, hidden ones included, to search and sort.

    It is the page of 'camer ui', to read only. It needs no server and loads nothing from elsewhere.
    """
    user = options.user
    with options.open(embeds=bool(explain)) as camer:
        if (version := version_of(camer, user)) is None:
            raise NotFoundError(f"The store has no user {user!r}, so nothing was written. See 'camer users'.")
        count = camer.count(user_id=user)
        data = {
            "user_id": user,
            "written": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
            "changes": Snapshot.take(camer, user, version).for_page(camer),
            "trial": explain and trial(camer, user, explain),
        }
    files.write_private(output, [document(data)], options.store_path)
    if output != files.STDOUT:
        outcome = {"user_id": user, "memories": count, "path": str(output)}
        print_outcome(options.json, outcome, f"Wrote {counted(count)} to {output}.")
