"""The `demo` command. Its story is in demo_tour.py, which is too heavy to import for `--help`."""

import click


@click.command()
def demo() -> None:
    """Take an offline tour: record a search, lose the site, replay.

    \b
    citebag demo
    """
    from citebag.cli.demo_tour import tour

    tour()
