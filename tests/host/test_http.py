import asyncio
import json
import socket
from contextlib import AsyncExitStack, suppress

import httpx2
import psutil
import pytest

from tests.support.clients import claude, codex, opencode, toml
from tests.support.http import MODERN, HttpServer
from tests.support.namespace import loopback_only
from tests.support.packages import give_pinned_set
from tests.support.waiting import wait_until

pytestmark = pytest.mark.anyio
MODES = ("auto", "legacy", MODERN)
TAKES = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


def post(server, headers, method="tools/list", body=None, **params):
    """One request of the newer revision, from a client that keeps nothing."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": meta}}
    routing = {"MCP-Protocol-Version": MODERN, "Mcp-Method": method, "Mcp-Name": params.get("name", "")}
    sent = TAKES | {name: value for name, value in routing.items() if value} | headers
    options = {"timeout": 60, "trust_env": False, "verify": False}
    return httpx2.post(server.url, content=body or json.dumps(message), headers=sent, **options)


def run_once(server, code):
    reply = post(server, server.headers, "tools/call", name="run_code", arguments={"code": code})
    return reply.text


def family(server):
    return len(psutil.Process(server.process.pid).children(recursive=True))


def test_a_wrong_token_host_or_origin_and_a_large_request_are_refused(bag):
    bag.configure("limits", http_request_mb=0.1)
    with HttpServer(bag, "--allow-host", "Tools.Example", address=":0") as server:
        assert "http://127.0.0.1:" in server.said
        good = server.headers
        for headers, status in [
            (good, 200),
            ({"Authorization": f"bearer  {server.token}"}, 200),
            ({}, 401),
            ({"Authorization": "Bearer"}, 401),
            ({"Authorization": f"Bearer {server.token[:-1]}"}, 401),
            ({"Authorization": "Bearer é".encode()}, 401),
            ({"Authorization": f"Basic {server.token}"}, 401),
            (good | {"Origin": "http://localhost:6274"}, 200),
            (good | {"Origin": "https://site.example"}, 403),
            (good | {"Origin": "http://localhost.site.example"}, 403),
            (good | {"Origin": "null"}, 403),
            (good | {"Origin": "http://["}, 403),
            (good | {"Host": "site.example"}, 421),
            (good | {"Host": "192.0.2.1"}, 421),
            (good | {"Host": "tools.example:443", "Origin": "https://tools.example"}, 200),
        ]:
            assert post(server, headers).status_code == status, headers
        assert post(server, good, body=b" " * 200_000).status_code == 413
        assert post(server, good, body=iter([b" " * 50_000] * 4)).status_code == 413
        assert post(server, good, body=b"{").status_code == 400
        assert httpx2.get(server.url, trust_env=False).status_code == 401
        assert httpx2.get(f"{server.url}x", headers=good, trust_env=False).status_code == 404
    assert not (bag.store / "archive.db").exists()


@loopback_only
def test_the_checks_hold_on_all_interfaces(bag):
    with HttpServer(bag, address="0.0.0.0:0") as server:
        for headers, status in [
            ({"Host": "192.0.2.1:80"}, 200),
            ({"Host": socket.gethostname()}, 200),
            ({"Host": "site.example"}, 421),
            ({"Origin": "https://site.example"}, 403),
            ({"Origin": "http://192.0.2.2"}, 403),
            ({"Authorization": "Bearer other"}, 401),
        ]:
            assert post(server, server.headers | headers).status_code == status, headers


def test_a_bad_or_busy_address_gets_a_clear_error(bag, site):
    for address in ("localhost", "65536", "::1:80", "http://localhost:80", ""):
        assert "is not like 8765" in bag.run("serve", "--http", address, check=False).stderr
    busy = bag.run("serve", "--http", site.origin.removeprefix("http://"), check=False, timeout=60)
    assert busy.returncode and "cannot listen" in busy.stderr


@pytest.mark.parametrize("given", [None, "token-from-the-environment"])
async def test_the_token_reaches_no_record_and_no_sandbox(bag, given):
    give_pinned_set(bag)
    bag.env |= {"CITEBAG_TOKEN": given} if given else {}
    with HttpServer(bag) as server:
        async with server.connect() as call:
            variables = await call("run_code", code="env", language="bash")
            await call("evidence_read", id=server.token)
    assert "PATH=" in variables.text and server.token not in variables.text
    assert (server.token in server.said) == (given is None)
    assert server.token.encode() not in bag.everything()


async def test_fifty_clients_lose_no_call_and_each_has_a_session(bag, site):
    async def work(server, number):
        url = site.serve(f"/{number}", f"<p>Tide table number {number}.</p>")
        async with server.connect(mode=MODES[number % 3]) as call:
            replies = [await call("web_fetch", url=url) for _ in range(3)]
        assert all(f"number {number}." in reply.text for reply in replies)

    with HttpServer(bag) as server:
        await asyncio.gather(*(work(server, number) for number in range(50)))
    assert [session["calls"] for session in bag.rows("log")] == [3] * 50
    bag.run("verify")


@pytest.mark.parametrize("arguments", [(), ("--session", "shared")])
async def test_each_client_keeps_its_own_variables(bag, arguments):
    give_pinned_set(bag)
    with HttpServer(bag, *arguments) as server:
        async with AsyncExitStack() as stack:
            pool = await stack.enter_async_context(server.pool())
            ways = [*({"mode": mode} for mode in (*MODES, MODERN)), {"pool": pool}, {"pool": pool}]
            clients = [await stack.enter_async_context(server.connect(**way)) for way in ways]
            await asyncio.gather(*(call("run_code", code=f"x = {n}") for n, call in enumerate(clients)))
            for number, call in enumerate(clients):
                assert f"mine is {number}" in (await call("run_code", code="print('mine is', x)")).text
        run_once(server, "x = 1")
        assert "NameError" in run_once(server, "x")
    assert len(bag.rows("log")) == (1 if arguments else len(ways) + 2)


async def test_a_name_joins_clients_on_either_revision(bag):
    give_pinned_set(bag)
    with HttpServer(bag) as server:
        async with server.connect({"Citebag-Session": "mar%C3%A9es"}) as call:
            assert call.client.protocol_version == MODERN
            await call("run_code", code="x = 6")
        async with server.connect(mode="legacy") as call:
            assert "4242" in (await call("run_code", {"citebag/session": "marées"}, code="x * 707")).text
        odd = post(server, server.headers, "tools/call", name="evidence_read", arguments={"id": "\ud83d"})
        assert "[citebag c_" in odd.text
    assert [session["name"] for session in bag.rows("log")] == [None, "marées"]


async def test_each_client_has_its_own_place_in_a_replay(bag, site):
    recorded = []
    async with bag.serve() as call:
        for hour in ("06:10", "07:45"):
            url = site.serve("/tides", f"<p>High water at {hour}</p>")
            recorded.append((await call("web_fetch", url=url)).text)
    assert "07:45" in recorded[1]
    with HttpServer(bag, "--replay", "latest") as server:
        async with server.connect() as one, server.connect(mode=MODERN) as other:
            for text in recorded:
                assert [(await call("web_fetch", url=url)).text for call in (one, other)] == [text, text]


@pytest.mark.parametrize("limit", [{"http_idle_s": 0.2}, {"http_interpreters": 1}])
async def test_idle_interpreters_are_closed_and_their_owners_told(bag, limit):
    give_pinned_set(bag)
    bag.configure("limits", **limit)
    with HttpServer(bag) as server:
        async with server.connect() as first, server.connect() as busy:
            await first("run_code", code="x = 1; open('kept.txt', 'w').write('still here')")
            assert "awake" in (await busy("run_code", code="import time; time.sleep(2); 'awake'")).text
            again = await first("run_code", code="open('kept.txt').read(), 'x' in globals()")
    assert "('still here', False)" in again.text and "while it was idle" in again.text


async def test_a_client_that_leaves_takes_its_interpreter_along(bag):
    give_pinned_set(bag)
    with HttpServer(bag) as server:
        async with server.connect() as call:
            await call("run_code", code="1")
            with_interpreter = family(server)
        wait_until(lambda: family(server) < with_interpreter)


async def test_a_signal_records_the_calls_under_way_and_leaves_no_process(bag, site):
    give_pinned_set(bag)

    async def wait_in(server, mode, tool, **arguments):
        with suppress(Exception):
            async with server.connect(mode=mode) as call:
                await call(tool, **arguments)

    with HttpServer(bag) as server:
        calls = asyncio.gather(
            wait_in(server, "legacy", "run_code", code="import time; open('began', 'w'); time.sleep(40)"),
            wait_in(server, MODERN, "web_fetch", url=site.serve("/slow", "late", delay=25)),
        )
        await asyncio.to_thread(wait_until, lambda: site.requests and list(bag.store.rglob("began")))
        children = psutil.Process(server.process.pid).children(recursive=True)
        assert await asyncio.to_thread(server.stop) == ""
        await calls
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))
    last = [bag.show(bag.rows("log", session["id"])[-1]["id"]) for session in bag.rows("log")]
    assert [call["error"] for call in last] == ["cancelled"] * 2


@loopback_only
def test_real_clients_keep_their_variables(bag):
    give_pinned_set(bag)
    steps = [("run_code", {"code": "x = globals().get('x', 0) + 6"}), ("run_code", {"code": "x * 707"})]
    with HttpServer(bag) as server:
        entry = {"url": server.url, "headers": server.headers}
        for_codex = {
            "url": server.url,
            "http_headers": server.headers,
            "required": True,
            "default_tools_approval_mode": "approve",
        }
        for_claude = json.dumps({"mcpServers": {"citebag": entry | {"type": "http", "alwaysLoad": True}}})
        (bag.cwd / "opencode.json").write_text(json.dumps({"mcp": {"citebag": entry | {"type": "remote"}}}))
        for client, arguments in [
            (codex, ["-c", f"mcp_servers.citebag={toml(for_codex)}"]),
            (claude, ["--mcp-config", for_claude, "--allowedTools", "mcp__citebag"]),
            (opencode, []),
        ]:
            assert "4242" in client(bag, steps, serve=None, arguments=arguments).results[1]
    assert [session["calls"] for session in bag.rows("log")] == [2] * 3
