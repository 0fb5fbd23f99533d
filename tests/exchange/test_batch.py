import json
import subprocess
import sys
import threading
from pathlib import Path

from tests.support.site import Site, article

EXAMPLE = Path(__file__).parents[2] / "examples" / "replay_batch.py"


def test_the_batch_loop_counts_each_session_once_though_it_is_interrupted(bag, site):
    site.searxng(site.serve("/ferry", article("Ferry", "The ferry to the island sails at noon.")))
    for name in ("one", "two"):
        bag.run("search", f"ferry {name}", "--session", name)
    site.stop()
    asked, stalled, killed = [], threading.Event(), threading.Event()

    def model(handler):
        messages = json.loads(handler.body)["messages"]
        asked.append(name := messages[0]["content"].split()[-1])
        message = {"role": "assistant", "content": "At noon."}
        if len(messages) == 1:
            steps = [
                ("web_search", json.dumps({"query": f"ferry {name}"})),
                ("web_search", json.dumps({"query": "when does the ferry sail"})),
                ("web_fetch", json.dumps({"url": site.origin + "/never"})),
                ("web_fetch", "{broken"),
            ]
            calls = [
                {"id": f"call_{n}", "type": "function", "function": {"name": tool, "arguments": arguments}}
                for n, (tool, arguments) in enumerate(steps)
            ]
            message |= {"content": None, "tool_calls": calls}
        elif len(asked) == 4:
            stalled.set()
            killed.wait(60)
        elif len(asked) == 6:
            return handler.reply("overloaded", status=503)
        return handler.reply(json.dumps({"choices": [{"message": message}]}), "application/json")

    with Site() as endpoint:
        endpoint.route("/v1/chat/completions", model)
        command = [
            sys.executable,
            EXAMPLE,
            "--url",
            f"{endpoint.origin}/v1",
            "--model",
            "a/b:8",
            "--out",
            "runs",
        ]
        where = {"env": bag.env, "cwd": bag.cwd, "text": True}
        with subprocess.Popen(command, **where) as first:
            reached = stalled.wait(60)
            first.kill()
        killed.set()
        assert reached
        failed, resumed = (
            subprocess.run(command, capture_output=True, timeout=60, **where) for _ in range(2)
        )

    assert failed.returncode == 1 and "503" in failed.stderr and "Traceback" not in failed.stderr
    assert resumed.returncode == 0, resumed.stderr
    assert resumed.stdout.splitlines()[-1] == "2 exact, 2 reworded, 2 missed"
    assert asked == ["one"] * 2 + ["two"] * 6
    results = [json.loads(path.read_text()) for path in (bag.cwd / "runs").glob("*/*.json")]
    assert ["sails at noon" in result["messages"][3]["content"] for result in results] == [True, True]
