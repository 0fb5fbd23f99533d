"""Finds what changed in a whole working folder, with as few scans as it can."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from citebag.model.errors import CitebagError
from citebag.model.layout import one_line
from citebag.model.records import random_id, representable
from citebag.store.files import FileVersion, Stamp
from citebag.workspace.claims import Claim, Slot, hashed_words
from citebag.workspace.folder import Listing
from citebag.workspace.names import Names
from citebag.workspace.watch import new_watch
from citebag.workspace.workspace import ASK_THE_USER, Workspace

_FEW = 50  # files and folders, whose scan takes no longer than handing it to a thread
_SHORT = 20_000  # characters of code, whose words the event loop can hash


@dataclass
class Effects:
    """What a run did to the workspace."""

    before: str | None  # the ids of the tree's versions
    after: str | None = None
    made: list[FileVersion] = field(default_factory=list)
    read: list[FileVersion] = field(default_factory=list)  # as they were before; all, where that is unknown
    passed_over: dict[str, str] = field(default_factory=dict)  # paths that could not be kept, and why
    unsure: list[FileVersion] = field(default_factory=list)  # of `made`: another run may have made them


@dataclass
class Run:
    before: str | None
    since: int  # the archive's last n when it began
    claim: Claim
    slot: Slot
    names: Names  # of the files that it found
    passed_over: dict[str, str]  # when it began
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
        self._runs: list[Run] = []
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
            if not self._runs and self._drain():
                self._scan()

    def begin(self, owner: str, *code: str) -> Run:
        """Raises if the code could destroy a file of the user's that has no version."""
        workspace, claim = self.workspace, Claim(random_id("r"), owner, hashed_words(*code))
        with self._lock, workspace.archive.database.translating():
            workspace.settle()
            # What the user or other runs have done so far must not pass for this one's.
            if self._drain() or self._has_killed_runs():
                self._scan(claim)
            for path in workspace.claims.not_left_by_code(self._unversioned):
                place = one_line(representable(str(workspace.folder.root / path)), 1_000)
                cause = f"no code was run, since it could overwrite {place}, which cannot be versioned"
                raise CitebagError(
                    workspace.refusal(path), f"{cause}: {self._passed_over[path]}", ASK_THE_USER
                )
            self._drain()  # our own reads
            return self._begin(claim)

    def begin_at_once(self, owner: str, *code: str) -> Run | None:
        """`begin` for the event loop: it does nothing if it would have to wait, scan or write."""
        with self._calm() as calm, self.workspace.archive.database.translating():
            if not calm or self._unversioned or sum(map(len, code)) > _SHORT or self._has_killed_runs():
                return None
            return self._begin(Claim(random_id("r"), owner, hashed_words(*code)))

    def _has_killed_runs(self) -> bool:
        return not all(each.alive for each in self.workspace.claims.read())

    def _begin(self, claim: Claim) -> Run:
        workspace = self.workspace
        before, since = workspace.tree.version, workspace.archive.last_n
        run = Run(before, since, claim, workspace.claims.hold(claim), self._names, self._passed_over)
        self._runs.append(run)
        return run

    def end(self, run: Run, wrote: Sequence[str] = ()) -> Effects:
        """Make a version of what the run changed. `wrote` has paths that its code need not name."""
        with self._lock, self.workspace.archive.database.translating():
            try:
                if wrote:
                    run.claim.words.update(hashed_words(*wrote))
                    run.slot.show(run.claim)
                self._drain()
                theirs = self._scan(run.claim)
            finally:
                self._release(run)
            return self._effects(run, theirs)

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
                    return self._effects(run, set())
            return None

    def _release(self, run: Run) -> None:
        self._runs = [each for each in self._runs if each is not run]
        run.slot.clear()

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

    def _effects(self, run: Run, theirs: set[str]) -> Effects:
        """`theirs` has the paths that other runs are changing."""
        tree = self.workspace.tree
        new = {path: reason for path, reason in self._passed_over.items() if path not in run.passed_over}
        effects = Effects(run.before, tree.version, passed_over=new)
        given: dict[str, FileVersion] = {}  # the newest that file tools wrote meanwhile
        for file in self._versions_since(run) if effects.after != run.before else ():
            if run.claim.run in (runs := self.workspace.runs_behind(file)):
                effects.made.append(file)
                if len(runs) > 1:
                    effects.unsure.append(file)
            elif runs:
                theirs.add(file.path)
            else:
                given[file.path] = file
        if run.opened is None:
            read = [*tree.heads(until=run.since), *given.values()]
        else:
            # The system tells of every run's openings alike.
            opened = {path for path in run.opened if path not in theirs or run.claim.names(path)}
            paths = sorted(opened | {each.path for each in effects.made})
            read = [head for path in paths if (head := tree.head(representable(path), run.since))]
            read += (file for path, file in given.items() if path in opened)
        effects.read = [file for file in read if file.object]
        return effects

    def _versions_since(self, run: Run) -> Iterator[FileVersion]:
        tree = self.workspace.tree
        for head in tree.heads(after=run.since):
            # A first version has none before it, which spares a look-up for each new file.
            history = tree.history(head.path) if head.version > 1 else [head]
            yield from (each for each in history if each.n > run.since)

    def _drain(self) -> bool:
        activity = self._watch.drain()
        for run in self._runs:
            if run.opened is not None:
                run.opened = None if activity.opened is None else run.opened | activity.opened
        self._dirty = self._dirty or activity.changed
        return self._dirty

    def _scan(self, own: Claim | None = None) -> set[str]:
        """Returns the changed paths that other runs name and `own` does not, which are left to their ends."""
        workspace = self.workspace
        workspace.settle()
        with workspace.archive.database.translating():
            claims = workspace.claims.read()
            listing = workspace.folder.scan(self._watch.add)
        # Other processes place files too, and only the table knows of one that came and went between scans.
        if self._known is None or workspace.tree.version != self._version:
            self._known = workspace.tree.stamps()
        self._entries = len(listing.files) + len(listing.passed_over) + len(listing.folders)
        known, theirs = self._known, set[str]()
        if changed := listing.files != known:
            paths = {path for path, _ in listing.files.items() ^ known.items()}
            if own and (others := [each for each in claims if each.alive and each.run != own.run]):
                # They may be large and half written. One past the limit is the user's, and must be noticed.
                named = (path for path in paths if any(each.names(path) for each in others))
                fit = (
                    path for path in named if listing.files.get(path, (0,))[0] <= workspace.limits.file_bytes
                )
                theirs = {path for path in fit if not own.names(path)}
            self._take_in(sorted(paths - theirs), known, listing.passed_over)
        self._note_unversioned(listing, claims)
        workspace.claims.sweep(claims)
        if changed or workspace.tree.version != self._version or listing.folders != self._names.folders:
            self._names = Names(listing.files, listing.folders)
        self._version, self._passed_over = workspace.tree.version, listing.passed_over
        self._dirty = bool(theirs)
        return theirs

    def _take_in(self, paths: list[str], known: dict[str, Stamp | None], passed_over: dict[str, str]) -> None:
        self.workspace.take_in(paths, passed_over)
        for path in paths:
            if path not in passed_over and (placed := self.workspace.tree.placed(path)):
                known[path] = placed[1]
            else:
                known.pop(path, None)

    def _note_unversioned(self, listing: Listing, claims: Sequence[Claim]) -> None:
        files, limit = listing.files, self.workspace.limits.file_bytes
        self._unversioned = {path: files.pop(path) for path in listing.passed_over if path in files}
        if self._unversioned and any(each.alive for each in claims):
            # Code cannot write a file past the limit, so the user has put that one there meanwhile.
            by_code = {path: stamp for path, stamp in self._unversioned.items() if stamp[0] <= limit}
            with self.workspace.archive.database.translating():
                self.workspace.claims.note_left(by_code)

    def close(self) -> None:
        self._watch.close()
        self.workspace.claims.close()
