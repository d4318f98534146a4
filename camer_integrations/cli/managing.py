"""`list`, `users`, `forget`, `pin`, `erase` and `sweep`. None needs an embedder."""

import sys
from typing import Any

import click

from camer_integrations import Camer, Memory, NotFoundError
from camer_integrations.cli.options import (
    Options,
    for_a_user,
    json_option,
    pass_options,
    store_option,
    user_option,
    where_option,
)
from camer_integrations.cli.terminal import counted, print_json, print_line, print_outcome, print_table, wording

_ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)


@click.command("list")
@where_option
@for_a_user
def list_memories(options: Options, where: dict[str, Any]) -> None:
    """Show the user's memories, in the order stored."""
    user = options.user
    with options.open() as camer:
        memories = camer.memories(user_id=user, where=where)
    if options.json:
        print_json(memories)
    elif memories:
        rows = [
            (m.id, str(m.said_at.date()), "pinned" if m.pinned else f"{m.weight:.2f}", wording(m)) for m in memories
        ]
        print_table(("Id", "Said", "Weight", "Memory"), rows)
    else:
        print_line(f"The user {user!r} has no memories{' with that metadata' if where else ''}.")


@click.command()
@store_option
@user_option
@json_option
@pass_options
def users(options: Options) -> None:
    """Show the ids of all the store's users."""
    with options.open() as camer:
        ids = camer.users()
    if options.json:
        print_json(ids)
        return
    for user in ids:
        print_line(user)
    if not ids:
        click.echo("The store has no users.", err=True)


@click.command()
@_ids_argument
@for_a_user
def forget(options: Options, ids: tuple[str, ...]) -> None:
    """Delete memories, with their history."""
    user = options.user
    with options.open() as camer:
        memories = _get_all_or_raise(camer, ids, user)
        for memory in memories:
            camer.forget(memory.id, user_id=user)
    print_outcome(options.json, {"forgotten": [m.id for m in memories]}, f"Forgot {counted(len(memories))}.")


@click.command()
@_ids_argument
@click.option("--unpin", is_flag=True, help="Let them decay again.")
@for_a_user
def pin(options: Options, ids: tuple[str, ...], unpin: bool) -> None:
    """Keep memories from decaying or being evicted."""
    user = options.user
    with options.open() as camer:
        changed = [camer.update(m.id, user_id=user, pinned=not unpin) for m in _get_all_or_raise(camer, ids, user)]
    print_outcome(options.json, changed, f"{'Unpinned' if unpin else 'Pinned'} {counted(len(changed))}.")


@click.command()
@click.option("-y", "--yes", is_flag=True, help="Do not ask. Needed when there is no terminal.")
@click.option("--nested", is_flag=True, help="Also every id that goes on from it with a full stop, as namespaces do.")
@for_a_user
def erase(options: Options, yes: bool, nested: bool) -> None:
    """Delete all that the store has of the user. Asks first."""
    user = options.user
    with options.open() as camer:
        ids = [other for other in camer.users() if other == user or (nested and other.startswith(f"{user}."))]
        count, nested_count = sum(camer.count(user_id=other) for other in ids), len(ids) - (user in ids)
        whom = f"the user {user!r}" + (f", {counted(nested_count, 'id', 'ids')} under it," if nested_count else "")
        if not yes:
            _confirm(f"Erase {whom} and their {counted(count)}? This cannot be undone.")
        camer.erase(user_id=user, nested=nested)
    sentence = f"Erased {whom} and their {counted(count)}." if ids else f"There was no user {user!r}."
    print_outcome(options.json, {"user_id": user, "erased": count}, sentence)


@click.command(short_help="Delete what has expired, for every user.")
@store_option
@json_option
@pass_options
def sweep(options: Options) -> None:
    """Delete what has expired or been hidden for too long, for every user. Other processes can go on writing."""
    with options.open() as camer:
        count = camer.sweep()
    print_outcome(options.json, {"deleted": count}, f"Deleted {counted(count)}.")


def _get_all_or_raise(camer: Camer, ids: tuple[str, ...], user: str) -> list[Memory]:
    """Fetch the memories, or raise if any id is unknown, so that the command stops before it changes anything."""
    memories = camer.get(dict.fromkeys(ids).keys(), user_id=user)
    if missing := set(ids) - {memory.id for memory in memories}:
        raise NotFoundError(
            f"The user {user!r} has no memory with the id {min(missing)!r}, so nothing was changed. "
            "'camer list' shows the ids."
        )
    return memories


def _confirm(question: str) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise click.ClickException("Nothing was erased: there is no terminal to ask in. Pass --yes to go ahead.")
    if not click.confirm(question, err=True):
        raise click.ClickException("Nothing was erased.")
