import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citebag.model.errors import CitebagError
from citebag.text.convert import convert
from tests.support import files
from tests.support.site import article

URL = "https://example.org/guide/"
PROSE = [f"Paragraph {n} tells how the moon and the sun together raise the tides each day." for n in range(8)]


def text_of(body, content_type="text/html", format="main"):
    return convert(body.encode() if isinstance(body, str) else body, content_type, URL, format).text


def test_each_format_keeps_its_share_of_the_page():
    page = article("Tides", *PROSE)
    main, full, raw = (convert(page.encode(), "text/html", URL, each) for each in ("main", "full", "raw"))
    assert all(paragraph in main.text and paragraph in full.text for paragraph in PROSE)
    assert "Privacy" not in main.text
    assert "[Privacy](https://example.org/privacy)" in full.text
    assert raw.text == page
    assert main.title == full.title == raw.title == "Tides"


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        (b"<p>\xd6\xd0\xce\xc4</p>", "text/html; charset=gbk", "中文"),
        (b'<meta charset="shift_jis"><p>\x93\xfa\x96\x7b</p>', "text/html", "日本"),
        (b"<p>\x93so\x94</p>", 'TEXT/HTML; Charset="ISO-8859-1"', "“so”"),
        ("<p>café</p>".encode(), "text/html; charset=nonsense", "café"),
        ("<p>café</p>".encode("utf-8-sig"), "text/html; charset=latin1", "café"),
        ("<p>café</p>".encode("utf-16"), None, "café"),
        ("café\r\n".encode("utf-16"), "text/plain", "café\r\n"),
        (b"\xd6\xd0\xce\xc4", "text/plain; charset=gbk", "中文"),
        ('<meta charset="koi8-r"> café'.encode(), "text/plain", '<meta charset="koi8-r"> café'),
        (b'<?xml encoding="koi8-r"?><a>\xc1</a>', "text/xml", '<?xml encoding="koi8-r"?><a>а</a>'),
    ],
)
def test_charsets_are_decoded_as_in_a_browser(body, content_type, text):
    assert text_of(body, content_type) == text


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("#include <stdio.h>\n  x < y\n", "text/plain"),
        ("<html><p>source</p>", "text/plain"),
        ('{"t":"<b>"}', "application/json"),
        ("<feed><title>a &amp; b</title></feed>", "application/atom+xml"),
        ("# Notes\n\n*one*\n", "application/octet-stream"),
        ("print(1)\n", "application/x-python-code"),
        ("", None),
    ],
)
def test_other_text_comes_back_as_sent(body, content_type):
    assert text_of(body, content_type) == body


@pytest.mark.parametrize("content_type", [None, "", "application/octet-stream", "*/*"])
def test_unlabelled_html_is_recognised(content_type):
    assert text_of("\n<!DOCTYPE html><p>hello</p>", content_type) == "hello"


@pytest.mark.parametrize(
    "content_type", [None, "text/html", "text/plain; charset=utf-16", "application/pdf", "image/jpeg"]
)
@pytest.mark.parametrize("format", ["main", "raw"])
def test_a_signature_outweighs_any_label(content_type, format):
    assert text_of(files.pdf("Invoice 42"), content_type, format) == "[page 1]\nInvoice 42"
    assert text_of(files.docx("Invoice 42"), content_type, format) == "Invoice 42"
    assert text_of(files.image(), content_type, format).startswith("[PNG image, 40 × 30 pixels")


TABLE = "| a | b |\n| --- | --- |\n| 1 | 2 |"
ERROR_PAGE = "<!DOCTYPE html><p>Not here</p>"


@pytest.mark.parametrize(
    ("body", "content_type", "url", "text"),
    [
        ("a,b\n1,2", "application/vnd.ms-excel", URL, TABLE),
        ("a,b\n1,2", "text/plain", URL + "DATA.CSV?v=1.2#top", TABLE),
        ("a,b\n1,2", "text/html", URL + "data.csv", TABLE),
        ("a\tb\n1\t2", None, "C:\\Users\\me\\what#now.TSV", TABLE),
        ("a\tb\n1\t2", None, "/home/me/export.xls", TABLE),
        ("a,b\n1,2", None, "https://example.csv", "a,b\n1,2"),
        (ERROR_PAGE, "text/html", URL + "paper.pdf", "Not here"),
        (ERROR_PAGE, "application/pdf", URL + "paper.pdf", "Not here"),
        (ERROR_PAGE, "text/csv", URL + "data.csv", "Not here"),
        (ERROR_PAGE, None, URL + "index.php", "Not here"),
        (ERROR_PAGE, None, "/home/me/index.php", ERROR_PAGE),
        (ERROR_PAGE, "text/plain", URL + "index.html", ERROR_PAGE),
        ("Not <span>here</span>", None, "/home/me/PAGE.HTM", "Not here"),
        ("<p>Logo</p>\n\n# Read me", None, URL + "README.md", "<p>Logo</p>\n\n# Read me"),
        ("let a: Array<b> = [];\n", "video/mp2t", URL + "app.ts", "let a: Array<b> = [];\n"),
        ('{"t":  "<b>"}', "text/html", URL, '{"t":  "<b>"}'),
        ("<svg><text>Hi</text></svg>", "image/svg+xml", URL, "<svg><text>Hi</text></svg>"),
        ("Files begin with %PDF-1.7.", "text/plain", URL, "Files begin with %PDF-1.7."),
    ],
)
def test_wrong_and_missing_labels_are_seen_through(body, content_type, url, text):
    assert convert(body.encode(), content_type, url).text == text


@pytest.mark.parametrize(
    "text",
    [
        "# Tides #\r\n\r\nText",
        "Tides\n=====\n",
        '---\n# note\ntitle: "Tides"\n---\n# Other',
        "```sh\n# a comment\n```\n## Tides",
    ],
)
def test_markdown_comes_as_sent_with_its_title(text):
    document = convert(text.encode(), "text/plain", URL + "notes.md")
    assert (document.text, document.title) == (text, "Tides")


def test_only_a_pdf_has_pages():
    with pytest.raises(CitebagError, match=r"invalid_input.*not a PDF"):
        convert(b"<p>hello", "text/html", URL, pages="1")


def test_text_loads_no_reader_of_binary_formats():
    script = "import sys, citebag.text.convert as c; c.convert(b'a,b', 'text/csv', ''); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert "citebag.text.formats.tables" in loaded
    assert not {"PIL", "pypdfium2", "anydoc"} & set(loaded)


PIECES = [
    b"\0",
    b"&#0;",
    b"&#xD800;",
    b"\xed\xa0\x80",
    b"\x00\xd8",
    b"<title>",
    b"<p>",
    b"<svg>",
    b"<pre>",
    b"\xff",
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=8),
    st.sampled_from(["text/html", "text/plain"]),
    st.sampled_from(["utf-8", "utf-16", "gb18030", "", "é\udc80", "a\0b"]),
    st.sampled_from(["main", "full", "raw"]),
)
def test_text_never_holds_nuls_or_lone_surrogates(pieces, media_type, charset, format):
    body = b"words " * 100 + b"".join(pieces)
    document = convert(body, f"{media_type}; charset={charset}", URL, format)
    assert b"\0" not in (document.text + document.title).encode()
