import gzip
import hashlib
import json
import shutil
import subprocess
import sys
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.support.site import article

pytestmark = pytest.mark.anyio

TIDES = article("Tides", "High water at 06:10 in Århus.").encode()
SAVED = article("Saved", "Only subscribers can read this.").encode()


def tool(name):
    if not (path := shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)):
        pytest.skip(f"{name} is not installed")
    return path


def exported(bag):
    """The pages, and each record as (index line, record, payload), reached by its offset alone."""
    bag.run("export", "one", "--format", "wacz", "-o", path := bag.cwd / "one.wacz")
    validated = subprocess.run([tool("wacz"), "validate", "-f", path], capture_output=True, text=True)
    assert validated.returncode == 0 and "succeeded" in validated.stdout, validated
    with zipfile.ZipFile(path) as package:
        assert package.getinfo("archive/data.warc.gz").compress_type == zipfile.ZIP_STORED
        warc = Path(package.extract("archive/data.warc.gz", bag.cwd))
        index = package.read("indexes/index.cdx").splitlines()
        pages = [json.loads(line) for line in package.read("pages/pages.jsonl").splitlines()[1:]]
    checked = subprocess.run([tool("warcio"), "check", "-v", warc], capture_output=True, text=True)
    assert checked.returncode == 0 and checked.stdout.count("digest pass") == len(index) + 1, checked
    assert index == sorted(index)
    found, data = [], warc.read_bytes()
    for line in index:
        key, stamp, about = line.decode().split(" ", 2)
        about = json.loads(about) | {"key": key, "stamp": stamp}
        member = gzip.decompress(data[about["offset"] :][: about["length"]])
        record = next(ArchiveIterator(BytesIO(member)))
        payload = record.content_stream().read()
        assert record.rec_headers["WARC-Target-URI"] == about["url"]
        assert about["digest"] == f"sha256:{hashlib.sha256(payload).hexdigest()}"
        found.append((about, record, payload))
    return pages, sorted(found, key=lambda each: each[0]["offset"])


async def test_each_retrieval_is_one_honest_response(bag, site):
    def tides(handler):
        if handler.headers["If-None-Match"]:
            return handler.reply(b"", None, 304)
        return handler.reply(gzip.compress(TIDES), headers={"Content-Encoding": "gzip", "ETag": '"1"'})

    page = site.route("/Tides", tides) + "?b=2&a=1"
    moved = site.redirect("/old", page)
    (bag.cwd / "saved.html").write_bytes(SAVED)
    bag.run("add", "saved.html", "--url", "https://www.paper.example/story", "--session", "one")
    bag.run("fetch", site.serve("/other", article("Other", "Another session's.")), "--session", "two")
    async with bag.serve("--session", "one") as call:
        first = await call("web_fetch", url=moved)
        await call("evidence_read", id=first.snapshots[0], format="full")
        again = await call("web_fetch", url=page)
        await call("web_fetch", url=site.origin + "/gone")

    pages, records = exported(bag)
    assert [
        (about["url"], record.http_headers.get_statuscode(), body) for about, record, body in records
    ] == [
        ("https://www.paper.example/story", "200", SAVED),
        (moved, "301", b""),
        (page, "200", TIDES),
        (page, "200", TIDES),
        (site.origin + "/gone", "404", b"no such page"),
    ]
    saved, hop, fetched, confirmed, _ = (record for _, record, _ in records)
    assert saved.rec_headers["Citebag-Supplied-By"] == "the user"
    assert hop.http_headers["Location"] == page
    headers = fetched.http_headers
    assert (headers["Content-Encoding"], headers["X-Archive-Orig-Content-Encoding"]) == (None, "gzip")
    assert headers["Content-Length"] == str(len(TIDES))
    assert confirmed.rec_headers["Citebag-Not-Modified-Since"] == fetched.rec_headers["WARC-Date"]
    assert records[0][0]["key"] == "example,paper)/story"
    assert records[2][0]["key"] == f"1,0,0,127:{site.port})/tides?a=1&b=2"
    assert [each["title"] for each in pages] == ["Saved", "Tides", "Tides"]
    assert [(each["id"], each["url"]) for each in pages[1:]] == [
        (reply.snapshots[0], page) for reply in (first, again)
    ]


async def test_a_rendered_page_has_its_response_and_its_dom(bag, site, chromium):
    shell = '<html><body><p id="a"></p><script>a.textContent = "High " + "water"</script></body></html>'
    async with bag.serve("--session", "one") as call:
        await call("web_fetch", url=(url := site.serve("/app", shell)), render=True)

    pages, [(_, _, body), (about, record, dom)] = exported(bag)
    assert body == shell.encode() and b"High water" in dom
    assert (record.rec_type, about["url"]) == ("resource", f"urn:dom:{url}")
    assert [each["url"] for each in pages] == [url]
