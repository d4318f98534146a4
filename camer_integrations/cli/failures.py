"""Every failure ends as one line on stderr and a non-zero exit."""

import io
import sys
from typing import Any, NoReturn

import click

from camer_integrations import CamerError, ModelError
from camer_integrations.cli.terminal import printable

_INTERRUPTED = 130  # what shells report for Ctrl-C


class OneLineErrors(click.Group):
    def main(self, *args: Any, **options: Any) -> NoReturn:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # the terminal's encoding may lack some characters
        # Make click raise its errors instead of printing them. It still exits quietly on a closed pipe, and turns
        # Ctrl-C into Abort.
        options["standalone_mode"] = False
        try:
            status: object = super().main(*args, **options)
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            status = error.exit_code
        except click.UsageError as error:
            hint = f" See '{error.ctx.command_path} --help'." if error.ctx else ""
            _fail(error.format_message() + hint, error.exit_code)
        except click.ClickException as error:
            _fail(error.format_message(), error.exit_code)
        except click.Abort as error:
            _fail(str(error) or "Interrupted.", _INTERRUPTED)
        except Exception as error:
            _fail(_describe_error(error), 1)
        sys.exit(status if isinstance(status, int) else 0)


def _describe_error(error: Exception) -> str:
    if isinstance(error, ModelError) and error.__cause__ and str(error.__cause__) not in str(error):
        return f"{error} Cause: {error.__cause__}"
    return str(error) if isinstance(error, CamerError) else f"{type(error).__name__}: {error}"


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"Error: {printable(message)}", err=True)
    sys.exit(status)
