"""File tools on a workspace in which code is running."""

import asyncio
import json
import os
import re
from contextlib import AsyncExitStack

import pytest

from tests.files.support import folder_of
from tests.support.http import HttpServer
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


async def started(bag, name="ready"):
    async with asyncio.timeout(30):
        while not any(path.stat().st_size for path in bag.store.glob(f"workspaces/*/{name}")):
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


def listed(reply):
    return re.findall(r"^new: .*/(\S+) \(\d+ bytes\)(.*)", reply.text, re.MULTILINE)


def meeting(own, other):
    """Writes one file by name and one by a computed name, and ends only once the other run has begun."""
    return f"""
import glob, time
open("{own}.txt", "w").close()
while not glob.glob("{other}.t*"): time.sleep(0.02)
open("{own}" + ".out", "w").close()
while not glob.glob("{other}.o*"): time.sleep(0.02)
"""


@pytest.mark.parametrize("over_http", [False, True])
async def test_runs_on_one_workspace_overlap_and_no_record_claims_too_much(bag, over_http):
    async with AsyncExitStack() as stack:
        server = over_http and stack.enter_context(HttpServer(bag, "code", "files"))
        one, two = [
            await stack.enter_async_context(
                server.connect({"Citebag-Session": name})
                if server
                else bag.serve("code", "files", "--session", name)
            )
            for name in "AB"
        ]
        a, b = await asyncio.gather(
            one("run_code", code=meeting("a", "b")), two("run_code", code=meeting("b", "a"))
        )
        assert "The user changed" not in (await two("file_write", path="b.out", content="x")).text
    shared = [("a.out", " (unsure)"), ("b.out", " (unsure)")]
    for reply, own in ((a, "a.txt"), (b, "b.txt")):
        assert listed(reply) == sorted([*shared, (own, "")]) and "Another conversation ran code" in reply.text
        touched = bag.show(reply.call)["details"]["workspace"]
        assert (len(touched["made"]), len(touched["unsure"])) == (3, 2)
    assert json.loads(bag.run("files", "history", "a.out", "--json").stdout)["by"] == "code"
    assert [path.name for path in (bag.store / "running").iterdir()] == []


async def test_a_killed_servers_files_do_not_pass_for_those_of_a_run_beside_it(bag):
    waiting = (
        "import glob, time\nprint(file=open('begun', 'w'))\nwhile not glob.glob('sto?'): time.sleep(0.02)"
    )
    async with bag.serve("code", "files") as call:
        await call("file_read", path=".")
        running = asyncio.create_task(call("run_code", code=waiting))
        await started(bag, "begun")
        with Wire(bag, "code") as wire:
            wire.send("tools/call", name="run_code", arguments={"code": "open('t' + 'mp', 'w')" + WORK})
            await started(bag)
            claims = [each.read_bytes() for each in (bag.store / "running").iterdir()]
            assert len(claims) == 2 and b"ready" not in b"".join(claims)
        await call("file_write", path="stop", content="")
        assert listed(await running) == [("begun", ""), ("tmp", " (unsure)")]
        assert listed(await call("run_code", code="open('la' + 'ter', 'w')")) == [("later", "")]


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
