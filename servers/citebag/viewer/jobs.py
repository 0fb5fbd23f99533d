"""What the buttons do: each runs a citebag command as a child, so none can hold up a page."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE
from typing import Literal

from citebag.model.clock import now
from citebag.model.records import random_id

Action = Literal["verify", "audit", "export", "import", "preview", "forget"]

_KEPT = 50
_READ_ONLY = ("verify", "audit", "preview")


@dataclass
class Job:
    action: Action
    words: Sequence[str]  # of its command
    subject: str  # a record's id, or empty
    file: Path | None  # what it writes
    id: str = field(default_factory=lambda: random_id("job"))
    started_at: str = field(default_factory=now)
    status: int | None = None  # None while it runs
    output: str = ""
    errors: str = ""
    task: "asyncio.Task[None]" = field(init=False)

    @property
    def awaits_consent(self) -> bool:
        """Without --yes, `forget` prints what would go and then fails."""
        return self.action == "preview" and bool(self.status and self.output)


class Jobs:
    def __init__(self, command: Sequence[str]) -> None:
        """`command` starts citebag on the viewer's archive."""
        self._command = command
        self._jobs: dict[str, Job] = {}
        self.verification: Job | None = None  # the newest

    def get(self, job_id: str) -> Job | None:
        return self._jobs.get(job_id)

    def start(
        self,
        action: Action,
        words: Sequence[str],
        subject: str = "",
        file: Path | None = None,
        tidy: Callable[[], None] = lambda: None,
    ) -> Job:
        if action == "verify" and self.verification and self.verification.status is None:
            return self.verification
        job = Job(action, words, subject, file)
        job.task = asyncio.create_task(self._run(job))
        job.task.add_done_callback(lambda _: tidy())
        self._drop(list(self._jobs.values())[:-_KEPT])
        self._jobs[job.id] = job
        if action == "verify":
            self.verification = job
        return job

    async def _run(self, job: Job) -> None:
        try:
            child = await asyncio.create_subprocess_exec(
                *self._command, *job.words, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
            )
        except OSError as error:
            job.status, job.errors = 1, f"error: {error}"
            return
        try:
            printed = await child.communicate(b"")
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()
            raise
        if job.action == "forget":  # what other jobs printed may quote what is gone
            self._drop(list(self._jobs.values()))
        job.output, job.errors = (each.decode(errors="replace").strip() for each in printed)
        job.status = child.returncode

    def _drop(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            if job.status is not None:
                del self._jobs[job.id]

    async def aclose(self) -> None:
        """A job that writes is let finish."""
        for job in self._jobs.values():
            if job.action in _READ_ONLY:
                job.task.cancel()
        await asyncio.gather(*(job.task for job in self._jobs.values()), return_exceptions=True)
