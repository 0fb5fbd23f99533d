"""Finds a client's transcript: the one in a file, or the newest of a project."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from citebag.exchange.transcripts import claude, codex, messages, opencode
from citebag.exchange.transcripts.items import Transcript
from citebag.model.errors import CitebagError
from citebag.store.workspaces import WorkspaceChoice

_NEWEST: dict[str, Callable[[Callable[[str], bool]], Transcript | None]] = {
    "codex": codex.newest,
    "claude": claude.newest,
    "opencode": opencode.newest,
}
_OPEN = {
    "codex": codex.open_file,
    "claude": claude.open_file,
    "opencode": opencode.open_file,
    "messages": messages.open_file,
}
CLIENTS = tuple(_NEWEST)


def find(source: str, file: Path | None, folder: Path) -> Transcript:
    if file and not file.is_file():
        raise CitebagError("not_found", f"there is no file {file}", "Check the path.")
    if file and not (source == "opencode" and opencode.is_database(file)):
        return _OPEN[source](file)
    if found := opencode.newest(_in_project(folder), file) if file else newest(source, folder):
        return found
    cause = f"{file or source} has no conversation that was held in {folder}"
    raise CitebagError("not_found", cause, "Run this in the project's folder, or give the transcript's file.")


def newest(client: str, folder: Path) -> Transcript | None:
    return _NEWEST[client](_in_project(folder))


def _in_project(folder: Path) -> Callable[[str], bool]:
    @cache
    def project(other: str) -> str:
        return WorkspaceChoice.of(None, Path(other)).root or str(Path(other).resolve())

    return lambda other: Path(other).is_absolute() and project(other) == project(str(folder))
