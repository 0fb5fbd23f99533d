"""Finds what changed in a whole working folder, with as few scans as it can."""

import threading
from dataclasses import dataclass, field

from citebag.model.records import representable
from citebag.store.files import FileVersion, Stamp
from citebag.workspace.watch import new_watch
from citebag.workspace.workspace import Workspace


@dataclass
class Effects:
    """What a run did to the workspace."""

    before: str | None  # the ids of the tree's versions
    after: str | None = None
    made: list[FileVersion] = field(default_factory=list)
    read: list[FileVersion] = field(default_factory=list)  # as they were before; all, where that is unknown
    passed_over: dict[str, str] = field(default_factory=dict)  # paths that could not be kept, and why


@dataclass
class Run:
    before: str | None
    since: int  # the archive's last n when it began
    opened: set[str] | None = field(default_factory=set)


class Tracker:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._watch = new_watch()
        self._lock = threading.Lock()
        self._known: dict[str, Stamp | None] | None = None
        self._passed_over: dict[str, str] = {}
        self._runs: list[Run] = []
        self._version: str | None = None
        self._dirty = True

    def refresh(self) -> None:
        """Make a version of whatever the user has changed."""
        with self._lock:
            self.workspace.settle()
            # While code runs, changes are its own, and its end will find them.
            if not self._runs and self._drain():
                self._scan(self.workspace.home.owner)

    def begin(self) -> Run:
        self.refresh()
        with self._lock:
            self._drain()  # our own reads
            run = Run(self.workspace.tree.version, self.workspace.archive.last_n)
            self._runs.append(run)
        return run

    def end(self, run: Run, owner: str) -> Effects:
        """Make a version of what the run changed."""
        with self._lock:
            self._drain()
            self._runs = [other for other in self._runs if other is not run]
            tree, reported = self.workspace.tree, self._passed_over
            made = self._scan(owner)
            if run.opened is None:
                read = tree.heads(until=run.since)
            else:
                paths = run.opened | {each.path for each in made}
                read = [file for path in sorted(paths) if (file := tree.head(representable(path), run.since))]
            new = {path: reason for path, reason in self._passed_over.items() if path not in reported}
            return Effects(run.before, tree.version, made, [file for file in read if file.object], new)

    def _drain(self) -> bool:
        activity = self._watch.drain()
        for run in self._runs:
            run.opened = (
                None if run.opened is None or activity.opened is None else run.opened | activity.opened
            )
        self._dirty = self._dirty or activity.changed
        return self._dirty

    def _scan(self, owner: str) -> list[FileVersion]:
        workspace = self.workspace
        workspace.settle()
        with workspace.archive.database.translating():
            listing = workspace.folder.scan(self._watch.add)
        # Other processes place files too, and only the table knows of one that came and went between scans.
        if self._known is None or workspace.tree.version != self._version:
            self._known = workspace.tree.stamps()
        known, made = self._known, []
        if listing.files != known:
            paths = sorted({path for path, _ in listing.files.items() ^ known.items()})
            made = workspace.take_in(paths, owner, listing.passed_over)
            for path in paths:
                if path not in listing.passed_over and (placed := workspace.tree.placed(path)):
                    known[path] = placed[1]
                else:
                    known.pop(path, None)
        self._version, self._passed_over, self._dirty = workspace.tree.version, listing.passed_over, False
        return made

    def close(self) -> None:
        self._watch.close()
