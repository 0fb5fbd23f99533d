import os
import socket
import ssl

import pytest
import trustme

from citebag.config import Config, Engine, Limits, Web
from citebag.web.browser import Browser
from citebag.web.http import Http


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """The only names that resolve: each maps to its addresses, or to a function that gives them."""
    names = {"localhost": ["127.0.0.1"], "127.0.0.1": ["127.0.0.1"]}

    def getaddrinfo(host, port, *_, **__):
        found = names.get(host.decode() if isinstance(host, bytes) else host)
        if found is None:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [
            (socket.AF_INET6 if ":" in ip else socket.AF_INET, socket.SOCK_STREAM, 6, "", (ip, port or 0))
            for ip in (found() if callable(found) else found)
        ]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    return names


@pytest.fixture
async def client(tmp_path):
    made = []

    def make(limits=None, key=None, **web):
        config = Config(
            web=Web(**{"allow_hosts": ("127.0.0.1",), "per_host_rps": 0, **web}),
            limits=Limits(**limits or {}),
            engines={"tavily": Engine(key=key)},
        )
        made.append(Http(config, tmp_path / "state"))
        return made[-1]

    yield make
    for http in made:
        await http.aclose()


@pytest.fixture
def authority(tmp_path):
    """A private CA's file, and a server context with a certificate from it."""
    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1", "secure.test").configure_cert(context)
    return str(tmp_path / "ca.pem"), context


@pytest.fixture
async def renderer(client):
    """Makes a function from a URL to its rendering, with a browser of its own."""
    made = []

    def make(limits=None, **web):
        http = client(limits, **web)
        browser = Browser(Config(web=Web(**web), limits=Limits(**limits or {})), http)
        if "browser" not in web and (error := browser.missing()):
            pytest.skip(error.cause)
        made.append(browser)

        async def render(url, **options):
            return await browser.render(await http.get(url), **options)

        return render

    yield make
    for browser in made:
        await browser.aclose()
