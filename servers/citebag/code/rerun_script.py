"""What a session ran, and the files that each run started from."""

from dataclasses import dataclass

import msgspec

from citebag.code.runs import Request, Seeds
from citebag.code.tools import run_code
from citebag.config import Config
from citebag.model.errors import CitebagError
from citebag.model.records import Record
from citebag.store.archive import Archive
from citebag.store.files import Tree
from citebag.store.sessions import Session
from citebag.workspace.content import Content
from citebag.workspace.folder import Folder

_SLOWER = 4  # times as long as it took, which a run may take on this machine
_LONGEST_S = 3_600


class Touched(msgspec.Struct):
    before: str | None
    read: list[str]
    made: list[str]


class Details(msgspec.Struct):
    """Checked, because the record may have come in a bundle."""

    exit_status: int | None
    seconds: float
    fresh: bool
    backend: str
    versions: dict[str, str]
    output: str
    workspace: Touched
    stopped: str | None = None


@dataclass(frozen=True)
class Step:
    call: Record
    request: Request
    seeds: Seeds
    details: Details
    read: list[Record]
    made: list[Record]
    begun: int  # the archive's last n when it began


class Script:
    def __init__(self, archive: Archive, session: Session, config: Config) -> None:
        self._archive = archive
        self._config = config
        private = Tree(archive, session.id)
        self._tree = private if private.exists else Tree(archive, session.workspace)
        # A call without seeds was refused before its code started.
        self.steps = [
            self._step(call, entry.n)
            for entry in archive.entries(session.id, "call")
            if (call := archive.read(entry))["tool"] == run_code.name and "seeds" in call["details"]
        ]
        self._made_by_runs = {file.id for step in self.steps for file in step.made}
        self._placed: dict[str, str] = {}  # the id of the version that was last put at each path
        self._until = 0

    def _step(self, call: Record, n: int) -> Step:
        try:
            details = msgspec.convert(call["details"], Details)
            seeds = Seeds.from_record(call["details"]["seeds"])
        except (ValueError, KeyError, TypeError) as error:
            raise CitebagError("damaged", f"{call.id} is not the record of a run ({error})") from None
        sent = run_code.bind(call["arguments"])
        seconds = sent.get("timeout_s") or self._config.limits.code_s
        if details.stopped in ("timeout", "cancelled"):
            seconds = sent.get("timeout_s") if details.stopped == "timeout" else None
            seconds = seconds or details.seconds
        else:
            seconds = max(seconds, _SLOWER * details.seconds)
        packages = tuple(sent.get("packages") or ())
        request = Request(sent["code"], sent.get("language", "python"), min(seconds, _LONGEST_S), packages)
        touched = details.workspace
        # A bundle lacks the versions that others made, but keeps its records in order.
        before = touched.before and self._archive.entry(touched.before)
        own = (entry.n for entry in map(self._archive.entry, touched.made) if entry)
        begun = before.n if before else min(own, default=n) - 1
        return Step(
            call, request, seeds, details, self._files(touched.read), self._files(touched.made), begun
        )

    def _files(self, ids: list[str]) -> list[Record]:
        entries = filter(None, map(self._archive.entry, ids))
        return [self._archive.read(entry) for entry in entries if entry.kind == "file"]

    def bring_files_to(self, step: Step, folder: Folder) -> list[str]:
        """Apply every change up to the step but those of runs, which must make their own. Returns notes."""
        heads = self._tree.heads(after=self._until, until=step.begun)
        self._until = max(self._until, step.begun)
        files = {file["path"]: file for file in (*self._files([head.id for head in heads]), *step.read)}
        lost = len(step.details.workspace.read) - len(step.read)
        notes = [f"{lost} of the files that it read are no longer in the archive"] if lost else []
        # Deletions go first, since a file may have given way to a folder.
        for path, file in sorted(files.items(), key=lambda item: bool(item[1]["object"])):
            if file.id not in self._made_by_runs and self._placed.get(path) != file.id:
                self._placed[path] = file.id
                try:
                    self._place(file, folder)
                except OSError as error:
                    notes.append(f"{path} could not be put in place ({error.strerror})")
        return notes

    def _place(self, file: Record, folder: Folder) -> None:
        if file["object"]:
            content, executable = Content(file["object"], file["size"]), bool(file.get("executable"))
            staged = content.stage(self._archive.objects, folder.root.parent, executable=executable)
            folder.put(file["path"], staged)
        else:
            folder.remove(file["path"])
