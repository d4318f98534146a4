"""`export` and `load`."""

from pathlib import Path

import click

from camer_integrations import InputError, NotFoundError
from camer_integrations.cli import files
from camer_integrations.cli.options import Options, embedder_option, for_a_user
from camer_integrations.cli.terminal import counted, print_outcome, to_json


@click.command()
@click.option("-o", "--output", type=files.OUTPUT, default="-", help="The file to write.  [default: standard output]")
@for_a_user
def export(options: Options, output: Path) -> None:
    """Write all that the store has of the user, as JSON Lines."""
    user = options.user
    with options.open() as camer:
        records = camer.export(user_id=user)
    if not records:  # a mistyped user must not replace a good backup with an empty one
        raise NotFoundError(f"The store has nothing of the user {user!r}. 'camer users' shows the ids.")
    files.write_private(output, (f"{to_json(record)}\n" for record in records), options.store_path)
    if output != files.STDOUT:
        count = records[0]["memories"]
        outcome = {"user_id": user, "memories": count, "path": str(output)}
        print_outcome(options.json, outcome, f"Exported {counted(count)} to {output}.")


@click.command(short_help="Add the memories of a file that export wrote.")
@click.argument("file", type=files.INPUT)
@embedder_option
@for_a_user
def load(options: Options, file: Path) -> None:
    """Add the memories of FILE, which export wrote. Repeating it adds nothing.

    They go to the user that they came from, unless --user names another.
    """
    values = [value for _, value in files.read_values(file)]
    records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    exported_user = records[0].get("user_id") if records and isinstance(records[0], dict) else None
    if exported_user is None:
        raise InputError(f"{file} does not start as an export does. For a chat log, use 'camer import'.")
    user = options.optional("user") or exported_user
    # A CAMER_USER left over in the shell must not mix two people's memories, so only --user can change the owner.
    if user != exported_user and "user" not in options.given:
        raise InputError(f"{file} is of the user {exported_user!r}, but CAMER_USER is {user!r}. Choose with --user.")
    with options.open(create=True, embeds=True) as camer:
        count = camer.load(records, user_id=user)
    sentence = f"Loaded {counted(count, 'new memory', 'new memories')} for the user {user!r}."
    print_outcome(options.json, {"user_id": user, "loaded": count}, sentence)
