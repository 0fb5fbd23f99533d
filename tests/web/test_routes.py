"""TLS, HTTP/2 and proxies."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import h2.config
import h2.connection
import h2.events
import pytest

from tests.support.site import Site
from tests.web.support import closed_port, refusal

pytestmark = pytest.mark.anyio


@contextmanager
def listening(converse):
    def handle(peer, *_):
        with suppress(OSError):
            converse(peer)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def relay(peer, port):
    with socket.create_connection(("127.0.0.1", port)) as target:
        while data := (source := select.select([peer, target], [], [])[0][0]).recv(65_536):
            (target if source is peer else peer).sendall(data)


async def test_a_private_ca_works_once_it_is_named(client, authority, dns, monkeypatch):
    ca_file, context = authority
    dns.update({"secure.test": ["127.0.0.1"], "wrong.test": ["127.0.0.1"]})
    with Site(tls=context) as site:
        url = site.serve("/", "hello")
        assert "web.ca_file" in await refusal(client().get(url), "url_not_accessible")
        assert "web.ca_file" in await refusal(client(ca_file=f"{ca_file}.gone").get(url), "invalid_input")
        http = client(ca_file=ca_file, allow_hosts=("127.0.0.0/8",))
        assert (await http.get(f"https://secure.test:{site.port}")).body == b"hello"
        wrong = http.get(f"https://wrong.test:{site.port}")
        assert "certificate" in await refusal(wrong, "url_not_accessible")
        monkeypatch.setenv("SSL_CERT_FILE", ca_file)
        assert (await client().get(url)).body == b"hello"


async def test_http2_marks_a_reset_and_outlives_an_abandoned_stream(client, authority):
    ca_file, context = authority
    context.set_alpn_protocols(["h2"])

    def converse(peer):
        with context.wrap_socket(peer, server_side=True) as tls:
            link = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
            link.initiate_connection()
            while data := tls.recv(65_536):
                for event in link.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        stream, path = event.stream_id, dict(event.headers)[b":path"]
                        link.send_headers(stream, [(":status", "200")])
                        while path == b"/endless" and (room := link.local_flow_control_window(stream)):
                            link.send_data(stream, bytes(min(room, 16_384)))
                        if link.local_flow_control_window(stream):
                            link.send_data(stream, b"hello", end_stream=path == b"/")
                        if path == b"/reset":
                            link.reset_stream(stream, 2)
                tls.sendall(link.data_to_send())

    with listening(converse) as port:
        http, origin = client(ca_file=ca_file, limits={"body_mb": 0.01}), f"https://127.0.0.1:{port}"
        assert (await http.get(f"{origin}/reset")).cut
        await refusal(http.get(f"{origin}/endless"), "too_large")
        response = await http.get(origin)
        assert (response.body, response.cut, response.connection["http"]) == (b"hello", None, "HTTP/2")


async def test_a_proxy_carries_pages_but_opens_no_private_address(client, site, dns, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://me:CANARY@127.0.0.1:{site.port}")
    site.serve("http://far.test/page", "hello")
    dns["inner.test"] = ["127.0.0.1"]
    http = client(allow_hosts=())
    response = await http.get("http://far.test/page")
    assert response.body == b"hello" and site.requests[0].headers["Proxy-Authorization"]
    assert (response.connection["proxy"], response.connection["pinned"]) == (site.origin, False)
    for host in ("127.0.0.1", "a.localhost", "inner.test"):
        await refusal(http.get(f"http://{host}:{site.port}/"), "url_not_allowed")
    assert len(site.requests) == 1


async def test_https_is_tunnelled_through_the_configured_proxy(client, authority):
    ca_file, context = authority
    asked = []

    def converse(peer):
        asked.append(peer.recv(65_536).split(b"\r\n")[0])
        peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        relay(peer, site.port)

    with Site(tls=context) as site, listening(converse) as port:
        site.serve("/", "hello")
        assert (await client(ca_file=ca_file, proxy=f"127.0.0.1:{port}").get("secure.test")).body == b"hello"
    assert asked == [b"CONNECT secure.test:443 HTTP/1.1"]


async def test_socks_means_socks5(client, site, monkeypatch):
    asked = []

    def converse(peer):
        peer.recv(99)
        peer.sendall(b"\x05\x00")
        asked.append(peer.recv(999))
        peer.sendall(b"\x05\x00\x00\x01" + bytes(6))
        relay(peer, site.port)

    site.serve("/", "hello")
    with listening(converse) as port:
        monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{port}")
        assert (await client().get("http://far.test/")).body == b"hello"
    assert asked == [b"\x05\x01\x00\x03\x08far.test\x00\x50"]


async def test_a_broken_proxy_is_named_and_never_bypassed(client, site, monkeypatch):
    url = site.serve("/", "hello")
    with listening(lambda peer: peer.sendall(b"junk")) as confused:
        for value, code in [
            (f"socks://me:CANARY@127.0.0.1:{closed_port()}", "url_not_accessible"),
            (f"socks://127.0.0.1:{confused}", "url_not_accessible"),
            ("gopher://me:CANARY@127.0.0.1", "invalid_input"),
        ]:
            monkeypatch.setenv("ALL_PROXY", value)
            message = await refusal(client().get(url), code)
            assert "ALL_PROXY" in message.upper() and "CANARY" not in message
    assert site.requests == []
    assert (await client(proxy="").get(url)).status == 200
    assert (await client(no_proxy=("127.0.0.0/8",)).get(url)).status == 200
    assert (await client().api("GET", url, trusted=True)).status == 200
    for exempt in ("*", "a.test, 127.0.0.1", f"127.0.0.1:{site.port}"):
        monkeypatch.setenv("NO_PROXY", exempt)
        assert (await client().get(url)).status == 200
