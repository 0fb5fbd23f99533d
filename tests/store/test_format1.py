"""An archive and a bundle as the first release wrote them. Never write format1/ again: add a migration."""

import json
from pathlib import Path

import pytest

from citebag.model.records import zstd
from citebag.store.archive import Archive
from citebag.store.keys import keys_of
from tests.faults.commands import answers, assert_whole, succeed

FIXTURE = Path(__file__).with_name("format1")
CALLS = json.loads((FIXTURE / "calls.json").read_bytes())


def unpack_archive(bag):
    bag.store.mkdir()
    (bag.store / "archive.db").write_bytes(zstd.decompress((FIXTURE / "archive.db.zst").read_bytes()))


def import_bundle(bag):
    assert succeed(bag, "verify", FIXTURE / "bundle.zip").startswith("ok")
    succeed(bag, "import", FIXTURE / "bundle.zip")


@pytest.mark.parametrize("arrive", [unpack_archive, import_bundle])
def test_it_opens_verifies_replays_and_can_be_forgotten(bag, arrive):
    arrive(bag)
    assert_whole(bag, [call["result"] for call in CALLS])
    rows = [json.loads(line) for line in succeed(bag, "log", "tides", "--json").splitlines()]
    assert [row["id"] for row in rows] == [call["id"] for call in CALLS]

    web = [call for call in CALLS if call["tool"].startswith("web_")]
    asked = [(call["tool"], call["arguments"]) for call in web]
    *repeats, reworded = answers(bag, [*asked, ("web_search", {"query": "swell"})], rows[0]["session"])
    assert repeats == [call["result"] for call in web]
    assert "\n[forgotten 20" in repeats[0] and "the swell stood at" in reworded

    (workspace,) = {
        row["workspace_name"]
        for row in map(json.loads, succeed(bag, "log", "--json").splitlines())
        if row["name"] == "tides"
    }
    first = succeed(
        bag, "files", "get", "data/levels.csv", "--version", 1, "-o", "-", "--workspace", workspace
    )
    assert first == "bell,level\n1,7\n"

    succeed(bag, "forget", "--url", web[1]["arguments"]["url"], "--yes")
    assert b"the tide stood at" not in bag.everything()
    assert_whole(bag)


def test_its_layout_and_keys_become_those_of_a_new_archive(bag, tmp_path):
    unpack_archive(bag)
    with Archive(bag.store) as old, Archive(tmp_path / "new") as new:
        layout = "SELECT name, sql FROM sqlite_schema ORDER BY name"
        assert old.database.rows(layout) == new.database.rows(layout)
        derived = {(key, each.id) for each in old.all_entries() for key in keys_of(old.read(each), each.at)}
        assert set(old.database.rows("SELECT key, id FROM keys")) == derived
