"""The official MCP Inspector and conformance suite, against the real server."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

import pytest

from tests.support.bag import COMMAND
from tests.support.http import HttpServer
from tests.support.namespace import loopback_only
from tests.support.node import npm_tool

APPLY = {
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-error",
    "resources-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
}
DO_NOT_APPLY = {
    "it calls a tool, prompt or resource that only the suite's own sample server has": """
        tools-call-simple-text tools-call-image tools-call-audio tools-call-embedded-resource
        tools-call-mixed-content tools-call-with-progress resources-read-text resources-read-binary
        resources-templates-read prompts-get-simple prompts-get-with-args prompts-get-embedded-resource
        prompts-get-with-image""",
    "it tests an optional feature that citebag does not declare or use": """
        logging-set-level tools-call-with-logging completion-complete resources-subscribe
        resources-unsubscribe tools-call-sampling tools-call-elicitation elicitation-sep1034-defaults
        elicitation-sep1330-enums""",
}


@asynccontextmanager
async def adding_the_token(server):
    """The suite cannot send a header, so it gets a port that adds this one and changes nothing else."""
    line = f" HTTP/1.1\r\nAuthorization: Bearer {server.token}\r\n".encode()

    async def copy(reader, writer, change):
        with suppress(ConnectionError):
            while data := await reader.read(2**16):
                writer.write(change(data))
        writer.close()

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection("127.0.0.1", server.port)
        await asyncio.gather(
            copy(reader, requests, lambda data: data.replace(b" HTTP/1.1\r\n", line)),
            copy(answers, writer, bytes),
        )

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as relaying:
        yield f"http://127.0.0.1:{relaying.sockets[0].getsockname()[1]}/mcp"


@pytest.mark.anyio
@loopback_only
async def test_the_conformance_scenarios_that_apply_pass(bag, tmp_path):
    with HttpServer(bag) as server:
        async with adding_the_token(server) as url:
            arguments = ["server", "--url", url, "--output-dir", tmp_path / "results"]
            done = await asyncio.to_thread(npm_tool, bag, "conformance", *arguments)
    results = {}
    for path in (tmp_path / "results").glob("*/checks.json"):
        scenario = path.parent.name.removeprefix("server-").rsplit("-", 6)[0]
        results[scenario] = {check["status"] for check in json.loads(path.read_text())} - {"INFO"}
    print(done.stdout, done.stderr, results)
    assert results.keys() == APPLY | set(" ".join(DO_NOT_APPLY.values()).split())
    assert {name: results[name] for name in APPLY} == {name: {"SUCCESS"} for name in APPLY}


@pytest.mark.parametrize("transport", ["stdio", "http"])
@loopback_only
def test_the_inspector_lists_calls_reads_and_prompts_on_both_revisions(bag, site, transport):
    url = site.serve("/tides", "<p>High water at 06:10</p>")
    bag.run("fetch", url)

    def inspect(target, era, method, *arguments):
        words = ["--cli", *target, "--protocol-era", era, "--method", method, *arguments]
        done = npm_tool(bag, "mcp-inspector", *words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def tour(target, named=()):
        assert "web_search" in inspect(target, "auto", "tools/list", "--strict")
        fetch = ["tools/call", "--tool-name", "web_fetch", "--tool-arg", f"url={url}"]
        assert "06:10" in inspect(target, "legacy", *fetch)
        target = [*target, *named]
        assert "06:10" in inspect(target, "modern", *fetch)
        uri = json.loads(inspect(target, "modern", "resources/list"))["resources"][0]["uri"]
        assert "06:10" in inspect(target, "modern", "resources/read", "--uri", uri)
        assert url in inspect(target, "modern", "prompts/get", "--prompt-name", "continue")

    if transport == "stdio":
        tour([COMMAND, "serve", *(word for pair in bag.env.items() for word in ("-e", "=".join(pair)))])
        return
    with HttpServer(bag) as server:
        target = [server.url, "--header", f"Authorization: Bearer {server.token}"]
        tour(target, named=["Citebag-Session: inspected"])
        unnamed = npm_tool(
            bag, "mcp-inspector", "--cli", *target, "--protocol-era=modern", "--method=tools/list"
        )
        assert "Citebag-Session" in unnamed.stderr, unnamed.stderr
