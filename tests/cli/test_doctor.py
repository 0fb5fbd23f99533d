import json
import os

import pytest

from citebag.store.archive import Archive
from tests.clients.configs import CONFIGS, plant


@pytest.fixture
def bag(bag):
    bag.env["PATH"] = os.defpath
    return bag


def failures(bag):
    done = bag.run("doctor", "--json", check=False)
    failed = [row for row in map(json.loads, done.stdout.splitlines()) if row["status"] == "failed"]
    assert bool(done.returncode) == bool(failed) and all(row["fix"] for row in failed)
    return {row["id"]: row["detail"] for row in failed}


def test_each_registration_is_started_and_each_fault_has_its_fix(bag, site):
    codex, opencode, servers, _, desktop = plant(
        bag, {k: v for each in CONFIGS.values() for k, v in each.items()}
    )
    assert bag.run("doctor").stdout.count("citebag is not installed") == 4 and not bag.store.exists()
    bag.run("install", "--yes")
    assert bag.run("doctor").stdout.count("the server starts, with web_search") == 4

    codex.write_text(codex.read_text().replace('"disabled"', '"live"'))
    opencode.write_text(
        opencode.read_text().replace('"citebag_web_search"', '"web*": "allow", "citebag_web_search"')
    )
    servers.write_text(servers.read_text().replace("bin/citebag", "bin/gone"))
    desktop.write_text(desktop.read_text().replace("config.toml", "lost.toml"))
    found = failures(bag)
    assert "web_search" in found["codex"] and "websearch, webfetch" in found["opencode"]
    assert "gone cannot be started" in found["claude"] and "lost.toml" in found["claude-desktop"]
    assert not site.requests


def test_profiles_and_projects_that_undo_an_install_are_named(bag):
    project, live = bag.cwd, 'web_search = "live"\n'
    trust = "".join(f'[projects."{each}"]\ntrust_level = "trusted"\n' for each in (project, bag.home / "b"))
    projects = {str(project): {"disabledMcpServers": ["citebag"]}}
    files = {
        ".codex/config.toml": trust,
        ".codex/deep.config.toml": live,
        ".codex/quick.config.toml": 'model = "small"',
        "b/.codex/config.toml": '[mcp_servers.citebag]\nargs = ["serve"]',
        ".claude.json": json.dumps({"projects": projects}),
        ".config/opencode/opencode.json": "{}",
        project / ".git/HEAD": "",
        project / ".codex/config.toml": live,
        project / "opencode.json": '{"permission": {"webfetch": "allow"}}',
        project / "src/opencode.json": "{broken",
        project / "safe/.codex/config.toml": 'web_search = "disabled"',
    }
    plant(bag, files)
    bag.cwd = project / "src"
    said = bag.run("install", "--yes").stdout
    assert f"web_search is switched on again by {bag.home}/.codex/deep.config.toml" in said
    assert f"the entry for citebag is replaced by {bag.home}/b/.codex/config.toml" in said
    assert said.count("Remove an override") == 5
    assert failures(bag) == {
        "claude": f"citebag is switched off by the settings for {project} in {bag.home}/.claude.json",
        "codex": f"web_search is switched on again by {project}/.codex/config.toml",
        "opencode": f"webfetch is switched on again by {project}/opencode.json",
    }

    bag.cwd = project / "safe"
    assert str(project / ".codex") not in bag.run("install", "codex", "--yes").stdout


def test_faults_of_the_archive_the_config_and_the_machine_are_told_apart(bag):
    with Archive(bag.store) as archive:
        archive.database.rows("INSERT INTO unfinished_erasures VALUES ('2027-01-01')")
    bag.configure("web", proxy="ftp://me:CANARY@127.0.0.1", browser="/no/browser")
    bag.configure("code", sandbox="seatbelt")
    found = failures(bag)
    assert found.keys() == {"erasure", "sandbox", "browser", "proxy"} and "CANARY" not in str(found)

    bag.configure("web", proxi="")
    bag.env["CITEBAG_STORE"] = str(bag.config / "store")
    assert failures(bag).keys() == {"archive", "config"}
