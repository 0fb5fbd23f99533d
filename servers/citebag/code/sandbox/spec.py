"""What is to be run, and what every back end grants it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from citebag.config import Limits
from citebag.model.errors import CitebagError

MB = 2**20

# Not the whole of /usr, since containers keep their projects in /usr/src.
_PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include")
LINUX_SYSTEM = (
    *(f"{prefix}/{name}" for prefix in ("", "/usr", "/usr/local") for name in _PROGRAM_FOLDERS),
    *("/etc/ld.so.cache", "/etc/alternatives", "/etc/fonts", "/etc/mime.types"),
)


@dataclass(frozen=True)
class Spec:
    command: Sequence[str]
    workspace: Path
    readable: Sequence[Path]  # the runtime; each must exist, and may gain content later
    hidden: Sequence[Path]  # no grant may contain one of these, though it may lie inside one
    env: Mapping[str, str]  # added to the few variables that every sandbox has
    output_fd: int  # becomes 1 and 2
    pass_fds: Sequence[int]
    limits: Limits

    def environment(self, scratch: Path) -> dict[str, str]:
        """Nothing comes from the server's own variables."""
        basics = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC", "USER": "sandbox"}
        return {**basics, "HOME": str(scratch), "TMPDIR": str(scratch), **self.env}

    def refuse_exposure(self, system: Iterable[str]) -> None:
        private = [path.resolve() for path in (*self.hidden, Path("~").expanduser())]
        for grant in (self.workspace, *self.readable, *map(Path, system)):
            real = grant.resolve()
            for path in private:
                if path.is_relative_to(real):
                    cause = f"the code would have to see {grant}, which holds {path}"
                    remedy = "Keep Python in a folder apart from the archive, the config and your own files."
                    raise CitebagError("sandbox_unavailable", cause, remedy)

    def rlimits(self, tasks: int) -> dict[int, tuple[int, int]]:
        """Per-process limits, given how many tasks the machine has now.

        Those on memory and processes lie above what the watch allows, and bound a burst between looks.
        """
        import resource

        limits = self.limits
        stacks_mb = 8 * limits.code_processes
        wanted = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_FSIZE: int(limits.file_mb * MB),
            resource.RLIMIT_NPROC: tasks + 2 * limits.code_processes + 512,  # may count all the user's tasks
            resource.RLIMIT_NOFILE: 4096,
        }
        if os.uname().sysname == "Linux":
            wanted[resource.RLIMIT_DATA] = int((2 * limits.code_memory_mb + stacks_mb + 512) * MB)
        allowed = {}
        for kind, value in wanted.items():
            hard = resource.getrlimit(kind)[1]
            allowed[kind] = (value, value) if hard == resource.RLIM_INFINITY or value < hard else (hard, hard)
        return allowed
