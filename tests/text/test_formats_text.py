import base64
import json

import pytest

from citebag.text.convert import convert
from tests.support import files

URL = "https://example.org/blog/feed"
CSV = 'id,name,price\n007,"Café, ""Müller""",1.50\n2,"two\nlines",\n3,a|b,1e3\n'
TABLE = (
    "| id | name | price |\n| --- | --- | --- |\n"
    '| 007 | Café, "Müller" | 1.50 |\n| 2 | two<br>lines |  |\n| 3 | a\\|b | 1e3 |'
)


def separated(separator):
    return CSV.replace(",", separator).replace(f"Café{separator}", "Café,")


def table(body, format="main"):
    return convert(body.encode() if isinstance(body, str) else body, "text/csv", URL, format).text


@pytest.mark.parametrize(
    "body",
    [
        CSV,
        *(separated(each) for each in (";", "\t", ", ")),
        "sep=:\r\n" + separated(":"),
        *(CSV.replace("\n", end) for end in ("\r\n", "\r")),
        *(CSV.encode(codec) for codec in ("utf-8-sig", "utf-16", "cp1252")),
        CSV.replace('lines",\n', 'lines"\n\n,,\n').replace("1e3\n", "1e3,,,"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(body):
    assert table(body) == TABLE


@pytest.mark.parametrize("separator", ",;\t")
def test_title_rows_stand_above_the_table(separator):
    titles = f'"Prices, spring"\nDraft{separator * 2}\n\n'
    assert table(titles + separated(separator)) == "Prices, spring\n\nDraft\n\n" + TABLE


def test_no_cell_is_lost_or_split():
    widened = "| a | b |  |\n| --- | --- | --- |\n| 1 | 2 |  |\n| 3 | 4 |  |\n| 5 | 6 | 7 |"
    assert table("a,b\n1,2\n3,4\n5,6,7") == widened
    assert table("1,5;2,5\n3,5;4,5") == "| 1,5 | 2,5 |\n| --- | --- |\n| 3,5 | 4,5 |"
    assert table(f"a,b\n{'x' * 200_000},2").endswith("x | 2 |")
    assert table(CSV, "raw") == CSV


@pytest.mark.parametrize(
    "text", ["price\n1,5\n2,25\n", "name\nAnn\nSmith, Bo\nCy\n", 'a,b\n1,"open\n2,3\n', "one\ntwo\n", ""]
)
def test_a_table_whose_cells_are_in_doubt_comes_as_sent(text):
    assert table(text) == text


def test_a_stray_nul_does_not_make_a_local_table_binary():
    assert convert(b"a,b\n1\0,2", None, "export.csv").text.endswith("| 1\ufffd | 2 |")


def test_one_very_wide_row_does_not_multiply_the_size():
    text = "a,b\n" + "1,2\n" * 3000 + "x," * 3000
    assert len(table(text)) < 5 * len(text)


RSS = """<?xml version="1.0" encoding="ISO-8859-1"?><!-- made today -->
<rss xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:content="http://purl.org/rss/1.0/modules/content/"
xmlns:a="http://www.w3.org/2005/Atom"><channel><title>Café</title><a:link rel="self" href="/feed"/>
<link>/</link>
<item><title>Sun&nbsp;&amp; moon</title><link>1</link><pubDate>Fri, 15 Mar 2024 10:00:00 GMT</pubDate>
<dc:creator>Desk</dc:creator><description>&lt;p&gt;High &lt;b&gt;water&lt;/b&gt;</description>
<content:encoded><![CDATA[<p>All of it]]></content:encoded></item></channel></rss>""".encode("latin-1")
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Café</title><link href="/"/>
<entry><title>Sun &amp; moon</title><link rel="edit" href="/edit"/><link href="1"/>
<published>2024-03-15T10:00:00+00:00</published><author><name>Desk</name></author>
<summary type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">High <b>water</b></div></summary>
<content>All of it</content></entry></feed>""".encode()
JSON_ITEM = {"title": "Sun & moon", "url": "1", "date_published": "2024-03-15T10:00:00+00:00"}
JSON_FEED = {
    "version": "https://jsonfeed.org/version/1.1",
    "title": "Café",
    "home_page_url": "/",
    "items": [JSON_ITEM | {"authors": [{"name": "Desk"}], "content_html": "High <b>water</b>"}],
}


@pytest.mark.parametrize("content_type", ["application/xml", "text/html", None])
@pytest.mark.parametrize("body", [RSS, ATOM, json.dumps(JSON_FEED).encode()], ids=["rss", "atom", "json"])
def test_feeds_become_a_list_with_dates_and_links(body, content_type):
    document = convert(body, content_type, URL)
    assert document.title == "Café"
    assert document.text == (
        "# Café\nhttps://example.org/\n\n"
        "## Sun & moon\n2024-03-15T10:00:00+00:00 · Desk\nhttps://example.org/blog/1\n\nHigh **water**"
    )


@pytest.mark.parametrize("body", [RSS, ATOM], ids=["rss", "atom"])
def test_a_full_feed_has_each_entrys_content(body):
    assert convert(body, None, URL, "full").text.endswith("All of it")


def test_a_feed_that_declares_entities_or_is_cut_short_comes_as_sent(tmp_path):
    (tmp_path / "planted").write_text("CANARY")
    feed = "<rss><channel><item><title>&e;</title></item></channel></rss>"
    for entity in ('"ha"', f'SYSTEM "{(tmp_path / "planted").as_uri()}"'):
        text = f"<!DOCTYPE rss [<!ENTITY e {entity}>]>{feed}"
        assert convert(text.encode(), "application/rss+xml", URL).text == text
    assert convert(ATOM[:-7], None, URL).text == ATOM[:-7].decode()


def plot(image):
    data = {"image/png": base64.encodebytes(image).decode(), "text/plain": "<Figure>"}
    return {"output_type": "display_data", "data": data}


def test_a_notebook_has_its_prose_code_outputs_and_plots():
    image = files.image()
    body = files.notebook(
        "# Tides",
        ("if ok:\n    print('```')", {"output_type": "stream", "text": ["10%\r100%\n"]}, plot(image)),
        ("1 / 0", {"output_type": "error", "traceback": ["\x1b[0;31mZeroDivisionError\x1b[0m"]}, plot(b"no")),
    )
    document = convert(body, "text/plain", URL)
    assert document.title == "Tides"
    assert document.text == (
        "# Tides\n\n````python\nif ok:\n    print('```')\n````\n\n```output\n100%\n```\n\n"
        f"[PNG image, 40 × 30 pixels, {len(image)} bytes]\n\n```python\n1 / 0\n```\n\n"
        "```output\nZeroDivisionError\n```\n\n[Image not shown: it is damaged or too large]"
    )
    assert [(each.offset, each.data) for each in document.pictures] == [(document.text.index("[PNG"), image)]
    assert convert(body, "text/plain", URL, "raw").text == body.decode()
    assert convert(body[:-9], None, "cut.ipynb").text == body[:-9].decode()


def test_the_plots_of_a_notebook_share_one_budget():
    document = convert(
        files.notebook(("show()", *[plot(files.image((400, 400), color="noise"))] * 12)), None, ""
    )
    assert len(document.pictures) == 10
    assert sum(len(each.data) for each in document.pictures) <= 700_000
    assert document.text.count("Image not shown") == 2
