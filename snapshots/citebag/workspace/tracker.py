"""Finds what changed in a whole working folder, with as few scans as it can."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from citebag.model.records import representable
from citebag.store.files import FileVersion, Stamp
from citebag.workspace.running import Claim
from citebag.workspace.watch import new_watch
from citebag.workspace.workspace import Workspace

_FEW = 50  # files and folders, whose scan takes no longer than handing it to a thread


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
    owner: str  # the session that gets its versions
    claim: Claim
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
        self._entries = 0  # that the last scan saw

    def refresh(self) -> None:
        """Make a version of whatever the user has changed."""
        with self._lock:
            self.workspace.settle()
            # While code runs, changes are its own, and its end will find them.
            if not self._runs and self._drain():
                self._scan(self.workspace.home.owner)

    def begin(self, owner: str) -> Run:
        self.refresh()
        with self._lock:
            self._drain()  # our own reads
            return self._begin(owner)

    def begin_at_once(self, owner: str) -> Run | None:
        """`begin` for the event loop: it does nothing if it would have to wait, scan or write."""
        with self._calm() as calm:
            return self._begin(owner) if calm else None

    def _begin(self, owner: str) -> Run:
        tree, archive = self.workspace.tree, self.workspace.archive
        with archive.database.translating():
            run = Run(tree.version, archive.last_n, owner, Claim(archive.folder, tree.id, owner))
        self._runs.append(run)
        return run

    def end(self, run: Run) -> Effects:
        """Make a version of what the run changed."""
        with self._lock:
            self._drain()
            reported = self._passed_over
            try:
                scanned = self._scan(run.owner)
            finally:
                self._release(run)
            return self._effects(run, scanned, reported)

    def end_at_once(self, run: Run) -> Effects | None:
        """`end` for the event loop: it does nothing unless the folder is small and has not changed."""
        with self._calm() as calm:
            if not (
                calm and self._entries <= _FEW and self.workspace.tree.version == self._version == run.before
            ):
                return None
            with suppress(OSError):  # `end` will meet it again
                listing = self.workspace.folder.scan(self._watch.add)
                if (listing.files, listing.passed_over) == (self._known, self._passed_over):
                    self._release(run)
                    return self._effects(run, [], self._passed_over)
            return None

    @contextmanager
    def _calm(self) -> Iterator[bool]:
        """Whether the lock was free, and nothing is known to have happened to the folder or its versions."""
        if not self._lock.acquire(blocking=False):
            yield False
            return
        try:
            yield not self._drain() and self.workspace.is_settled
        finally:
            self._lock.release()

    def _release(self, run: Run) -> None:
        self._runs = [other for other in self._runs if other is not run]
        run.claim.release()

    def _effects(self, run: Run, scanned: list[FileVersion], reported: dict[str, str]) -> Effects:
        tree = self.workspace.tree
        made, others = self._meanwhile(run, scanned)
        if run.opened is None:
            read = tree.heads(until=run.since)
        else:
            paths = run.opened | {each.path for each in made}
            read = [file for path in sorted(paths) if (file := tree.head(representable(path), run.since))]
        read += (each for each in others if run.opened is None or each.path in run.opened)
        new = {path: reason for path, reason in self._passed_over.items() if path not in reported}
        return Effects(run.before, tree.version, made, [file for file in read if file.object], new)

    def _meanwhile(self, run: Run, scanned: list[FileVersion]) -> tuple[list[FileVersion], list[FileVersion]]:
        """The versions since it began: its own, and the newest that others wrote."""
        tree, archive = self.workspace.tree, self.workspace.archive
        if tree.version == run.before:
            return scanned, []
        heads, last = tree.heads(after=run.since), set(scanned)
        # A first version has none before it, which spares a look-up for each new file.
        histories = (tree.history(each.path) if each.version > 1 else [each] for each in heads)
        made = [
            each
            for history in histories
            for each in history
            if each in last or (each.n > run.since and archive.record(each.id).get("run") == run.claim.id)
        ]
        own = set(made)
        return made, [each for each in heads if each not in own]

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
        self._entries = len(listing.files) + len(listing.passed_over) + listing.folders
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
