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
