"""The options that commands share, and the `Camer` that they name."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import click

from camer_integrations import Camer, Settings, StoreError

Command = TypeVar("Command", bound=Callable[..., Any])


@dataclass(slots=True)
class Options:
    """An option after the command wins over one before it, and that over the environment."""

    given: dict[str, str] = field(default_factory=dict)
    json: bool = False

    def optional(self, name: str) -> str | None:
        return self.given.get(name, os.environ.get(f"CAMER_{name.upper()}") or None)

    def _required(self, name: str) -> str:
        if (value := self.optional(name)) is None:
            raise click.UsageError(f"Give --{name} or set CAMER_{name.upper()}.")
        return value

    @property
    def user(self) -> str:
        return self._required("user")

    @property
    def store_path(self) -> Path | None:
        """The SQLite file or Chroma folder; None for a store that is not on this disk."""
        store = re.sub(r"^chroma://(?:/?(?=[A-Za-z]:[/\\])|(?=[/.~]))", "", self._required("store"))
        return None if store == ":memory:" or "://" in store else Path(store).expanduser()

    def open(self, *, create: bool = False, embeds: bool = False, settings: Settings | None = None) -> Camer:
        if not create and (path := self.store_path) and not (path.is_dir() or (path.exists() and path.stat().st_size)):
            shown = "that path" if re.search("[=@]", str(path)) else path  # a mistyped URL may hold a password
            raise StoreError(f"There is no store at {shown}. Check --store; remember, import and load create one.")
        # What an application has queued is for its own settings and models, unless this command stores messages too.
        settings = replace(settings or Settings(), resume_queued=create)
        embedder = self.optional("embedder") if embeds else None
        return Camer(self._required("store"), embedder=embedder, llm=self.given.get("llm"), settings=settings)


pass_options = click.make_pass_decorator(Options, ensure=True)


def _keep(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    options = context.ensure_object(Options)
    if value is None:
        return
    if not value.strip():  # an unset shell variable must not fall back on another store or user
        raise click.BadParameter("it is empty.")
    options.given[str(parameter.name)] = value


def _keep_json(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.ensure_object(Options).json |= value


def _keys_and_values(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for value in values:
        key, _equals, text = value.partition("=")
        if value.startswith("{"):
            try:
                pairs = json.loads(value)
            except (ValueError, RecursionError) as error:
                raise click.BadParameter(f"it is not valid JSON: {error}.") from error
        elif key.strip() and text.strip():  # an unset shell variable must not mix projects
            pairs = {key: text}
        else:
            raise click.BadParameter("write KEY=VALUE, such as project=shop, or a JSON object.")
        if twice := found.keys() & pairs.keys():
            raise click.BadParameter(f"the key {min(twice)!r} is given twice.")
        found |= pairs
    return found


def _pairs_option(name: str, help: str) -> Callable[[Command], Command]:
    help = f"{help} Repeatable. A JSON object works too."
    return click.option(name, multiple=True, metavar="KEY=VALUE", help=help, callback=_keys_and_values)


def _option(name: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, metavar=metavar, help=help, callback=_keep, expose_value=False)


store_option = _option("--store", "PATH|URL", "A SQLite file, or a postgresql:// or chroma:// URL. [env: CAMER_STORE]")
user_option = _option("--user", "ID", "Whose memories. [env: CAMER_USER]")
embedder_option = _option("--embedder", "MODEL", "The store's embedder, if not the default. [env: CAMER_EMBEDDER]")
llm_option = _option("--llm", "openai:MODEL", "Let this LLM review what is kept. It is sent the text.")
shared_option = click.option(
    "--shared", multiple=True, metavar="ID", help="Search this id's memories too, such as a team's. Repeatable."
)
where_option = _pairs_option("--where", "Only the memories with this metadata.")
metadata_option = _pairs_option("--metadata", "Tag what is stored, such as with its project.")
json_option = click.option("--json", is_flag=True, help="Print JSON.", callback=_keep_json, expose_value=False)


def for_a_user(command: Callable[..., None]) -> Callable[..., None]:
    """Accept --store, --user and --json, and pass the command its `Options`."""
    return store_option(user_option(json_option(pass_options(command))))
