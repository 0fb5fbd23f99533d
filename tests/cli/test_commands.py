import pytest

from tests.support.site import article


def test_the_shell_records_like_a_client(bag, site):
    url = site.serve("/tides", article("Tides", "High water at 06:10."))
    site.searxng(url)
    printed = bag.run("search", "high", "water", "--allowed-domains", "127.0.0.1").stdout

    (call,) = bag.rows("log", "latest")
    assert call["arguments"] == {"query": "high water", "allowed_domains": "127.0.0.1"}
    assert bag.raw(call["id"]).decode() + "\n" == printed
    assert all(part in bag.run("show", call["id"]).stdout for part in ("searxng", url, "06:10"))
    assert "06:10" in bag.run("show", call["snapshots"][0]).stdout
    assert call["id"] in bag.run("show", call["session"]).stdout
    assert call["session"] in bag.run("log").stdout


def test_store_goes_before_or_after_the_command_and_beats_the_environment(bag, site, tmp_path):
    bag.run("--store", tmp_path / "other", "fetch", site.serve("/page", "fine", "text/plain"))
    assert len(bag.rows("log", "--store", tmp_path / "other")) == 1
    assert bag.rows("log") == []
    assert not bag.store.exists()


def test_archived_text_cannot_steer_the_terminal(bag, site):
    bag.run("fetch", site.serve("/page", "a\x1b]0;title\x07b " + "text " * 50, "text/plain"))
    (call,) = bag.rows("log", "latest")
    assert "a\\x1b]0;title\\x07b" in bag.run("show", call["snapshots"][0]).stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show c_0000000000000000", "error not_found: nothing in the archive"),
        ("show blake3:00", "error not_found: the archive has no object"),
        ("log nameless", "has no session nameless"),
        ("serve --replay nameless", "has no session nameless"),
        ("serve --replay latest --workspace other", "the workspace other has no session"),
        ("log caf\udce9", "is not valid text"),
        ("verify --store elsewhere", "there is no archive"),
        ("fetch ftp://example.org/", "error url_not_allowed"),
        ("fetch http://127.0.0.1:1/ --offset five", "offset must be a whole number"),
        ("fetch x --config missing.toml", "missing.toml cannot be read"),
    ],
)
def test_a_failure_is_one_clear_message(bag, command, message):
    bag.run("fetch", "nonsense", check=False)
    done = bag.run(*command.split(), check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[web]\nalow_hosts = []", "unknown key web.alow_hosts; the nearest known one is web.allow_hosts"),
        ("[engines.tavily]\nkye = 'x'", "the nearest known one is engines.tavily.key"),
        ("[web]\nrobots = 'sometimes'", "web.robots"),
        ("[web", "config.toml"),
    ],
)
def test_a_wrong_config_is_named(bag, text, message):
    bag.config.write_text(text)
    assert message in bag.run("serve", check=False).stderr
