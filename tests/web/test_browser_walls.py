"""Only 127.0.0.1 is allowed, and canaries listen on 127.0.0.2."""

import select
import socket
from pathlib import Path

import anyio
import pytest

from citebag.web.rendering import chromium
from tests.support.namespace import loopback_only
from tests.web.support import app, refusal, shown

pytestmark = pytest.mark.anyio

WAYS_OUT = """
const url = `http://${HOST}/`;
const tag = (name, fields) => document.body.appendChild(Object.assign(document.createElement(name), fields));
const code = `fetch('${url}'); new WebSocket('ws://${HOST}')`;
const blob = URL.createObjectURL(new Blob([code], {type: 'text/javascript'}));
const ways = [
  () => fetch(url), () => fetch('/hop'), () => import(url), () => new EventSource(url),
  () => new WebSocket(`ws://${HOST}`), () => new WebSocket('ws://canary.test'),
  () => new WebTransport(`https://${HOST}`).ready, () => navigator.sendBeacon(url, 'x'),
  () => new Worker(blob), () => new SharedWorker(blob), () => open(url),
  () => ServiceWorkerContainer.prototype.register.call(navigator.serviceWorker, '/worker.js'),
  ...['prefetch', 'preconnect', 'dns-prefetch', 'prerender', 'stylesheet', 'icon'].flatMap(
    rel => [url, 'http://canary.test/'].map(href => () => tag('link', {rel, href}))),
  () => tag('script', {type: 'speculationrules', text: JSON.stringify(
    {prefetch: [{urls: [url]}], prerender: [{urls: [url]}]})}),
  ...['img', 'iframe', 'video', 'embed'].map(name => () => tag(name, {src: url})),
  () => tag('iframe', {sandbox: 'allow-scripts', srcdoc: `<script>${code}<\\/script>`}),
  () => tag('a', {href: url, target: '_blank', ping: url}).click(),
  () => tag('a', {href: '/worker.js', download: 'x'}).click(),
  () => tag('script', {src: FILE}), () => fetch(FILE).then(r => r.text()).then(show),
  async () => {
    const urls = [`stun:${HOST}`, `turn:${HOST}`, `turn:${HOST}?transport=tcp`, 'stun:canary.test'];
    const iceServers = [{urls, username: 'u', credential: 'c'}];
    const [a, b] = [0, 1].map(() => new RTCPeerConnection({iceServers}));
    a.createDataChannel('x');
    await a.setLocalDescription();
    await b.setRemoteDescription(a.localDescription);
    await b.setLocalDescription();
    await a.setRemoteDescription(b.localDescription);
    for (const way of ['udp', 'tcp']) for (const host of ['127.0.0.2', 'canary.test', 'canary.local']) {
      const candidate = `candidate:1 1 ${way} 9 ${host} ${HOST.split(':')[1]} typ host tcptype passive`;
      a.addIceCandidate({candidate, sdpMLineIndex: 0});
    }
  },
];
for (const way of ways) (async () => way())().catch(() => {});
setTimeout(() => show('tried'), 2000);
"""


@pytest.fixture
def canaries(monkeypatch):
    # Without this WebRTC ignores loopback, and would be silent here whatever the walls.
    monkeypatch.setattr(chromium, "THRIFT", (*chromium.THRIFT, "--allow-loopback-in-peer-connection"))
    with socket.create_server(("127.0.0.2", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(tcp.getsockname())
        yield tcp, udp


def touched(canaries):
    return {canary.type for canary in select.select(canaries, [], [], 0)[0]}


def datagrams_sent():
    """In this namespace, which counts DNS queries too."""
    names, values = (
        line.split() for line in Path("/proc/net/snmp").read_text().splitlines() if line[:4] == "Udp:"
    )
    return int(values[names.index("OutDatagrams")])


def escaping_page(site, canaries, folder):
    host = "{}:{}".format(*canaries[0].getsockname())
    (planted := folder / "canary.js").write_text("show('file')")
    site.redirect("/hop", f"http://{host}/")
    site.serve("/worker.js", f"fetch('http://{host}/')", "text/javascript")
    return app(site, "/", f"const HOST = '{host}', FILE = '{planted.as_uri()}';{WAYS_OUT}"), host


@loopback_only
async def test_a_page_has_no_way_past_the_guard(renderer, site, canaries, tmp_path):
    render = renderer()
    url, host = escaping_page(site, canaries, tmp_path)
    page = await render(url)
    assert shown(page) == "tried"
    refused = "url_not_allowed: 127.0.0.2 is a private or reserved address"
    assert {"method": "GET", "url": f"http://{host}/", "refused": refused} in page.requests
    await refusal(render(app(site, "/leaves", "location = '/hop'")), "url_not_allowed")
    page = await render(app(site, "/file", f"show('stays'); location = '{tmp_path.as_uri()}/canary.js'"))
    assert shown(page) == "stays"
    await anyio.sleep(0.5)
    assert touched(canaries) == set()
    assert datagrams_sent() == 0


@loopback_only
async def test_the_canaries_notice_a_browser_without_walls(renderer, site, canaries, tmp_path, monkeypatch):
    monkeypatch.setattr(chromium, "WALLS", ("--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.*",))
    await renderer()(escaping_page(site, canaries, tmp_path)[0])
    assert touched(canaries) == {socket.SOCK_STREAM, socket.SOCK_DGRAM}
    assert datagrams_sent() > 0
