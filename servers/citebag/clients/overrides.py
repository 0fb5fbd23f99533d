"""Profiles and projects' configs, which a client lays over the files that install edits. None is edited."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from citebag.clients.files import ConfigFile
from citebag.clients.syntax import Settings
from citebag.model.errors import CitebagError


class Overlay(NamedTuple):
    where: str
    layers: Sequence[Settings]  # later ones win
    here: bool  # it is in force whenever the client is started in this folder


class Override(NamedTuple):
    fault: str
    serious: bool  # in this folder, calls go unrecorded


def overlay(files: Sequence[ConfigFile], *, here: bool) -> Overlay:
    found = {}
    for file in files:
        with suppress(CitebagError):  # the client will not use it either, and says so itself
            if settings := file.settings():
                found[str(file.path)] = settings
    return Overlay(" and ".join(found), list(found.values()), here)


def all_folders() -> list[Path]:
    """From the file system's root down to the working folder."""
    return [*reversed(Path.cwd().parents), Path.cwd()]


def project_folders() -> list[Path]:
    """From the git root down to the working folder; none outside a repository."""
    folders = all_folders()
    roots = [depth for depth, folder in enumerate(folders) if (folder / ".git").exists()]
    return folders[roots[-1] :] if roots else []
