"""Indexes what has been read while the server has nothing else to do."""

import asyncio
from contextlib import suppress
from pathlib import Path

from citebag.capture.indexing import catch_up
from citebag.model.errors import CitebagError
from citebag.text.workers import Workers

QUIET_S = 0.5


class Indexer:
    """Only a head start: a search catches up on its own, so nothing is lost if this never runs."""

    def __init__(self, store: Path, workers: Workers) -> None:
        self._store = store
        self._workers = workers
        self._behind: set[str] = set()
        self._quiet_at = 0.0
        self._task: asyncio.Task[None] | None = None

    def note_call(self, workspace: str) -> None:
        self._behind.add(workspace)
        self._quiet_at = asyncio.get_running_loop().time() + QUIET_S
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._work())

    async def _work(self) -> None:
        while self._behind:
            while (wait := self._quiet_at - asyncio.get_running_loop().time()) > 0:
                await asyncio.sleep(wait)
            workspace = self._behind.pop()
            with suppress(CitebagError):
                if not await self._workers.run(catch_up, self._store, workspace):
                    self._behind.add(workspace)

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
