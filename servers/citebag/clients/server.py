"""The server as a client is to start it."""

import os
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from citebag.config import ENGINE_KEY_VARIABLES
from citebag.host.catalog import GROUPS, tools_of
from citebag.model.errors import CitebagError
from citebag.model.records import representable

# They say where citebag's other folders are, and some clients do not pass them on.
PLACE_VARIABLES = ("XDG_CONFIG_HOME", "XDG_CACHE_HOME")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_INDEXES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
# These may hold secrets, so only their names are ever written down.
PRIVATE_VARIABLES = (
    *filter(None, ENGINE_KEY_VARIABLES.values()),
    *_PROXIES,
    *map(str.upper, _PROXIES),
    *_INDEXES,
)


@dataclass(frozen=True)
class Server:
    groups: tuple[str, ...]
    store: Path
    config: str | None  # None: there is no file yet, and the platform's will be read once there is
    approve_all: bool = False
    options: tuple[str, ...] = ()  # more for `citebag serve`

    def __post_init__(self) -> None:
        for word in (*self.command, *self.environment.values()):
            if representable(word) != word:
                cause = f"{representable(word)} is not valid text, so no client's settings can hold it"
                raise CitebagError("invalid_input", cause, "Rename it.")

    @property
    def command(self) -> list[str]:
        script = shutil.which("citebag", path=sysconfig.get_path("scripts"))
        # -P, or a project's own files could stand in for our imports.
        program = [os.path.abspath(script)] if script else [sys.executable, "-P", "-m", "citebag.cli"]  # noqa: PTH100
        config = ["--config", self.config] if self.config else []
        return [*program, "serve", *self.groups, "--store", str(self.store), *config, *self.options]

    @property
    def environment(self) -> dict[str, str]:
        return {name: os.environ[name] for name in PLACE_VARIABLES if os.environ.get(name)}

    @property
    def approvals(self) -> dict[str, bool]:
        """Each tool, and whether it runs unasked."""
        evidence = {tool.name for tool in GROUPS["evidence"]}
        tools = tools_of(self.groups).items()
        return {name: self.approve_all or tool.read_only or name in evidence for name, tool in tools}
