import random
import shutil
import subprocess

import pytest

from citebag.model.errors import CitebagError
from tests.faults.commands import answers, assert_whole, succeed
from tests.support.bag import Bag
from tests.support.namespace import loopback_only
from tests.support.wire import Wire

TEXT = random.Random(1).randbytes(150_000).hex()
ROOMS = (0, 20_000, 50_000, 100_000, 200_000, 350_000, 500_000, 800_000, 3_000_000)


def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=12m", "small", folder], check=True)
    return folder


def leave(folder, room):
    (filler := folder / "filler").unlink(missing_ok=True)
    filler.write_bytes(bytes(max(shutil.disk_usage(folder).free - room, 0)))


def until_it_fits(bag, disk, words, check):
    """Run a command with more and more room, with `check` after each refusal. Gives the refusals."""
    refusals = []
    for room in ROOMS:
        leave(disk, room)
        try:
            succeed(bag, *words)
            break
        except CitebagError as error:
            refusals.append(str(error))
        finally:
            (disk / "filler").unlink()
        check()
    else:
        pytest.fail(refusals[-1])
    assert refusals
    return refusals


@loopback_only
def test_a_full_disk_loses_nothing_and_each_command_says_what_to_do(bag, site, tmp_path):
    theirs, bundle = Bag(tmp_path / "theirs", site.origin), tmp_path / "in.zip"
    foreign = answers(theirs, [("file_write", {"path": "b.txt", "content": TEXT})], session="theirs")
    succeed(theirs, "export", "theirs", "-o", bundle)
    disk, out = small_disk(bag.store), small_disk(tmp_path / "out")
    kept = answers(bag, [("file_write", {"path": "a.md", "content": "Mine."})], session="mine")

    def not_imported():
        assert_whole(bag, kept)
        assert "theirs" not in succeed(bag, "log")

    told = until_it_fits(bag, disk, ("import", bundle), not_imported)
    assert_whole(bag, kept + foreign)

    def nothing_is_left():
        assert list(out.iterdir()) == []

    for name in ("a.zip", "a.html"):
        refusals = until_it_fits(bag, out, ("export", "theirs", "-o", out / name), nothing_is_left)
        assert all(str(out) in each and "is full" in each for each in refusals)
        (out / name).unlink()

    leave(disk, 0)
    succeed(bag, "export", "mine", "-o", out / "rescued.zip")
    assert succeed(bag, "verify", out / "rescued.zip").startswith("ok")
    assert succeed(bag, "verify").startswith("ok")

    refusals = until_it_fits(bag, disk, ("forget", "theirs", "--yes"), lambda: assert_whole(bag, kept))
    assert TEXT[:40].encode() not in bag.everything()
    assert all("index.db" in each and "larger disk" in each for each in refusals)
    assert all("is full" in each or "no room" in each for each in told + refusals)

    with Wire(bag) as wire:
        for room in ROOMS:
            leave(disk, room)
            result = wire.call("file_write", path="a.md", content=TEXT[::-1])
            (disk / "filler").unlink()
            if "\nerror " not in result:
                break
            assert "\nerror store_unavailable: " in result and "is full" in result
            assert succeed(bag, "files", "get", "a.md", "-o", "-") in ("Mine.", TEXT[::-1])
    assert room
    assert succeed(bag, "files", "get", "a.md", "-o", "-", "--version", 1) == "Mine."
    assert_whole(bag, [*kept, result])
    assert list(disk.glob("*/partial-*")) == []
