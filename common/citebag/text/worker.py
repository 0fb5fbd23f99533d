"""The program that a worker process runs: take a job, answer it, wait for the next."""

import os
import pickle
import signal
import struct
import sys
import threading
from contextlib import suppress
from typing import BinaryIO

from citebag.model.errors import CitebagError

READY = b"\0citebag worker ready\0"  # followed by the worker's process id
NUMBER = struct.Struct("!Q")
MEMORY_LIMIT = 280 << 20


def out_of_memory() -> CitebagError:
    cause = f"reading this document takes more than {MEMORY_LIMIT >> 20} MB of memory"
    return CitebagError("too_large", cause, "Try a smaller document or another source.")


def main(server: int) -> None:
    jobs, answers = _take_pipes()
    _confine(server, pipes=(jobs, answers))
    # A broken installation is better reported by the first job that needs it.
    with suppress(Exception):
        _preload()
    answers.write(READY + NUMBER.pack(os.getpid()))
    answers.flush()
    while header := jobs.read(NUMBER.size):
        _answer(jobs, NUMBER.unpack(header)[0], answers)


def _answer(jobs: BinaryIO, size: int, answers: BinaryIO) -> None:
    try:
        function, args, kwargs = pickle.loads(jobs.read(size))
        answer = pickle.dumps((function(*args, **kwargs), None))
    except CitebagError as error:
        answer = pickle.dumps((None, error))
    except MemoryError:
        answer = pickle.dumps((None, out_of_memory()))
    except Exception as error:
        cause = f"processing failed with {type(error).__name__}: {str(error)[:300]}"
        answer = pickle.dumps((None, CitebagError("internal", cause, "Try another format or source.")))
    answers.write(NUMBER.pack(len(answer)))
    answers.write(answer)
    answers.flush()


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes off the standard streams, where any library might read or print."""
    jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return jobs, answers


def _confine(server: int, pipes: tuple[BinaryIO, BinaryIO]) -> None:
    if sys.platform == "linux":
        import ctypes
        import fcntl
        import resource

        # The kernel ends us even inside native code that holds the interpreter's lock.
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)
        # The pool watches resident memory; this stops what would outrun its next look.
        with suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT * 2, MEMORY_LIMIT * 2))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash must not leave a page on disk
        for pipe in pipes:
            with suppress(OSError):  # with room for a whole page, it crosses in one write
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
    else:
        threading.Thread(target=_exit_after, args=(server,), daemon=True).start()


def _exit_after(server: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        psutil.Process(server).wait()
    os._exit(1)


def _preload() -> None:
    from citebag.text.convert import convert
    from citebag.text.ranking import rank

    convert(
        b"<title>Warm</title><p>Parsers build their tables at first use.", "text/html", "http://localhost/"
    )
    rank("tables", ["So does the ranker build its tables."])


if __name__ == "__main__":
    main(int(sys.argv[1]))
