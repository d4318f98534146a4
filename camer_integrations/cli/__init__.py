"""The `camer` command. docs/cli.md describes it; nothing here but `main` is public."""

import click

from camer_integrations.cli import asking, backups, importing, managing, report, serving
from camer_integrations.cli.bench import bench
from camer_integrations.cli.failures import OneLineErrors
from camer_integrations.cli.options import embedder_option, json_option, store_option, user_option

__all__ = ["main"]


@click.group("camer", cls=OneLineErrors, context_settings={"help_option_names": ["-h", "--help"]})
@store_option
@user_option
@embedder_option
@json_option
@click.version_option(package_name="camer-integrations", prog_name="camer")
def main() -> None:
    """See and manage what Camer remembers.

    \b
      export CAMER_STORE=memory.db CAMER_USER=ana
      camer remember "I'm allergic to shellfish."
      camer search "What should I cook tonight?"

    The options below can stand before or after the command.
    """


for _command in (
    asking.remember,
    asking.search,
    asking.profile,
    asking.explain,
    managing.list_memories,
    managing.users,
    managing.forget,
    managing.pin,
    managing.erase,
    managing.sweep,
    backups.export,
    backups.load,
    importing.import_log,
    report.report,
    serving.ui,
    serving.mcp,
    bench,
):
    main.add_command(_command)
