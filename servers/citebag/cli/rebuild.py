"""`citebag rebuild`."""

from pathlib import Path

import click

from citebag.cli.common import open_archive, say
from citebag.cli.progress import byte_progress
from citebag.model.errors import CitebagError
from citebag.store import rebuild as rebuilding
from citebag.store.archive import Archive
from citebag.store.verify import stored_bytes


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def rebuild(folder: Path) -> None:
    """Copy all that is whole in a damaged archive into a new one. The old one is not changed.

    \b
    citebag rebuild ~/citebag-rebuilt
    """
    old, folder = open_archive(), folder.expanduser()
    if folder.exists() and any(folder.iterdir()):
        raise CitebagError("conflict", f"{folder} is not empty", "Name a new folder.")
    with Archive(folder) as new, byte_progress("Copying", lambda: stored_bytes(old)) as advance:
        lost = rebuilding.rebuild(old, new, advance)
        say(f"{len(new.all_entries()):,} records are in {folder}.")
    if lost:
        say(f"Lost: {' '.join(lost)}")
    say(
        "Stop your servers and put it in the old one's place. "
        f"Edits in {old.folder / 'workspaces'} that no call has seen are not in it."
    )
