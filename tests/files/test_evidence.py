"""Files in bundles, replays and forgetting."""

import zipfile

import pytest

from tests.files.support import folder_of
from tests.support.bag import Bag

pytestmark = pytest.mark.anyio
CSV = "port,tide\r\nBrest,7\r\nDover,5\r\n"
ANALYSIS = """
from pathlib import Path
total = sum(int(line.split(",")[1]) for line in Path("tides.csv").read_text().split()[1:])
Path("report.md").write_text(f"Draft. The tides add up to {total} metres.\\n")
"""


async def test_a_piece_of_work_travels_whole_in_a_bundle(bag, site, tmp_path):
    url = site.serve("/tides.csv", CSV, content_type="text/csv")
    (bag.cwd / "untouched.txt").write_text("private")
    bag.run("files", "add", "untouched.txt")
    async with bag.serve("--session", "work") as call:
        (snapshot,) = (await call("web_fetch", url=url)).snapshots
        await call("file_write", path="tides.csv", from_id=snapshot)
        ran = await call("run_code", code=ANALYSIS)
        assert not ran.is_error, ran.text
        await call("file_edit", path="report.md", old="Draft.", new="Final.")
        edit = await call(
            "file_edit", path="report.md", old="metres.", new="metres. Brest leads the ranking."
        )
        assert (
            "Brest leads the ranking"
            in (await call("file_search", query="which port leads the ranking")).text
        )
        assert (
            await call("file_read", path="report.md", version=1)
        ).body == "Draft. The tides add up to 12 metres.\n"
    versions = [each for each in bag.rows("files", "history") if each["path"] != "untouched.txt"]
    texts = [bag.raw(each["object"]).decode() for each in versions]
    assert len(versions) == 4 and texts[0] == CSV
    effects = bag.show(edit.call)["details"]["workspace"]
    assert effects["read"] + effects["made"] == [each["id"] for each in versions[2:]]
    assert [bag.show(versions[n]["id"])["mentions"] for n in (0, 3)] == [[snapshot], [versions[2]["id"]]]

    bag.run("export", "work", "-o", bundle := tmp_path / "work.zip")
    with zipfile.ZipFile(bundle) as opened:
        assert not any(b"untouched.txt" in opened.read(name) for name in opened.namelist())
    importer, replayer = (Bag(tmp_path / name, site.origin) for name in ("importer", "replayer"))
    importer.run("import", bundle)
    workspace = importer.rows("log")[0]["workspace"]
    imported = importer.rows("files", "history", "--workspace", workspace)
    assert [(each["id"], each["object"]) for each in imported] == [
        (each["id"], each["object"]) for each in versions
    ]
    async with importer.serve("--workspace", workspace) as call:
        read = [
            (await call("file_read", path=each["path"], version=each["version"])).body for each in versions
        ]
        assert read == texts
    async with replayer.serve("--replay", str(bundle)) as call:
        assert [(await call("evidence_read", id=each["id"])).body for each in versions] == texts
        assert (await call("file_read", path="report.md")).code == "not_found"
        await call("file_write", path="tides.csv", from_id=snapshot)
        assert (await call("file_read", path="tides.csv")).body == CSV


async def test_a_replay_has_its_own_copy_as_the_session_found_it(bag):
    async with bag.serve("files", "--session", "earlier") as call:
        await call("file_write", path="notes", content="as found")
    async with bag.serve("files", "--session", "source") as call:
        await call("file_edit", path="notes", old="as found", new="answered")
    async with bag.serve("files", "--session", "later") as call:
        later = (await call("file_write", path="later", content="x")).text.split("\n[")[1][:18]
    before = bag.rows("files", "history")
    async with bag.serve("files", "--replay", "source") as call:
        assert (await call("file_read", path=".")).body == "notes · 8 bytes · version 1"
        assert (await call("evidence_read", id=before[0]["id"])).body == "as found"
        assert (await call("evidence_read", id=later)).code == "not_in_archive"
        assert (await call("file_write", path="x", from_id=later)).code == "not_in_archive"
        await call("file_write", path="notes", content="replayed")
        await call("file_move", path="notes", to="moved")
        assert (await call("file_read", path="moved")).body == "replayed"
    assert bag.rows("files", "history") == before
    assert {each.name: each.read_text() for each in folder_of(bag).iterdir()} == {
        "notes": "answered",
        "later": "x",
    }


async def test_a_forgotten_file_leaves_every_file_of_the_store(bag):
    async with bag.serve("files", "--session", "work") as call:
        await call("file_read", path="hushfolder/hushname.txt")
        await call("file_write", path="hushdraft.txt", content="hushword one")
        await call("file_edit", path="hushdraft.txt", old="one", new="two")
        await call("file_move", path="hushdraft.txt", to="hushfolder/hushname.txt")
        await call("file_edit", path="hushfolder/hushname.txt", old="absent", new="x")
        await call("file_write", path="stays.txt", content="stays")
        await call("file_read", path=".")
        assert "hushword two" in (await call("file_search", query="two")).text
    async with bag.serve("files", "--session", "next") as call:
        await call("file_read", path="hushfolder/hushname.txt")
    async with bag.serve("files", "--replay", "next") as call:
        await call("file_edit", path="hushfolder/hushname.txt", old="two", new="three")
    (folder_of(bag) / "hushfolder/hushname.txt").write_text("hushword by hand")
    assert bag.run("forget", "--file", "absent", "--before", "2999-01-01", "--yes", check=False).returncode
    assert b"hushname" in bag.everything()
    bag.run("forget", "--file", "hushfolder", "--yes")
    assert b"hush" not in bag.everything()
    assert not list(bag.store.rglob("hush*"))
    assert [each["path"] for each in bag.rows("files", "history")] == ["stays.txt"]
    bag.run("verify")


async def test_forgetting_a_call_spares_the_users_file_that_it_read(bag):
    (bag.cwd / "mine").write_text("mine")
    bag.run("files", "add", "mine")
    async with bag.serve("files") as call:
        reply = await call("file_read", path="mine")
    bag.run("forget", reply.call, "--yes")
    assert (folder_of(bag) / "mine").read_text() == "mine"


async def test_a_forgotten_replay_takes_its_copy_of_the_files_along(bag):
    async with bag.serve("files") as call:
        await call("file_write", {"citebag/session": "earlier"}, path="notes", content="kept")
        await call("file_read", {"citebag/session": "source"}, path="notes")
    async with bag.serve("files", "--replay", "source", "--session", "again") as call:
        await call("file_read", path="notes")
    assert len(list(bag.store.glob("workspaces/*/notes"))) == 2
    bag.run("forget", "again", "--yes")
    assert [path.parent.name[:7] for path in bag.store.glob("workspaces/*/notes")] == ["project"]
