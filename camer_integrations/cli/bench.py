"""`camer bench`. Each command imports its experiment when it runs, so that `camer --help` stays quick."""

import click


@click.group()
def bench() -> None:
    """Reproduce the papers' experiments, and measure speed."""
