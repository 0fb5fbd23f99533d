"""The official MCP tools from npm, with the newer Node that the Inspector needs."""

import os
import subprocess

import pytest

from tests.support import namespace
from tests.support.clients import PACKAGES


def npm_tool(bag, name, *arguments):
    assert namespace.INSIDE, "these may call home, so mark this test with @loopback_only"
    if not (script := PACKAGES / ".bin" / name).exists():
        pytest.skip(f"{name} is not in .clients, where .ci/run installs it")
    env = bag.env | {"PATH": os.pathsep.join([str(PACKAGES.parent / "node" / "bin"), bag.env["PATH"]])}
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 180}
    return subprocess.run(["node", script, *arguments], env=env, cwd=bag.cwd, **options)
