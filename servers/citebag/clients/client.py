"""What citebag must know of a client."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from citebag.clients.changes import Change
from citebag.clients.files import ConfigFile, Edit
from citebag.clients.overrides import Overlay, Override
from citebag.clients.server import PLACE_VARIABLES, Server
from citebag.clients.syntax import Key, Settings, lookup, merged
from citebag.model.errors import CitebagError

# What people tune in an entry, and a new install therefore keeps.
_TUNED = ("cwd", "timeout", "tool_timeout_sec", "startup_timeout_sec", "enabled_tools", "disabled_tools")


class Launch(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]


class Client(ABC):
    name: str  # on our command line, and its program's
    title: str
    entry_key: Key
    environment_key = "env"
    groups: tuple[str, ...] = ("search", "fetch", "evidence")  # it has a shell and an editor of its own
    own_tools: dict[str, str]  # by group, those that ours replace and a setting can switch off
    unrecorded = "its own shell, editor and other MCP servers"
    passes_variables = True  # those of the shell that starts it
    by_hand: tuple[str, ...] = ()

    @abstractmethod
    def files(self) -> list[ConfigFile]:
        """Those that install edits. The first holds the entry."""

    @abstractmethod
    def entry(self, server: Server) -> Settings: ...

    @abstractmethod
    def settings(self, server: Server) -> list[list[Change]]:
        """For each file, the changes beside the entry."""

    @abstractmethod
    def is_off(self, tool: str, above: Sequence[Settings] = ()) -> bool:
        """Whether the user's settings, with those `above` laid over them, switch off one of `own_tools`."""

    @abstractmethod
    def overlays(self) -> list[Overlay]: ...

    @abstractmethod
    def launch(self, program: str, server: Server, arguments: Sequence[str]) -> Launch:
        """How to run it once with `server`, in place of any that is installed, and with no `own_tools`."""

    def program(self) -> str:
        if not (found := shutil.which(self.name)):
            raise CitebagError("not_found", f"{self.name} is not on the PATH", f"Install {self.title} first.")
        return found

    def is_present(self) -> bool:
        return bool(shutil.which(self.name)) or any(file.path.exists() for file in self.files())

    def registered(self) -> Settings | None:
        entry = lookup(self.files()[0].settings(), self.entry_key)
        return entry if isinstance(entry, dict) else None

    def replaced(self, groups: Collection[str]) -> list[str]:
        return [tool for group, tool in self.own_tools.items() if group in groups]

    def still_on(self, groups: Collection[str]) -> list[str]:
        return [tool for tool in self.replaced(groups) if not self.is_off(tool)]

    def overrides(self, groups: Collection[str]) -> Iterator[Override]:
        """What profiles and projects undo of an install."""
        off = [tool for tool in self.replaced(groups) if self.is_off(tool)]
        for where, layers, here in self.overlays():
            if on := [tool for tool in off if not self.is_off(tool, layers)]:
                yield Override(f"{', '.join(on)} is switched on again by {where}", here)
            entry = lookup(reduce(merged, layers, {}), self.entry_key)
            if lookup(entry, ("enabled",)) is False:
                yield Override(f"citebag is switched off by {where}", here)
            elif isinstance(entry, dict) and entry.keys() & {"command", "args", "url"}:
                # It may serve as well as ours. A project's command is never run to find out.
                yield Override(f"the entry for citebag is replaced by {where}", serious=False)

    def installing(self, server: Server) -> list[Edit]:
        old = self.registered() or {}
        entry = self.entry(server) | {name: old[name] for name in _TUNED if name in old}
        theirs = old.get(self.environment_key)
        ours = (*PLACE_VARIABLES, "CITEBAG_STORE", "CITEBAG_CONFIG")
        kept = {name: theirs[name] for name in theirs if name not in ours} if isinstance(theirs, dict) else {}
        if environment := kept | server.environment:
            entry[self.environment_key] = environment
        changes = self.settings(server)
        changes[0].insert(0, Change("entry", self.entry_key, entry))
        return [file.installing(each) for file, each in zip(self.files(), changes, strict=True)]

    def uninstalling(self) -> list[Edit]:
        first, *others = self.files()
        entry = Change("entry", self.entry_key, None)
        return [first.uninstalling([entry]), *(file.uninstalling([]) for file in others)]


def command_entry(server: Server) -> Settings:
    command, *arguments = server.command
    return {"command": command, "args": arguments}


def place(variable: str, otherwise: Path) -> Path:
    return Path(os.environ.get(variable) or otherwise).expanduser().absolute()
