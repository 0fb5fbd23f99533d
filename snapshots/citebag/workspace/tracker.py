"""Finds what changed in a whole working folder, with as few scans as it can."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from citebag.model.errors import CitebagError
from citebag.model.layout import one_line
from citebag.model.records import representable
from citebag.store.files import FileVersion, Stamp
from citebag.workspace.names import Names
from citebag.workspace.turns import Turn
from citebag.workspace.watch import new_watch
from citebag.workspace.workspace import ASK_THE_USER, Workspace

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
    turn: Turn
    names: Names  # of the files that it found
    opened: set[str] | None = field(default_factory=set)


class Tracker:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._watch = new_watch()
        self._lock = threading.Lock()
        self._known: dict[str, Stamp | None] | None = None
        self._passed_over: dict[str, str] = {}
        self._unversioned: dict[str, Stamp] = {}  # the regular files among those
        self._names = Names({})
        self._run: Run | None = None
        self._version: str | None = None
        self._dirty = True
        self._entries = 0  # that the last scan saw

    @property
    def passed_over(self) -> dict[str, str]:
        """What the last scan found in the folder but could not keep, and why."""
        return self._passed_over

    def refresh(self) -> None:
        """Make a version of whatever the user has changed."""
        with self._lock:
            self.workspace.settle()
            # While code runs, changes are its own, and its end will find them.
            if not self._run and self._drain():
                self._scan(self.workspace.home.owner)

    def begin(self, turn: Turn, owner: str) -> Run:
        """Raises if the code could destroy a file of the user's that has no version."""
        self.refresh()
        with self._lock, self.workspace.archive.database.translating():
            for path in turn.not_left_by_code(self._unversioned):
                place = one_line(representable(str(self.workspace.folder.root / path)), 1_000)
                cause = f"no code was run, since it could overwrite {place}, which cannot be versioned"
                raise CitebagError(
                    self.workspace.refusal(path), f"{cause}: {self._passed_over[path]}", ASK_THE_USER
                )
            self._drain()  # our own reads
            return self._begin(turn, owner)

    def begin_at_once(self, turn: Turn, owner: str) -> Run | None:
        """`begin` for the event loop: it does nothing if it would have to wait, scan or write."""
        with self._calm() as calm:
            return self._begin(turn, owner) if calm and not self._unversioned else None

    def _begin(self, turn: Turn, owner: str) -> Run:
        tree, archive = self.workspace.tree, self.workspace.archive
        with archive.database.translating():
            turn.claim(owner)
        self._run = Run(tree.version, archive.last_n, owner, turn, self._names)
        return self._run

    def end(self, run: Run) -> Effects:
        """Make a version of what the run changed."""
        with self._lock, self.workspace.archive.database.translating():
            self._drain()
            reported = self._passed_over
            try:
                scanned = self._scan(run.owner)
            finally:
                self._run = None
            if self._unversioned:
                # Code cannot write a file past the limit, so the user has put that one there meanwhile.
                limit = self.workspace.limits.file_bytes
                run.turn.note_left(stamp for stamp in self._unversioned.values() if stamp[0] <= limit)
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
                    self._run = None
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
            if each in last or (each.n > run.since and archive.record(each.id).get("run") == run.turn.id)
        ]
        own = set(made)
        return made, [each for each in heads if each not in own]

    def _drain(self) -> bool:
        activity = self._watch.drain()
        if (run := self._run) and run.opened is not None:
            run.opened = None if activity.opened is None else run.opened | activity.opened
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
        if changed := listing.files != known:
            paths = sorted({path for path, _ in listing.files.items() ^ known.items()})
            made = workspace.take_in(paths, owner, listing.passed_over)
            for path in paths:
                if path not in listing.passed_over and (placed := workspace.tree.placed(path)):
                    known[path] = placed[1]
                else:
                    known.pop(path, None)
        self._unversioned = {
            path: listing.files.pop(path) for path in listing.passed_over if path in listing.files
        }
        if changed or workspace.tree.version != self._version:
            self._names = Names(listing.files)
        self._version, self._passed_over, self._dirty = workspace.tree.version, listing.passed_over, False
        return made

    def close(self) -> None:
        self._watch.close()
