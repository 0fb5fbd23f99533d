"""Jobs for the workers' tests, in a module that loads quickly."""

import os
import re
import sys
import time
from pathlib import Path

from citebag.model.errors import CitebagError
from citebag.text.memory import make_room

kept = []


def refuse():
    raise CitebagError("blocked", "no entry", "Go round.")


def chatter():
    print("noise", flush=True)
    os.write(1, b"more noise")
    return sys.stdin.read()


def spin(pid_file):
    """Announce the process, then stay inside native code that holds the interpreter's lock."""
    Path(pid_file).write_text(str(os.getpid()))
    re.match(r"(a+)+$", "a" * 80 + "b")


def hold(megabytes, seconds):
    blocks = [bytearray(b"x") * (1 << 20) for _ in range(megabytes)]
    time.sleep(seconds)
    return len(blocks)


def hold_for(sent, read_bytes, megabytes):
    make_room(read_bytes)
    return hold(megabytes, 0.2)


def swell(megabytes):
    kept.append(b"x" * (megabytes << 20))
    return os.getpid()


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)
    return os.getpid()
