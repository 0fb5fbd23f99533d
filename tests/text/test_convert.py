import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citebag.model.errors import CitebagError
from citebag.text.convert import convert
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
    assert (main.extractor["name"], full.extractor["name"]) == ("trafilatura", "turbohtml")


@pytest.mark.parametrize("format", ["main", "full"])
@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ('See <a href="setup.html">setup</a>.', "[setup](https://example.org/guide/setup.html)"),
        ('<base href="v2/">See <a href="a">this</a>.', "[this](https://example.org/guide/v2/a)"),
        ("<table><tr><th>op<th>use<tr><td>or<td>a|b</table>", r"| or | a\|b |"),
        ("<pre><code>if ok:\n    run()</code></pre>", "```\nif ok:\n    run()\n```"),
        (r'Area: <math alttext="\pi r^2"><mi>π</mi><mi>r</mi></math>.', r"Area: $\pi r^2$."),
    ],
)
def test_structure_survives(html, markdown, format):
    assert markdown in text_of(article("Tides", *PROSE, html), format=format)


def test_a_malformed_link_does_not_cost_the_page():
    assert PROSE[0] in text_of(article("Tides", *PROSE, '<base href="//[x"><a href="http://[bad">link</a>'))


def test_unclosed_tags_cut_nothing_off():
    page = "".join(f"<div>Entry {n} of the guest book." for n in range(2000))
    assert text_of(page).count("of the guest book") == 2000


def test_a_page_without_main_content_comes_whole():
    assert "Only a footer" in text_of("<footer>Only a footer</footer>")
    assert text_of('<div id="app"></div><script src="/main.js">start()</script>') == ""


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


@pytest.mark.parametrize("content_type", [None, "text/html", "text/plain", "application/pdf"])
@pytest.mark.parametrize(
    "body", [b"%PDF-1.4\n1 0 obj", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", gzip.compress(b"hi", mtime=0)]
)
def test_binaries_are_refused_whatever_their_label(body, content_type):
    with pytest.raises(CitebagError) as caught:
        text_of(body, content_type)
    assert caught.value.code == "unsupported_content_type"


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
