"""`citebag files`."""

import sys
from pathlib import Path

import click

from citebag.cli.common import (
    choose_workspace,
    json_option,
    load_config,
    location_options,
    open_archive,
    printable,
    say,
    say_json,
    say_table,
    size_text,
    user_path,
    workspace_option,
)
from citebag.cli.progress import byte_progress
from citebag.config import Config
from citebag.files.changes import Job, counted, is_folder, missing, version_of
from citebag.files.paths import invalid, shown, workspace_path
from citebag.files.transfer import Intake, copy_out
from citebag.model.clock import to_the_second
from citebag.model.errors import CitebagError
from citebag.model.records import Json
from citebag.store.archive import Archive, Place
from citebag.store.files import FileVersion
from citebag.store.workspaces import ensure_workspace, find_workspace
from citebag.workspace.tracker import Tracker
from citebag.workspace.workspace import Workspace


def open_tracker(archive: Archive, config: Config, name: str | None, *, create: bool = False) -> Tracker:
    """Of the named workspace or this folder's, with the user's own changes taken in."""
    choice = choose_workspace(name)
    if not (home := (ensure_workspace if create else find_workspace)(archive, choice)):
        cause = f"there is no workspace {name or 'for this folder'}"
        raise CitebagError("not_found", cause, "`citebag log` names the others, for --workspace.")
    tracker = Tracker(Workspace(archive, Place(home, home), config.limits))
    click.get_current_context().call_on_close(tracker.close)
    tracker.refresh()
    return tracker


def _row(workspace: Workspace, file: FileVersion) -> Json:
    no_session = file.owner == workspace.home.workspace
    return {
        "id": file.id,
        "path": file.path,
        "version": file.version,
        "size": file.size,
        "object": file.object,
        "written_at": file.at,
        "by": "user" if workspace.is_users(file) else "code" if no_session else file.owner,
    }


def _say_versions(workspace: Workspace, versions: list[FileVersion], as_json: bool) -> None:
    rows = [_row(workspace, each) for each in versions]
    if as_json:
        say_json(rows)
        return
    sizes = (size_text(each.size) if each.object else "deleted" for each in versions)
    say_table(
        ("PATH", "VERSION", "SIZE", "WRITTEN", "BY", "ID"),
        (
            (shown(row["path"]), row["version"], size, to_the_second(row["written_at"]), row["by"], row["id"])
            for row, size in zip(rows, sizes, strict=True)
        ),
    )


@click.group()
def files() -> None:
    """Move files in and out of the workspace that models see.

    \b
    citebag files add sales.csv
    citebag files get report.md
    """


@location_options
@files.command()
@click.argument(
    "sources", nargs=-1, required=True, metavar="FILE|FOLDER...", type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--to", metavar="PATH", help="The path in the workspace; with a last /, the folder to put it in."
)
@workspace_option
@json_option
def add(sources: tuple[Path, ...], to: str | None, workspace: str | None, as_json: bool) -> None:
    """Copy files and folders in. A path that is taken gets a new version.

    \b
    citebag files add sales.csv ~/papers
    citebag files add draft-7.md --to report.md
    """
    config = load_config()
    tracker = open_tracker(archive := open_archive(create=True), config, workspace, create=True)
    place = tracker.workspace
    intake = Intake(place, [Path(each).resolve() for each in (archive.folder, config.path) if each])
    target = workspace_path(place, to or ".")
    for source in sources:
        name = source.name if source.name not in ("", "..") else source.resolve().name
        renamed = to and len(sources) == 1 and not to.endswith(("/", "\\"))
        exact = renamed and (source.is_dir() or not is_folder(place, target))
        intake.include(source, target if exact else f"{target or '.'}/{name}")
    for path, reason in intake.skipped:
        click.echo(printable(f"Skipped {shown(path)}: {reason}."), err=True)
    with byte_progress("Adding", lambda: sum(each.size for each in intake.files.values())) as advance:
        added = list(intake.copy(Job(tracker, place.home.owner), advance))
    if as_json:
        say_json(_row(place, file) | {"new": new} for file, new in added)
        return
    made = [file for file, new in added if new]
    same = f"; {len(added) - len(made):,} unchanged" * (len(added) > len(made))
    size = size_text(sum(file.size for file in made))
    say(f"Added {counted(len(made), 'file')} ({size}{same}) to {place.folder.root}")


@location_options
@files.command()
@click.argument("path")
@click.option("-o", "--output", type=click.Path(allow_dash=True), help="Where to put it; - prints a file.")
@click.option("--version", type=click.IntRange(1), metavar="N", help="An earlier version of a file.")
@click.option("--force", is_flag=True, help="Overwrite files that are there.")
@workspace_option
@json_option
def get(
    path: str, output: str | None, version: int | None, force: bool, workspace: str | None, as_json: bool
) -> None:
    """Copy a file or a folder out, by default into this folder.

    \b
    citebag files get report.md --version 1 -o first.md
    citebag files get . -o everything
    """
    place = open_tracker(open_archive(), load_config(), workspace).workspace
    path, objects = workspace_path(place, path), place.archive.objects
    name = path.rpartition("/")[2]
    target = user_path(output) if output else Path(name)
    if found := version_of(place, path, version):
        if output == "-":
            sys.stdout.buffer.writelines(objects.stream(str(found[0].object)))
            return
        if output and (output.endswith(("/", "\\")) or target.is_dir()):
            target /= name
        top, wanted = target.parent, {target.name: found[0]}
    elif version or output == "-":
        raise invalid(path, "is a folder", "--version and -o - take a file.")
    else:
        top, wanted = target, {each.path[len(path) + bool(path) :]: each for each in _files_in(place, path)}
    total = sum(each.size for each in wanted.values())
    with byte_progress("Copying", lambda: total) as advance:
        copy_out(objects, wanted, top, force, advance)
    if as_json:
        say_json(_row(place, file) | {"to": str(top / each)} for each, file in wanted.items())
    else:
        say(f"Copied {counted(len(wanted), 'file')} ({size_text(total)}) to {target}")


def _files_in(workspace: Workspace, folder: str) -> list[FileVersion]:
    return [each for each in workspace.tree.heads(folder) if each.object]


@location_options
@files.command()
@click.argument("path", default=".")
@workspace_option
@json_option
def ls(path: str, workspace: str | None, as_json: bool) -> None:
    """List the files, or those below PATH.

    \b
    citebag files ls figures
    """
    place = open_tracker(open_archive(), load_config(), workspace).workspace
    found = version_of(place, path := workspace_path(place, path), None)
    _say_versions(place, [found[0]] if found else _files_in(place, path), as_json)
    if not as_json:
        say(f"Working folder: {place.folder.root}")


@location_options
@files.command()
@click.argument("path", default=".")
@workspace_option
@json_option
def history(path: str, workspace: str | None, as_json: bool) -> None:
    """List every version of a file or a folder, oldest first, with deletions.

    \b
    citebag files history report.md
    """
    place = open_tracker(open_archive(), load_config(), workspace).workspace
    if not (versions := place.tree.versions(path := workspace_path(place, path))) and path:
        raise missing(place, path)
    _say_versions(place, versions, as_json)
