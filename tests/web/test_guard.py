import socket
from ipaddress import ip_address

import pytest

from citebag.config import Web, load
from citebag.model.errors import CitebagError
from citebag.web.guard import Guard, is_public
from tests.web.support import refusal

pytestmark = pytest.mark.anyio


def test_only_global_unicast_addresses_are_public():
    private = """0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.2 169.254.0.1 172.16.0.1 192.0.0.8 192.168.0.1 198.18.0.1
        224.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
        64:ff9b::10.0.0.1 2002:a00:1:: 2001::1"""
    assert [text for text in private.split() if is_public(ip_address(text))] == []
    assert all(is_public(ip_address(text)) for text in ["8.8.8.8", "2606:4700::1", "64:ff9b::8.8.8.8"])


def test_one_private_answer_among_public_ones_refuses_the_name():
    with pytest.raises(CitebagError, match=r"198\.18\.0\.0/15.*allow_hosts"):
        Guard(Web()).check_addresses("a.test", map(ip_address, ["8.8.8.8", "198.18.0.1"]))


async def test_loopback_is_refused_in_every_spelling(client, site, dns):
    dns["inner.test"] = ["127.0.0.1"]
    http = client(allow_hosts=())
    for host in ["127.0.0.1", "2130706433", "127.1", "LOCALHOST.", "[::ffff:127.0.0.1]", "inner.test"]:
        url = f"http://{host}:{site.port}/"
        for request in (http.get(url), http.get(url, robots=True), http.api("GET", url)):
            assert "web.allow_hosts" in await refusal(request, "url_not_allowed")
    assert site.requests == []


async def test_a_listed_host_opens_nothing_else_even_by_redirect(client, site, dns):
    dns.update({name: ["127.0.0.1"] for name in ["wiki.test", "sub.wiki.test", "*.wiki.test", "other.test"]})
    site.serve("/inner", "inner")
    for listed, others in [
        ("wiki.test", ["sub.wiki.test", "*.wiki.test", "127.0.0.1"]),
        ("127.0.0.1", ["other.test"]),
    ]:
        for other in others:
            site.redirect("/out", f"http://{other}:{site.port}/inner")
            await refusal(client(allow_hosts=(listed,)).get(f"{listed}:{site.port}/out"), "url_not_allowed")
    assert site.paths == ["/out"] * 4
    assert (await client(allow_hosts=("127.0.0.0/8",)).get(f"other.test:{site.port}/inner")).body == b"inner"


async def test_the_checked_address_is_the_one_connected_to(client, site, dns):
    answers = [["127.0.0.1"]]
    dns["xn--bcher-kva.test"] = answers.pop  # a second look-up would fail
    site.serve("/", "hello")
    response = await client(allow_hosts=("Bücher.test",)).get(f"http://bücher.test:{site.port}/")
    assert (response.body, response.connection["pinned"]) == (b"hello", True)
    assert site.requests[0].headers["Host"] == f"xn--bcher-kva.test:{site.port}"


async def test_the_next_address_is_tried_when_one_refuses(client, site, dns):
    dns["two.test"] = ["127.0.0.2", "127.0.0.1"]
    site.serve("/", "hello")
    with socket.socket() as deaf:
        try:
            deaf.bind(("127.0.0.2", site.port))
        except OSError:
            pytest.skip("this system has one loopback address")
        assert (await client(allow_hosts=("two.test",)).get(f"two.test:{site.port}")).body == b"hello"


async def test_a_trusted_connection_is_not_reused_for_a_page(client, site, dns):
    dns["engine.test"] = ["127.0.0.1"]
    http, url = client(allow_hosts=()), f"http://engine.test:{site.port}/"
    assert (await http.api("GET", url, trusted=True)).status == 404
    await refusal(http.get(url), "url_not_allowed")
    await refusal(http.api("GET", url), "url_not_allowed")


async def test_block_hosts_and_admit_see_every_hop(client, site):
    url = site.redirect("/out", "http://www.blocked.test./")
    assert "block_hosts" in await refusal(client(block_hosts=("blocked.test",)).get(url), "url_not_allowed")
    assert "block_hosts" in await refusal(client(block_hosts=("127.0.0.0/8",)).get(url), "url_not_allowed")

    def admit(hop):
        if hop != url:
            raise CitebagError("url_not_allowed", f"{hop} is filtered")

    assert "blocked.test./ is filtered" in await refusal(client().get(url, admit=admit), "url_not_allowed")


def test_an_allowed_host_with_a_port_is_a_config_error(tmp_path):
    (path := tmp_path / "config.toml").write_text('[web]\nallow_hosts = ["::1", "127.0.0.1:8080"]')
    with pytest.raises(CitebagError, match="allow_hosts takes names"):
        load(path)
