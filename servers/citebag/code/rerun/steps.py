"""What a session ran, read from its records."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from citebag.code.runs import Request, Seeds
from citebag.code.tools import run_code
from citebag.config import Config
from citebag.model.errors import CitebagError
from citebag.model.records import Record
from citebag.store.archive import Archive
from citebag.store.sessions import Session
from citebag.workspace.folder import stays_inside

_SLOWER = 4  # times as long as it took, which a run may take on this machine
_LONGEST_S = 3_600


class Touched(msgspec.Struct):
    before: str | None
    read: list[str]
    made: list[str]
    unsure: frozenset[str] = frozenset()  # of those: another conversation's code may have made them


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
    argv: tuple[str, ...] = ()
    named: dict[str, Annotated[int, msgspec.Meta(ge=0)]] = {}

    def __post_init__(self) -> None:
        if not all(stays_inside(path.removesuffix("/")) for path in self.named):
            raise ValueError("a path leads out of the workspace")


@dataclass(frozen=True)
class Step:
    call: Record
    request: Request
    seeds: Seeds
    details: Details
    read: list[Record]
    made: list[Record]
    begun: int  # the archive's last n when it began


def steps_of(archive: Archive, session: Session, config: Config) -> list[Step]:
    # A call without seeds was refused before its code started.
    return [
        _step(archive, call, entry.n, config)
        for entry in archive.entries(session.id, "call")
        if (call := archive.read(entry))["tool"] == run_code.name and "seeds" in call["details"]
    ]


def _step(archive: Archive, call: Record, n: int, config: Config) -> Step:
    try:
        details = msgspec.convert(call["details"], Details)
        seeds = Seeds.from_record(call["details"]["seeds"])
    except (ValueError, KeyError, TypeError) as error:
        raise CitebagError("damaged", f"{call.id} is not the record of a run ({error})") from None
    sent = run_code.bind(call["arguments"])
    seconds = min(_seconds(details, sent["timeout_s"], config), _LONGEST_S)
    request = Request(
        sent["code"], sent["language"], seconds, tuple(sent["packages"] or ()), argv=details.argv
    )
    touched = details.workspace
    # A bundle lacks the versions that others made, but keeps its records in order.
    before = touched.before and archive.entry(touched.before)
    own = (entry.n for entry in map(archive.entry, touched.made) if entry)
    begun = before.n if before else min(own, default=n) - 1
    read, made = files_of(archive, touched.read), files_of(archive, touched.made)
    return Step(call, request, seeds, details, read, made, begun)


def _seconds(details: Details, asked: float | None, config: Config) -> float:
    """A run that was stopped gets as long as it had."""
    if details.stopped == "cancelled":
        return details.seconds
    if details.stopped == "timeout":
        return asked or details.seconds
    return max(asked or config.limits.code_s, _SLOWER * details.seconds)


def files_of(archive: Archive, ids: list[str]) -> list[Record]:
    """Those that the archive has."""
    entries = filter(None, map(archive.entry, ids))
    return [archive.read(entry) for entry in entries if entry.kind == "file"]
