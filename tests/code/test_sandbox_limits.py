"""Limits hold for the whole tree. Every trial is bounded, and would end by itself."""

import shutil

from tests.code.contained import contained
from tests.code.sandboxes import Box, backends, others, python

START = "import mmap, os, threading, time\nM = 2**20\n"
HOLD = "\ntime.sleep(10)"
MEMORY = [
    "data = b'x' * (100 * M)",
    "os.fork(); os.fork(); os.setsid() if os.getpid() != os.getpgrp() else 0; data = b'x' * (25 * M)",
    "shared = mmap.mmap(-1, 100 * M)\nfor _ in range(100): shared.write(b'x' * M)",
]
PROCESSES = [
    "for _ in range(7): os.fork()",
    "for _ in range(30):\n    if not os.fork(): break",
    "for _ in range(30):\n    if not os.fork(): os.setsid(); os.fork() and os._exit(0); break\n    os.wait()",
    "for _ in range(30): threading.Thread(target=time.sleep, args=[10]).start()",
]
DISK = [
    "for n in range(12): open(str(n), 'wb').write(b'x' * M)",
    "os.mkdir('unlisted', 0o300)\nfor n in range(12): open(f'unlisted/{n}', 'wb').write(b'x' * M)",
    "held = open('gone', 'wb'); os.remove('gone'); held.write(b'x' * (12 * M))",
]


@backends()
@contained
async def test_a_tree_past_a_limit_is_killed_with_the_reason(folder, name):
    box = Box(folder, name)
    for key, value, trials in [
        ("code_memory_mb", 64, MEMORY),
        ("code_processes", 16, PROCESSES),
        ("code_disk_mb", 8, DISK),
    ]:
        for trial in trials:
            await box.run(python(START + trial + HOLD), **{key: value})
            assert f"limits.{key}" in (box.breach or ""), (trial, box.breach, box.output)
            assert box.status == -9, box.status
            assert not others(), others()
    (box.workspace / "unlisted").chmod(0o700)


@backends()
@contained
async def test_scratch_space_and_single_files_are_bounded(folder, name):
    box = Box(folder, name)
    await box.run(python(START + "open('big', 'wb').write(b'x' * (3 * M))"), file_mb=2)
    assert "File too large" in box.output, box.output
    assert (box.workspace / "big").stat().st_size == 2 * 2**20

    fill = "for n in range(12): open(f'{os.environ[\"TMPDIR\"]}/{n}', 'wb').write(b'x' * M)"
    await box.run(python(START + fill + HOLD), code_disk_mb=8)
    assert "No space left" in box.output or "code_disk_mb" in box.breach
    assert not list((folder / "tmp").iterdir())

    if name == "bubblewrap":  # there, scratch files are memory
        fill = "for n in ('/tmp/a', '/dev/shm/a'): open(n, 'wb').writelines([b'x' * M] * 31)"
        await box.run(python(START + fill + HOLD), code_memory_mb=64)
        assert "code_memory_mb" in (box.breach or ""), box.output


@backends()
@contained
async def test_shared_pages_count_once_and_earlier_files_not_at_all(folder, name):
    box = Box(folder, name)
    (box.workspace / "earlier").write_bytes(b"x" * 12 * 2**20)
    work = "data = b'x' * (30 * M); open('new', 'wb').write(data[:M]); os.fork(); os.fork(); time.sleep(0.4)"
    confined = await box.start(python(START + work), code_memory_mb=64, code_disk_mb=8, code_processes=4)
    shutil.copy(box.workspace / "earlier", folder / "another program's")
    assert (await confined.wait(), confined.breach) == (0, None), confined.breach
