import re

from click.testing import CliRunner

from citebag.cli import demo_tour
from citebag.cli.demo import demo


def test_the_demo_replays_a_lost_page_and_touches_nothing_of_the_users(bag, site, tmp_path):
    scratch = tmp_path / "scratch space"
    scratch.mkdir()
    bag.config.write_text("not even TOML")
    (bag.cwd / "mcp.py").write_text("raise SystemExit('imported from the working folder')")
    bag.env |= dict.fromkeys(["http_proxy", "HTTP_PROXY", "ALL_PROXY"], site.origin)
    bag.env |= {"TMPDIR": str(scratch)}

    done = bag.run("demo")

    _, recorded, changed, replayed, kept = re.split(r"^\d\. ", done.stdout, flags=re.MULTILINE)
    assert recorded.count("leaves the island at 19:45") == 2
    assert "at 17:10" in changed and "refused" in changed
    assert replayed.count("identical") == 2 and "at 19:45" in replayed
    calls = re.findall(r"\[citebag (c_\w+) ", recorded)
    assert len(calls) == 2 and all(call in kept for call in calls)
    assert done.stderr == ""
    assert site.requests == []
    assert not bag.store.exists()
    assert [*bag.home.iterdir(), *scratch.iterdir()] == []


def test_the_demo_fails_when_the_replay_differs(monkeypatch):
    serve = demo_tour.Throwaway.serve

    def serve_with_a_faulty_replay(self, calls, *options):
        results = serve(self, calls, *options)
        return [results[0], results[1].replace("19:45", "17:10")] if "--replay" in options else results

    monkeypatch.setattr(demo_tour.Throwaway, "serve", serve_with_a_faulty_replay)
    result = CliRunner().invoke(demo)

    assert result.exit_code == 1
    assert "the replay of web_fetch differs" in result.output
