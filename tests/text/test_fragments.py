import pytest

from citebag.text.convert import convert
from citebag.text.fragments import locate

PAGE = """<ul><li><a href="#use">Use</a><li><a href="#caf%C3%A9">Café</a></ul>
<h2 id=use>Use</h2><p>Run it <a href=/x>once</a> a day.</p>
<section id="café"><h2>Café</h2><p>Open late.</p></section>
<a name=old></a><h2>Use</h2><p>Run it twice.</p>
<table><tr><th>a<th>b<tr id=row><td>key<td>value</table><p id=gone hidden>Unseen""".encode()
NOTES = "# Notes\n\n```\n# Set up\n```\n\n## Set up!\none\n\n## Set up\ntwo\n\nLast\n----\n"


def rest(fragment, text, body=None, content_type="text/plain"):
    offset = locate(fragment, text, body or text.encode(), content_type)
    return None if offset is None else text[offset:]


@pytest.mark.parametrize(
    ("fragment", "start"),
    [
        ("use", "## Use\n\nRun it [once]"),
        ("caf%C3%A9", "## Café"),
        ("old", "## Use\n\nRun it twice"),
        ("row", "| key"),
        (":~:text=once%20a%20DAY", "once]"),
        (":~:text=Use-,Run,-it%20twice", "Run it twice"),
        ("caf%C3%A9:~:text=absent", "## Café"),
    ],
)
def test_a_fragment_of_a_page_is_found(fragment, start):
    text = convert(PAGE, "text/html", "https://example.org/", "full").text
    assert rest(fragment, text, PAGE, "text/html").startswith(start)


def test_a_target_is_found_in_text_that_leaves_parts_out():
    assert rest("use", "Intro\n\n## Use\n\nRun it once a day.", PAGE, "text/html").startswith("## Use")


@pytest.mark.parametrize("fragment", ["", "nothing", "gone", "L1", "page=2", '"]', ":~:text=absent"])
def test_what_is_not_there_is_not_found(fragment):
    text = convert(PAGE, "text/html", "https://example.org/", "full").text
    assert rest(fragment, text, PAGE, "text/html") is None


@pytest.mark.parametrize(
    ("fragment", "start"),
    [("set-up", "## Set up!"), ("set-up-1", "## Set up\ntwo"), ("last", "Last"), ("L8-L9", "one")],
)
def test_headings_and_lines_of_text_are_found(fragment, start):
    assert rest(fragment, NOTES).startswith(start)


def test_pages_and_lines_past_the_end_are_not_found():
    text = "[page 1]\nsee [page 3]\n\n[page 3]\nthree"
    assert rest("page=3&zoom=50", text, b"%PDF-1.4", "application/pdf") == "[page 3]\nthree"
    assert rest("page=4", text, b"%PDF-1.4", "application/pdf") is None
    assert rest("L99", NOTES) is rest("L0", NOTES) is None


def test_a_fragment_is_found_in_a_page_that_is_converted_in_parts():
    clauses = (f"<p id=c{number}>Пункт {number} этого стандарта.</p>" for number in range(120_000))
    body = "".join(clauses).encode("koi8-r")
    media = "text/html; charset=koi8-r"
    text = convert(body, media, "https://example.org/").text
    assert rest("c100000", text, body, media).startswith("Пункт 100000 ")
