"""The options that commands share, and how to open the `Camer` that they describe."""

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
    """The values of the shared options.

    An option given after the command overrides one given before it, and both override the environment.
    """

    given: dict[str, str] = field(default_factory=dict)
    json: bool = False

    def optional(self, name: str) -> str | None:
        """Return the option's value from the command line, or else from its CAMER_* variable."""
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
        """Open the store. `create` allows a new one, and `embeds` says that the command needs the embedder."""
        if not create and (path := self.store_path) and not (path.is_dir() or (path.exists() and path.stat().st_size)):
            shown = "that path" if re.search("[=@]", str(path)) else path  # a mistyped URL may hold a password
            raise StoreError(f"There is no store at {shown}. Check --store; remember, import and load create one.")
        # An application's queued `remember_later` calls should be processed with its own settings and models. So they
        # are left alone, except by the commands that store messages themselves (those that pass `create`).
        settings = replace(settings or Settings(), resume_queued=create)
        embedder = self.optional("embedder") if embeds else None
        return Camer(self._required("store"), embedder=embedder, llm=self.given.get("llm"), settings=settings)


pass_options = click.make_pass_decorator(Options, ensure=True)


def _save_option(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    """Save an option's value in the shared `Options`. This is a click callback."""
    options = context.ensure_object(Options)
    if value is None:
        return
    # `--user "$UNSET"` must fail, instead of falling back on another user or store.
    if not value.strip():
        raise click.BadParameter("it is empty.")
    options.given[str(parameter.name)] = value


def _save_json_flag(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.ensure_object(Options).json |= value


def _parse_pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    """Merge the values of a repeated option, each KEY=VALUE or a JSON object, into one dict."""
    merged: dict[str, Any] = {}
    for value in values:
        key, _equals, text = value.partition("=")
        if value.startswith("{"):
            try:
                pairs = json.loads(value)
            except (ValueError, RecursionError) as error:
                raise click.BadParameter(f"it is not valid JSON: {error}.") from error
        elif key.strip() and text.strip():  # "project=$UNSET" must fail, or projects would get mixed
            pairs = {key: text}
        else:
            raise click.BadParameter("write KEY=VALUE, such as project=shop, or a JSON object.")
        if repeated_keys := merged.keys() & pairs.keys():
            raise click.BadParameter(f"the key {min(repeated_keys)!r} is given twice.")
        merged |= pairs
    return merged


def _pairs_option(name: str, help: str) -> Callable[[Command], Command]:
    help = f"{help} Repeatable. A JSON object works too."
    return click.option(name, multiple=True, metavar="KEY=VALUE", help=help, callback=_parse_pairs)


def _option(name: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, metavar=metavar, help=help, callback=_save_option, expose_value=False)


store_option = _option("--store", "PATH|URL", "A SQLite file, or a postgresql:// or chroma:// URL. [env: CAMER_STORE]")
user_option = _option("--user", "ID", "Whose memories. [env: CAMER_USER]")
embedder_option = _option("--embedder", "MODEL", "The store's embedder, if not the default. [env: CAMER_EMBEDDER]")
llm_option = _option("--llm", "openai:MODEL", "Let this LLM review what is kept. It is sent the text.")
shared_option = click.option(
    "--shared", multiple=True, metavar="ID", help="Search this id's memories too, such as a team's. Repeatable."
)
where_option = _pairs_option("--where", "Only the memories with this metadata.")
metadata_option = _pairs_option("--metadata", "Tag what is stored, such as with its project.")
json_option = click.option("--json", is_flag=True, help="Print JSON.", callback=_save_json_flag, expose_value=False)


def for_a_user(command: Callable[..., None]) -> Callable[..., None]:
    """Accept --store, --user and --json, and pass the command its `Options`."""
    return store_option(user_option(json_option(pass_options(command))))
