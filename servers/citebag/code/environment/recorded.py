"""An environment with the versions that a recorded call had."""

from collections.abc import Callable
from pathlib import Path

from citebag.code.environment import base, needs
from citebag.code.environment.added import requirement
from citebag.code.environment.environment import Environment
from citebag.code.environment.pinned import MODULES, as_lines, pins
from citebag.code.runs import Request, Tell
from citebag.config import Config
from citebag.workspace.folder import Folder


class RecordedEnvironment(Environment):
    """Reads the shared set, but installs only below `store`: a stranger may have chosen the versions."""

    def __init__(
        self, config: Config, store: Path, workspace_id: str, folder: Folder, ask: Callable[[list[str]], None]
    ) -> None:
        """`ask` is shown each download first, and raises to refuse it."""
        super().__init__(config, store, workspace_id, folder)
        self.search_path = (self._added.site, self._pinned.site)
        self.recorded: dict[str, str] = {}  # for the next call
        self.in_use = False  # whether any code so far could have used a package
        self._ask = ask
        self._provided: dict[str, str] = {}

    async def prepare(self, request: Request, tell: Tell, deadline: float) -> None:
        recorded = {name: version for name, version in self.recorded.items() if name != "python"}
        if not self.in_use:
            has_own = recorded.keys() - pins().keys()
            could_use_own = has_own and (request.language == "bash" or needs.named(request.code))
            self.in_use = bool(could_use_own or request.packages) or await self._imports(
                request.code, MODULES
            )
        missing = dict(sorted(recorded.items() - base.versions_in(self._pinned.site).items()))
        if self.in_use and missing != self._provided:
            for line in as_lines(missing):
                requirement(line)
            if new := dict(sorted(missing.items() - self._provided.items())):
                self._ask(as_lines(new))
            await self._added.become(self._config, missing)
            self._provided = missing
