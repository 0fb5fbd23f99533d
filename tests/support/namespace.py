"""Run a test where loopback is the only network, so that nothing it starts can reach outside."""

import functools
import inspect
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
MARKER = "LOOPBACK_ONLY"
INSIDE = MARKER in os.environ


def loopback_only(test):
    """Run `test`, fixtures and all, in a second pytest with network and mount namespaces of its own."""
    if INSIDE:
        return test

    @functools.wraps(test)
    def outside(*_, **__):
        node = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        # The outer run's options, such as its workers, are not for the inner one.
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.xml")
            options = ["-q", "--tb=short", "-pno:cacheprovider", f"--junitxml={report}"]
            command = [sys.executable, "-m", "pytest", *options, node]
            done = subprocess.run(
                [*unshare(), *command], cwd=ROOT, env=env | {MARKER: "1"}, capture_output=True, text=True
            )
            if done.returncode:
                pytest.fail(done.stdout + done.stderr, pytrace=False)
            if (skipped := ElementTree.parse(report).find(".//skipped")) is not None:
                pytest.skip(skipped.get("message"))

    @functools.wraps(test)
    async def waiting(**_):  # async fixtures need their test to stay a coroutine
        outside()

    return waiting if inspect.iscoroutinefunction(test) else outside


@functools.cache
def unshare():
    """The words that put a command in a new network namespace with loopback up."""
    ip = shutil.which("ip", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"]))
    if not (ip and shutil.which("unshare")):
        pytest.skip("a network namespace needs Linux with unshare (util-linux) and ip (iproute2)")
    for user in ([], ["--map-root-user"]):
        words = ["unshare", "--net", "--mount", *user, "sh", "-c", '"$0" link set lo up && exec "$@"', ip]
        trial = subprocess.run([*words, "true"], capture_output=True, text=True)
        if trial.returncode == 0:
            return words
    pytest.skip(f"this user may not make a network namespace: {trial.stderr.strip()}")
