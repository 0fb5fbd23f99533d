"""`citebag import`."""

from pathlib import Path

import click

from citebag.cli.common import open_archive, say, say_table
from citebag.cli.progress import byte_progress
from citebag.exchange.bundle.importing import import_bundle
from citebag.exchange.bundle.reading import open_bundle
from citebag.store.sessions import get_session
from citebag.store.workspaces import workspace_names


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
def import_file(file: Path) -> None:
    """Verify a bundle, then add its sessions to the archive.

    They get a workspace of their own, and their pages never stand in for live ones.
    """
    file = file.expanduser()
    with open_bundle(file) as bundle:
        size = bundle.bytes
    del bundle  # a large one's directory would be in memory twice
    archive = open_archive(create=True)
    with byte_progress("Importing", lambda: 2 * size) as advance:
        imported = import_bundle(archive, file, advance)
    names = workspace_names(archive)
    sessions = filter(None, (get_session(archive, each) for each in imported.sessions))
    rows = ((each.id, each.calls, names.get(each.workspace), each.name) for each in sessions)
    say_table(("SESSION", "CALLS", "WORKSPACE", "NAME"), rows)
    added = f"{imported.new_records:,} new records" if imported.new_records else "nothing new"
    say(f"\nImported {added} from the bundle {imported.hash}.")
