"""What a process uses, as each system reports it."""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from citebag.code.sandbox.tree import read, status

_PRIVATE = re.compile(rb"^(?:Pss_Anon|SwapPss): +(\d+)", re.MULTILINE)
_SHARED = re.compile(rb" (?:/dev/zero \(deleted\)|\[anon_shmem:.*)\n(?:.*\n){1,8}?Pss: +(\d+)")


class Sample(NamedTuple):
    pid: int
    threads: int
    resident: int
    work: object  # changes when the process runs


class LinuxUsage:
    def __init__(self) -> None:
        self._newest = b""

    def may_have_forked(self) -> bool:
        before, self._newest = self._newest, read("/proc/loadavg").split()[-1]
        return before != self._newest

    def sample(self, pid: int) -> Sample | None:
        if not (fields := status(pid)):
            return None
        threads = int(fields[17])
        if fields[0] == b"Z" and threads > 1:  # the first thread has ended, and shows no memory
            with suppress(OSError):
                pid = int(os.listdir(f"/proc/{pid}/task")[-1])  # noqa: PTH208
                fields = status(pid) or fields
        return Sample(pid, threads, int(fields[21]) * mmap.PAGESIZE, fields[7:15])  # faults and times

    def share(self, sample: Sample) -> int:
        """Its part of the memory that no file backs."""
        totals = read(f"/proc/{sample.pid}/smaps_rollup")
        if b"Pss_Anon" not in totals:
            now = self.sample(sample.pid)
            return now.resident if now else 0
        sizes = _PRIVATE.findall(totals)
        if not re.search(rb"Pss_Shmem: +0 ", totals):
            sizes += _SHARED.findall(read(f"/proc/{sample.pid}/smaps"))
        return 1024 * sum(map(int, sizes))

    def open_files(self, sample: Sample) -> Iterator[os.stat_result]:
        with suppress(OSError), os.scandir(f"/proc/{sample.pid}/fd") as entries:
            for entry in entries:
                with suppress(OSError):
                    yield entry.stat()


class MacUsage:
    def may_have_forked(self) -> bool:
        return False  # a fork shows as work, which makes the watch look

    def sample(self, pid: int) -> Sample | None:
        import psutil

        try:
            process = psutil.Process(pid)
            with process.oneshot():
                return Sample(pid, process.num_threads(), process.memory_info().rss, process.cpu_times())
        except psutil.Error:
            return None

    def share(self, sample: Sample) -> int:
        return sample.resident

    def open_files(self, sample: Sample) -> Iterator[os.stat_result]:
        return iter(())  # macOS does not show another process's deleted files
