"""File tools on a workspace in which code is running."""

import asyncio
import os
import re

import pytest

from tests.files.support import folder_of
from tests.support.wire import Wire

pytestmark = pytest.mark.anyio

WORK = """
import pathlib, time
for name in ("one", "two"):
    pathlib.Path(name).write_text("MADE BY CODE")
print("ready", file=open("ready", "w"), flush=True)
while not pathlib.Path("go").exists():
    time.sleep(0.02)
pathlib.Path("one").write_text(pathlib.Path("go").read_text());
"""


async def started(bag):
    async with asyncio.timeout(30):
        while not any(path.stat().st_size for path in bag.store.glob("workspaces/*/ready")):
            await asyncio.sleep(0.02)


async def test_a_runs_files_stay_its_own_whoever_sees_them_first(bag):
    async with bag.serve("code", "files", "--session", "A") as call, bag.serve("files") as other:
        running = asyncio.create_task(call("run_code", code=WORK))
        await started(bag)
        await call("file_read", path="one")
        await other("file_read", path=".")
        given = await other("file_write", path="go", content="given")
        reply = await running
        assert "The user changed" not in (await call("file_write", path="two", content="x")).text
    assert reply.text.split("\n")[1:] == [
        f"new: {folder_of(bag) / name} ({size} bytes)"
        for name, size in (("one", 5), ("ready", 6), ("two", 12))
    ]
    (read,) = bag.show(reply.call)["details"]["workspace"]["read"]
    assert read in given.text
    bag.run("forget", "A", "--yes")
    assert [path.name for path in folder_of(bag).iterdir()] == ["go"]


async def test_a_killed_servers_run_claims_nothing(bag):
    with Wire(bag, "code") as wire:
        wire.send("tools/call", name="run_code", arguments={"code": WORK})
        await started(bag)
    (folder_of(bag) / "mine").write_text("by hand")
    async with bag.serve("files") as call:
        assert "The user changed mine" in (await call("file_delete", path="mine")).text
    assert bag.run("run", "-", input="6 * 7").stdout.endswith("42\n")


async def test_runs_on_one_workspace_take_turns_and_each_has_its_own_files(bag):
    async with bag.serve("code") as one, bag.serve("code", "files") as two:
        first = asyncio.create_task(one("run_code", code=WORK))
        await started(bag)
        late = await two("run_code", code="open('never', 'w')", timeout_s=1)
        assert late.code == "timeout" and "was not run: another conversation" in late.text
        second = asyncio.create_task(two("run_code", code="open('three', 'w').close()"))
        await two("file_write", path="go", content="given")
        made = [re.findall(r"^new: .*/(\w+) ", (await each).text, re.MULTILINE) for each in (first, second)]
    assert made == [["one", "ready", "two"], ["three"]]


async def test_code_cannot_overwrite_a_users_file_that_is_too_large_for_a_version(bag):
    bag.configure("limits", file_mb=0.001)
    async with bag.serve("code", "files") as call:
        await call("file_write", path="data/small", content="1")
        (large := folder_of(bag) / "data/large").write_text("mine" * 1000)
        refused = await call("run_code", code="open('data/large', 'w')")
        assert refused.code == "too_large" and str(large) in refused.text and "limits.file_mb" in refused.text
        assert "data/large · not kept: it is over the limit" in (await call("file_read", path=".")).text
        assert "no version stays in data/" in (await call("file_delete", path="data")).text
        assert (await call("file_delete", path="data")).code == "conflict"
        assert large.read_text() == "mine" * 1000
        large.unlink()
        assert not (await call("run_code", code="1")).is_error


@pytest.mark.skipif(os.name != "posix", reason="a backslash separates names here")
async def test_a_name_that_code_wrote_as_on_windows_works_as_listed(bag):
    async with bag.serve("code", "files") as call:
        await call("run_code", code=r"open('out\\a.txt', 'w').write('text')")
        assert (await call("file_read", path="out\\a.txt")).body == "text"
        assert not (await call("file_move", path="out\\a.txt", to="out/a.txt")).is_error
        await call("run_code", code="open('C:b', 'w').write('drive')")
        assert (await call("file_read", path="C:b")).body == "drive"
