import os

from tests.files.support import folder_of


def test_files_and_folders_go_in_and_come_out(bag):
    data = bag.cwd / "data"
    (data / "deep").mkdir(parents=True)
    (data / "deep/a.txt").write_text("one")
    (data / "big").write_bytes(big := os.urandom(9_000_000))
    (data / "inside").symlink_to("deep/a.txt")
    (data / "out").symlink_to(bag.config)
    assert "out: a link that leads out" in bag.run("files", "add", "data").stderr
    (data / "deep/a.txt").write_text("two")
    assert [each["new"] for each in bag.rows("files", "add", "data")] == [False, True, True]
    bag.run("files", "add", "data/big", "--to", "copy", "--workspace", "other")
    assert len(list((bag.store / "objects").iterdir())) == 1
    assert [each["path"] for each in bag.rows("files", "ls", "--workspace", "other")] == ["copy"]
    assert [each["version"] for each in bag.rows("files", "history", "data/deep")] == [1, 2]
    assert bag.run("files", "get", "data/deep/a.txt", "--version", 1, "-o", "-").stdout == "one"

    bag.run("files", "get", "data", "-o", "back")
    assert (bag.cwd / "back/big").read_bytes() == big
    (bag.cwd / "back/deep/a.txt").write_text("mine")
    assert "--force" in bag.run("files", "get", "data", "-o", "back", check=False).stderr
    assert (bag.cwd / "back/deep/a.txt").read_text() == "mine"
    bag.run("files", "get", "data/deep/a.txt", "-o", "back/deep", "--force")
    assert (bag.cwd / "back/deep/a.txt").read_text() == "two"

    (folder_of(bag) / "dropped.txt").write_text("by hand")
    assert "dropped.txt" in bag.run("files", "ls").stdout
    for arguments in (("get", "absent"), ("history", "absent"), ("ls", "--workspace", "absent")):
        assert "not_found" in bag.run("files", *arguments, check=False).stderr
    bag.run("verify")


def test_adding_a_folder_leaves_out_the_archive_and_the_config(bag, tmp_path):
    (bag.home / "a").write_text("a")
    assert [each["path"] for each in bag.rows("files", "add", tmp_path, "--to", ".")] == ["home/a"]
