"""What `replay` and `continue` do before a client runs."""

import pytest

from tests.support.clients import stand_in
from tests.support.site import article


def test_arguments_reach_the_client_and_its_status_is_ours(bag, site):
    bag.run("fetch", site.serve("/private-matter", article("Tides", "High water is at 06:10.")))
    assert "not on the PATH" in bag.run("continue", "--in", "codex", check=False).stderr
    assert "--replay SESSION" in bag.run("replay", "latest", "--in", "claude-desktop", check=False).stderr

    stand_in(bag, "codex", 'printf "%s\\n" "$@"; env >&2; exit 7')
    done = bag.run("continue", "--in", "codex", "--", "exec", "--help", "--", "a b", check=False)
    assert done.returncode == 7 and done.stdout.endswith("\nexec\n--help\n--\na b\n")
    assert "private-matter" not in done.stdout + done.stderr

    stand_in(bag, "opencode", '[ "$1" = --version ] && echo 2.2.5 || echo "$@"')
    assert bag.run("replay", "latest", "--in", "opencode", "--", "run", "x").stdout == "run --standalone x\n"

    bag.cwd = bag.home
    assert "has no session" in bag.run("continue", "--in", "codex", check=False).stderr


@pytest.mark.anyio
async def test_a_long_brief_keeps_its_start_and_its_newest_work_within_the_budget(bag, site):
    async with bag.serve("fetch") as call:
        for n in range(20):
            await call("web_fetch", url=site.serve(f"/{n}", article(f"Day {n}", f"The gauge read {n} cm.")))
        plain = call.client.instructions
    for budget in (400, 3000):
        async with bag.serve("--continue", "latest", "--budget", str(budget)) as call:
            brief = call.client.instructions.removeprefix(plain)
        assert len(brief) <= budget and "evidence_read id=ses_" in brief
    assert "Day 0" in brief and "Day 19" in brief and "Day 5" not in brief


@pytest.mark.anyio
async def test_a_second_hand_off_still_tells_how_the_work_began(bag, site):
    bag.run("fetch", site.serve("/first", "Where it began.", "text/plain"), "--session", "one")
    async with bag.serve("--continue", "one", "--session", "two") as call:
        await call("web_fetch", url=site.serve("/second", "What came next.", "text/plain"))
    async with bag.serve("--continue", "two") as call:
        told = call.client.instructions

    assert 0 < told.index("Where it began.") < told.index("What came next.")
