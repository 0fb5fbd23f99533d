"""RSS, Atom and JSON feeds, as a list of entries with their dates and links."""

import json
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import Element, tostring

import ada_url

from citebag.model.sources import Format
from citebag.text.document import Document
from citebag.text.formats import OWN_EXTRACTOR, visible, visible_line, xml
from citebag.text.html import page

ATOM = "http://www.w3.org/2005/Atom}"
XML_BASE = "http://www.w3.org/XML/1998/namespace}base"
# Extensions, such as iTunes and Media RSS, reuse these vocabularies' names for other things.
CORE = ("http://www.w3.org/2005/Atom", "http://purl.org/", "http://backend.userland.com/")


@dataclass(frozen=True)
class _Entry:
    """One item, or the feed's own heading. `summary` and `content` are HTML."""

    title: str
    link: str
    date: str
    author: str
    summary: str
    content: str = ""
    attachment: str = ""


def convert(text: str, url: str, format: Format) -> Document | None:
    """`main` prefers each entry's summary, `full` its content. None if no entry can be read."""
    text = text.lstrip()
    try:
        entries = _from_json(json.loads(text), url) if text.startswith("{") else _from_xml(text, url)
        if len(entries) < 2:
            return None
        feed, *items = entries
        sections = [_section(feed, "#", url, format), *(_section(item, "##", url, format) for item in items)]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    return Document(
        "\n\n".join(sections), visible_line(feed.title), OWN_EXTRACTOR, visible_line(feed.author) or None
    )


def _section(entry: _Entry, level: str, url: str, format: Format) -> str:
    facts = " · ".join(filter(None, (_iso(visible_line(entry.date)), visible_line(entry.author))))
    attachment = entry.attachment and f"Attachment: {entry.attachment}"
    lines = (f"{level} {visible_line(entry.title) or 'Untitled'}", facts, entry.link, attachment)
    html = (entry.summary or entry.content) if format == "main" else (entry.content or entry.summary)
    body = html and page.convert(visible(html).encode(), "utf-8", entry.link or url, "full").text.strip()
    return "\n".join(filter(None, lines)) + (f"\n\n{body}" if body else "")


def _iso(date: str) -> str:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(date).isoformat()
    return date


def _absolute(link: str, base: str) -> str:
    with suppress(ValueError):
        return link.strip() and ada_url.join_url(base, link)
    return visible_line(link)


def _from_json(feed: dict[str, Any], url: str) -> list[_Entry]:
    return [_json_entry(each, url) for each in (feed, *feed["items"])]


def _json_entry(item: dict[str, Any], url: str) -> _Entry:
    def first(*names: str) -> str:
        return next(filter(None, map(item.get, names)), "")

    authors = item.get("authors") or [item.get("author") or {}]
    return _Entry(
        title=first("title"),
        link=_absolute(first("url", "external_url", "home_page_url"), url),
        date=first("date_published", "date_modified"),
        author=", ".join(author["name"] for author in authors if author.get("name")),
        summary=escape(first("summary", "description")),
        content=first("content_html") or escape(first("content_text")).replace("\n", "<br>"),
        attachment=_absolute((item.get("attachments") or [{}])[0].get("url", ""), url),
    )


def _from_xml(text: str, url: str) -> list[_Entry]:
    if (root := xml.parse(text)) is None:
        return []
    url = _absolute(root.get(XML_BASE, ""), url) or url
    channel = next(iter(_children(root, "channel")), root)
    items = _children(channel, "item", "entry") or _children(root, "item")
    return [_xml_entry(each, url) for each in (channel, *items)]


def _children(parent: Element, *names: str) -> list[Element]:
    """Those with these names, in the order of the names."""
    core = [child for child in parent if "}" not in child.tag or child.tag.startswith(CORE)]
    return [child for name in names for child in core if xml.local_name(child) == name]


def _xml_entry(item: Element, url: str) -> _Entry:
    def text(*names: str) -> str:
        return next(filter(None, ("".join(each.itertext()).strip() for each in _children(item, *names))), "")

    def html(*names: str) -> str:
        return next(filter(None, map(_html, _children(item, *names))), "")

    url = _absolute(item.get(XML_BASE, ""), url) or url
    links = {each.get("rel", "alternate"): each.get("href", "") for each in _children(item, "link")[::-1]}
    permalink = text("guid", "id") if text("guid", "id").startswith(("http://", "https://")) else ""
    people = (next(iter(_children(each, "name")), each) for each in _children(item, "creator", "author"))
    enclosure = next((each.get("url", "") for each in _children(item, "enclosure")), "")
    media_summary = next(item.iter("http://search.yahoo.com/mrss/}description"), None)
    return _Entry(
        title=unescape(text("title")),
        link=_absolute(text("link") or links.get("alternate") or permalink, url),
        date=text("published", "pubDate", "date", "updated"),
        author=", ".join(dict.fromkeys(filter(None, (visible_line(each.text or "") for each in people)))),
        summary=html("summary", "description", "subtitle"),
        content=html("encoded", "content") or ("" if media_summary is None else _html(media_summary)),
        attachment=_absolute(enclosure or links.get("enclosure", ""), url),
    )


def _html(element: Element) -> str:
    if len(element):  # markup written out as XML, not escaped
        for each in element.iterfind(".//*"):
            each.tag = xml.local_name(each)
            each.attrib = {name: value for name, value in each.attrib.items() if "}" not in name}
        inner = (tostring(child, "unicode", method="html") for child in element)
        return escape(element.text or "") + "".join(inner)
    text = (element.text or "").strip()
    return escape(text) if element.tag.startswith(ATOM) and "html" not in element.get("type", "") else text
