import gzip
import itertools
import random
import time
import tracemalloc
import zlib

import brotli
import pytest

from citebag.web.codings import Decoder, zstd
from tests.web.support import raw, refusal

pytestmark = pytest.mark.anyio

TEXT = random.Random(1).randbytes(300_000).hex().encode()
CODINGS = [
    ("gzip", lambda data: gzip.compress(data, 1)),
    ("X-Gzip", lambda data: gzip.compress(data[:5], 1) + gzip.compress(data[5:], 1)),
    ("deflate", lambda data: zlib.compress(data, 1)),
    ("deflate", lambda data: zlib.compress(data, 1, -15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", lambda data: zstd.compress(data[:5]) + zstd.compress(data[5:])),
    ("zstd, gzip", lambda data: gzip.compress(zstd.compress(data), 1)),
]
each_coding = pytest.mark.parametrize(("coding", "encode"), CODINGS, ids=[name for name, _ in CODINGS])


@each_coding
async def test_a_coding_is_undone_and_a_cut_one_is_marked(client, site, coding, encode):
    http, headers = client(), {"Content-Encoding": coding}
    for text in (b"", b"<p>hello</p>", TEXT, b"large " * 1_000_000):
        whole = await http.get(site.serve("/", encode(text), headers=headers))
        assert (whole.body == text, whole.cut) == (True, None)
    encoded = encode(TEXT)
    for length in (len(encoded) * 3 // 4, len(encoded) - 1):
        part = await http.get(site.serve("/", encoded[:length], headers=headers))
        assert part.cut and part.body and TEXT.startswith(part.body)


@each_coding
def test_a_coding_is_undone_a_byte_at_a_time(coding, encode):
    decoder = Decoder(coding)
    pieces = [piece for byte in encode(TEXT[:500]) for piece in decoder.feed(bytes([byte]))]
    assert b"".join(pieces) == TEXT[:500] and decoder.finished


@each_coding
async def test_a_bomb_is_stopped_without_being_held(client, site, coding, encode):
    url = site.serve("/", encode(bytes(60_000_000)), headers={"Content-Encoding": coding})
    http = client()
    tracemalloc.start()
    try:
        assert "limits.body_mb" in await refusal(http.get(url), "too_large")
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()


async def test_a_coding_that_cannot_be_undone_is_an_error(client, site):
    http = client()
    for coding, code in [("compress", "unsupported_content_type"), ("gzip", "url_not_accessible")]:
        url = site.serve("/", "<p>hello</p>", headers={"Content-Encoding": coding})
        assert coding in await refusal(http.get(url), code)


async def test_a_body_that_stops_short_is_marked(client, site):
    http = client()
    for url in [
        raw(site, "/length", "Content-Length: 100", [b"hello"]),
        raw(site, "/chunks", "Transfer-Encoding: chunked", [b"5\r\nhello\r\n"]),
        site.serve("/range", "hello", status=206, headers={"Content-Range": "bytes 0-4/100"}),
    ]:
        response = await http.get(url)
        assert response.body == b"hello" and response.cut
    await refusal(http.get(raw(site, "/nothing", "Content-Length: 100")), "url_not_accessible")


async def test_endless_and_trickling_bodies_meet_the_limits(client, site):
    endless = itertools.repeat(b"x" * 65_536)
    http = client(limits={"body_mb": 1})
    await refusal(http.get(raw(site, "/endless", "Server: x", endless)), "too_large")
    await refusal(http.get(raw(site, "/declared", "Content-Length: 2000000")), "too_large")
    site.serve("/page", "hello")
    assert (await http.get(raw(site, "/moved", "Location: /page", endless, 302))).body == b"hello"
    assert (await http.get(raw(site, "/gone", "Server: x", endless, 404))).status == 404
    url = raw(site, "/drip", "Server: x", (time.sleep(0.02) or b"x" for _ in range(500)))
    assert "limits.fetch_s" in await refusal(client(limits={"fetch_s": 0.2}).get(url), "timeout")
