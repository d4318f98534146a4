"""`ui` and `mcp`: the commands that keep running."""

import secrets
import socket
from contextlib import suppress
from typing import Any

import click

from camer_integrations.adapter_core.options import Scope
from camer_integrations.cli.options import (
    Options,
    embedder_option,
    metadata_option,
    pass_options,
    shared_option,
    store_option,
    user_option,
    where_option,
)
from camer_integrations.cli.page.actions import Actions
from camer_integrations.errors import needs_extra

_LOOPBACK = "127.0.0.1"


@click.command(short_help="See and mend memories in a browser.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port; by default a free one.")
@shared_option
@embedder_option
@store_option
@user_option
@pass_options
def ui(options: Options, port: int, shared: tuple[str, ...]) -> None:
    """Serve a page on this machine to see what Camer believes of a user, mend it, and try out a message.

    Whoever has the address that it prints can read and change the memories of every user in the store.
    """
    with needs_extra("ui"):
        from camer_integrations.cli.page.server import serve
    with options.open(embeds=True) as camer:
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise click.ClickException(f"Cannot listen on port {port}: {error.strerror}. Leave out --port.") from error
        with listener, suppress(KeyboardInterrupt):  # Ctrl-C is the normal way to stop the server
            token = secrets.token_urlsafe(24)
            click.echo(f"Open http://{_LOOPBACK}:{listener.getsockname()[1]}/?token={token}")
            click.echo("Stop with Ctrl-C.", err=True)
            serve(listener, Actions(camer, shared), token, options.optional("user"))


@click.command(short_help="Offer the user's memory to an MCP client.")
@shared_option
@where_option
@metadata_option
@embedder_option
@store_option
@user_option
@pass_options
def mcp(options: Options, shared: tuple[str, ...], where: dict[str, Any], metadata: dict[str, Any]) -> None:
    """Run an MCP server on standard input and output, with tools to remember, recall, list, correct and forget.

    The user, the shared scopes and the metadata are those given here. The model cannot choose others.
    """
    with needs_extra("mcp"):
        from camer_integrations.cli.mcp_server import server_for
    user, scope = options.user, Scope(shared, where, metadata).resolved()
    with options.open(create=True, embeds=True) as camer:
        server_for(camer, user, scope).run()
