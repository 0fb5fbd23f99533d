"""A response body to text. This module is light; the parsers load when a worker first calls it."""

import re

from citebag.model.errors import CitebagError
from citebag.model.sources import Format
from citebag.text.document import Document

HTML_TYPES = {"text/html", "application/xhtml+xml"}
GENERIC_TYPE = re.compile(r"[^/]*|\*/\*|.*/(octet-stream|unknown|binary|(x-|force-)?download)")
TEXT_TYPE = re.compile(
    r"text/.*|.*[/+](x-)?(json|ndjson|jsonl|xml|yaml|toml|javascript|ecmascript|sql|sh|tex|latex)"
)
# Both follow https://mimesniff.spec.whatwg.org/; formats that begin as ASCII are named too.
HTML_START = re.compile(
    r"\s*(<\?xml[^>]*>\s*(?=<!doctype html|<html))?"
    r"<(!doctype html|html|head|meta|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>]|\s*<!--",
    re.IGNORECASE,
)
BINARY = re.compile(rb"\A(%PDF-|%!PS|\{\\rtf)|[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
HEADER_CHARSET = re.compile(r"""charset=["']?([\w.:-]+)""", re.IGNORECASE | re.ASCII)
XML_CHARSET = re.compile(rb"""<\?xml[^>]{0,100}encoding=["']([\w.:-]{1,40})""")
SNIFFED_BYTES = 1445


def convert(body: bytes, content_type: str | None, url: str, format: Format = "main") -> Document:
    """HTML becomes Markdown, and other text comes back as sent. Raises CitebagError."""
    from citebag.text.html import page

    media_type = (content_type or "").partition(";")[0].strip().lower()
    charset = _declared_charset(content_type, body)
    head = body[:SNIFFED_BYTES]
    says_text = media_type in HTML_TYPES or TEXT_TYPE.fullmatch(media_type)
    is_utf16 = head.startswith(UTF16_MARKS) or (charset or "").startswith("utf-16")
    if not is_utf16 and _is_binary(head, bool(says_text)):
        kind = "binary data" if says_text or GENERIC_TYPE.fullmatch(media_type) else media_type[:100]
        cause = f"the content is {kind}, which cannot be read as text"
        raise CitebagError("unsupported_content_type", cause, "Look for an HTML or text version.")
    if media_type in HTML_TYPES or (
        GENERIC_TYPE.fullmatch(media_type) and HTML_START.match(page.decode_text(head, charset))
    ):
        return page.convert(body, charset, url, format)
    return Document(page.decode_text(body, charset), "", page.TURBOHTML)


def _is_binary(head: bytes, says_text: bool) -> bool:
    """Real text holds a stray control character at times, so a text label outweighs a few."""
    found = BINARY.findall(head)
    return any(found) or len(found) > (max(2, len(head) // 25) if says_text else 0)


def _declared_charset(content_type: str | None, body: bytes) -> str | None:
    if in_header := HEADER_CHARSET.search(content_type or ""):
        return in_header[1].lower()
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    in_xml = XML_CHARSET.match(body)
    return in_xml[1].decode().lower().replace("utf-16", "utf-8") if in_xml else None
