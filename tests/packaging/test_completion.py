import subprocess
from pathlib import Path

import pytest

from tests.support.bag import COMMAND


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ser", ["serve"]),
        ("--ve", ["--version"]),
        ("serve f", ["fetch", "files"]),
        ("serve --ht", ["--http"]),
    ],
)
def test_bash_completes_commands_options_and_tool_groups(bag, typed, offered):
    script = f"""
        eval "$(_CITEBAG_COMPLETE=bash_source citebag)"
        COMP_WORDS=(citebag {typed}) COMP_CWORD={len(typed.split())}
        _citebag_completion citebag
        echo "${{COMPREPLY[@]}}"
    """
    env = bag.env | {"PATH": f"{Path(COMMAND).parent}:{bag.env['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=env, text=True).split() == offered


def test_completing_a_commands_name_loads_no_command(bag):
    bag.env |= {"_CITEBAG_COMPLETE": "zsh_complete", "COMP_WORDS": "citebag ", "COMP_CWORD": "1"}
    bag.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = bag.run()
    assert "serve" in done.stdout.split()
    assert "citebag.cli.common" in done.stderr and "citebag.store" not in done.stderr
