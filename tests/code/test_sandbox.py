"""What confined code can and cannot reach."""

import os
import subprocess
from pathlib import Path

import pytest

from citebag.model.errors import CitebagError
from tests.code.contained import contained
from tests.code.sandboxes import Box, backends, python


@backends(3, 4, 6)
@contained
async def test_no_canary_is_reached_but_through_a_named_gap(folder, name):
    from tests.code.canaries import Canaries

    box = Box(folder, name)
    places = [Path.home(), box.archive, box.archive / "workspaces" / "sibling"]
    runtime = folder / "runtime"

    def plant(label, language):
        (root := folder / f"{label}-{language}").mkdir()
        canaries = Canaries(root, places, runtime, language)
        return canaries, python(canaries.program) if language == "python" else [
            "bash",
            "-c",
            canaries.program,
        ]

    for language in ("python", "bash"):
        canaries, command = plant("free", language)
        free = subprocess.run(command, cwd=box.workspace, close_fds=False, capture_output=True, text=True)
        missed = canaries.names - canaries.reached(free.stdout + free.stderr)
        if Path("/proc/sys/kernel/yama").exists():  # which may forbid it to all
            missed -= {"ptrace"}
        assert not missed, f"unconfined {language} missed {missed}"

        canaries, command = plant("confined", language)
        reached = canaries.reached(await box.run(command, [runtime]))
        gaps = {f"stat:{place.name}" for place in places} if "gap: stat" in box.backend.notes else set()
        gaps |= {"signal"} if "gap: signals" in box.backend.notes else set()
        assert reached == gaps, f"{language} reached {reached}; the gaps are {gaps}"


ORDINARY_WORK = """
import asyncio, concurrent.futures, getpass, os, shutil, sqlite3, subprocess, tarfile, tempfile
os.makedirs("a/b")
open("a/one", "w").write("1")
shutil.copy2("a/one", "two")
os.rename("two", "a/b/two")
with tempfile.NamedTemporaryFile() as file:
    os.posix_fallocate(file.fileno(), 0, 4096)
    shutil.copy(file.name, "three")
sqlite3.connect("db").executescript("create table t(x); insert into t values (1)")
asyncio.run(asyncio.sleep(0))
user = concurrent.futures.ThreadPoolExecutor().submit(getpass.getuser).result()
print(user, os.environ["GIVEN"], os.getcwd())
script = "timeout 0.05 sleep 3; echo $?; tar cf t.tar a && rm -r a && tar xf t.tar"
script += " && touch new && cat <(cat a/b/two)"
subprocess.run(["bash", "-c", script + "; yes | head -1; cat; echo err >&2"], check=True)
"""


@backends()
@contained
async def test_ordinary_work_passes(folder, name):
    box = Box(folder, name)
    output = await box.run(python(ORDINARY_WORK))
    seen = "/workspace" if name == "bubblewrap" else box.workspace
    assert output == f"sandbox yes {seen}\n124\n1y\nerr\n", output
    assert (box.workspace / "a/b/two").read_text() == "1"
    assert not list((folder / "tmp").iterdir())


PRIVILEGES = """
import ctypes, os, subprocess
def refused(action):
    try:
        return action() == -1
    except OSError:
        return True
libc = ctypes.CDLL(None)
open("mine", "w").close()
print(
    refused(lambda: os.chmod("mine", 0o4755)),
    refused(lambda: os.open("made", os.O_CREAT, 0o4755)),
    refused(lambda: os.memfd_create("uncounted")),
    refused(lambda: libc.shmget(0, 4096, 0o1600)),
    refused(lambda: libc.unshare(0x10000000)),
)
"""


@backends()
@contained
async def test_code_gets_no_privilege_and_no_uncounted_memory(folder, name):
    assert subprocess.check_output(python(PRIVILEGES), cwd=folder, text=True).split() == ["False"] * 5
    box = Box(folder, name)
    assert (await box.run(python(PRIVILEGES))).split() == ["True"] * 5, box.output

    (closed := box.workspace / "closed").touch(0)
    await box.run(["cat", closed.name])
    assert "Permission denied" in box.output, "root kept its capabilities"

    if name == "bubblewrap" and Path(os.devnull).stat().st_uid == os.geteuid():
        read_only = "import os; print(os.statvfs('/dev/null').f_flag & 1, os.fstatvfs(0).f_flag & 1)"
        assert await box.run(python(read_only)) == "1 1\n", box.output
        assert not os.statvfs("/dev").f_flag & os.ST_RDONLY


@backends()
@contained
async def test_a_grant_may_lie_in_the_archive_but_not_hold_it_or_the_home_folder(folder, name):
    box = Box(folder, name)
    (folder / "link").symlink_to(Path.home())
    for grant in (box.archive, Path.home(), folder / "link", Path("/")):
        with pytest.raises(CitebagError, match=r"sandbox_unavailable: the code would have to see"):
            await box.start(["true"], [grant])

    (packages := box.archive / "packages").mkdir()
    script = f"until [ -e {packages}/late ]; do sleep 0.01; done; cat {packages}/late"
    confined = await box.start(["sh", "-c", script], [packages])
    (folder / "late").write_text("arrived")
    (folder / "late").rename(packages / "late")
    assert (await confined.wait(), box.output) == (0, "arrived")
