"""The interpreter for systems that have no sandbox."""

import random
import re
from pathlib import Path

import pytest

from tests.code.test_run_code import python

pytestmark = pytest.mark.anyio


@pytest.fixture
def limited(bag):
    bag.configure("code", sandbox="monty")
    bag.configure("limits", code_memory_mb=50, code_output_mb=0.1)
    return bag


async def test_it_keeps_variables_and_files_and_states_its_limits(limited):
    async with limited.serve("code") as call:
        tools = {tool.name: tool for tool in (await call.client.list_tools()).tools}
        assert "No bash" in tools["run_code"].description
        assert (
            await python(call, "import datetime, json, math, pathlib, re\nx = 20\nprint('a')\nx + 1")
            == "a\n21"
        )
        listed = await python(call, "pathlib.Path('out.txt').write_text(str(x));")
        assert Path(re.fullmatch(r"new: (.*) \(2 bytes\)", listed)[1]).read_text() == "20"
        assert (await call("run_code", code="1 / 0")).code == "code_failed"
        assert (await call("run_code", code="ls", language="bash")).code == "sandbox_unavailable"
        assert (await call("run_code", code="1", packages=["tabulate"])).code == "sandbox_unavailable"
        drawn = await call("run_code", code="import random\nx + random.random()")
    details = limited.show(drawn.call)["details"]
    assert details["backend"] == "monty"
    assert drawn.text.endswith(f"\n{20 + random.Random(details['seeds']['random']).random()}")


def test_a_script_has_its_name_but_no_arguments(limited):
    (limited.cwd / "a.py").write_text("import sys\nprint(__file__, sys.argv)")
    assert limited.run("run", "a.py").stdout.endswith("\n/workspace/a.py ['a.py']\n")
    assert "arguments need a system sandbox" in limited.run("run", "a.py", "x", check=False).stderr


async def test_it_reads_nothing_outside_the_workspace(limited):
    (canary := limited.home / "secret").write_text("CANARY")
    async with limited.serve("code") as call:
        await python(call, "1")
        (folder,) = limited.store.glob("workspaces/*")
        (folder / "link").symlink_to(canary)
        for path in (str(canary), "../../../home/secret", "link"):
            reply = await call("run_code", code=f"open({path!r}).read()")
            assert reply.code == "code_failed" and "CANARY" not in reply.text


async def test_hogs_are_stopped_and_the_next_call_works(limited):
    hogs = {
        "print('step 1')\nwhile True: pass": ("timeout", "step 1"),
        "print('step 1')\nimport time; time.sleep(60)": ("timeout", "step 1"),
        "held = ['x' * 10_000_000 + str(n) for n in range(20)]": ("code_failed", "memory"),
        "while True: print('x' * 1000)": ("too_large", "output was cut"),
    }
    async with limited.serve("code") as call:
        for code, (error, expected) in hogs.items():
            reply = await call("run_code", code=code, timeout_s=1 if error == "timeout" else 30)
            assert reply.code == error and expected in reply.text and "Variables are gone" in reply.text
            assert await python(call, "1 + 1") == "2"
