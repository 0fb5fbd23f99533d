"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB files, as Markdown."""

import re
import zipfile
from importlib.metadata import version
from io import BytesIO

import anydoc

from citebag.model.errors import CitebagError
from citebag.text.document import Document
from citebag.text.formats import binary, damaged, encrypted, markdown, visible, visible_line, xml
from citebag.text.media import Media

EXTRACTOR = {"name": "firecrawl-anydoc", "version": version("firecrawl-anydoc")}
MAX_UNPACKED = 200 << 20
LARGE_SHEETS = 2_000_000  # bytes of XML, which is 60,000 cells or so
MAX_METADATA = 1 << 20
METADATA_PART = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
DUBLIN_CORE = "http://purl.org/dc/elements/1.1/}"
SHEET_PART = re.compile(r"xl/(workbook|worksheets/[^/]+)\.xml")
# What the text of a workbook leaves out without a trace.
SHEET_NOTES = {
    re.compile(rb' hidden="(1|true)"| state="(hidden|veryHidden)"'): (
        "[Hidden or filtered rows, columns and sheets are left out.]"
    ),
    re.compile(rb"</f>(<v ?/>|<v></v>)?</c>"): "[Formulas saved without a result appear as empty cells.]",
}


def convert(body: bytes, media: Media) -> Document:
    """Takes any zip or OLE container; one that holds no document is described."""
    try:
        archive = zipfile.ZipFile(BytesIO(body)) if body.startswith(b"PK") else None
    except binary.FAULTS:
        if media.claimed == "office" or re.search(rb"\[Content_Types]\.xml|mimetypeappl", body[:4096]):
            raise damaged("document", "its zip index is missing") from None
        return binary.describe(body, media)
    if archive:
        if not {"[Content_Types].xml", "mimetype", "META-INF/container.xml"} & set(archive.namelist()):
            return binary.describe(body, media)
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
            raise _too_large(f"unpacks to more than {MAX_UNPACKED >> 20} MB")
        sheet_bytes = sum(
            entry.file_size for entry in archive.infolist() if SHEET_PART.fullmatch(entry.filename)
        )
        if sheet_bytes > LARGE_SHEETS:
            from citebag.text.formats import sheets

            return sheets.convert(body)
    elif "EncryptedPackage".encode("utf-16-le") in body:
        raise encrypted("document")
    try:
        text = visible(anydoc.to_markdown_bytes(body, ocr="reject")).strip()  # "hosted" would upload it
    except anydoc.EncryptedError:
        raise encrypted("document") from None
    except anydoc.ResourceLimitError as error:
        raise _too_large(f"is past the reader's limit {error.limit}") from None
    except anydoc.UnsupportedError:
        if media.claimed == "office":
            raise damaged("document", "its content is not in a known format") from None
        return binary.describe(body, media)
    except anydoc.ConvertError as error:
        raise damaged("document", error) from None
    try:
        facts, notes = (_metadata(archive), _sheet_notes(archive)) if archive else ({}, [])
    except (*binary.FAULTS, RuntimeError) as error:
        raise damaged("document", error) from None
    title = facts.get("title") or (markdown.title(text) if text.startswith("# ") else "")
    text = "\n\n".join([*notes, text or "[The document has no text.]"])
    return Document(text, title, EXTRACTOR, facts.get("creator") or None)


def _metadata(archive: zipfile.ZipFile) -> dict[str, str]:
    for entry in archive.infolist():
        if METADATA_PART.fullmatch(entry.filename):
            with archive.open(entry) as part:
                root = xml.parse(part.read(MAX_METADATA))
            if root is not None:
                firsts = {name: next(root.iter(DUBLIN_CORE + name), None) for name in ("title", "creator")}
                return {name: visible_line(tag.text or "") for name, tag in firsts.items() if tag is not None}
    return {}


def _sheet_notes(archive: zipfile.ZipFile) -> list[str]:
    notes: set[str] = set()
    for name in filter(SHEET_PART.fullmatch, archive.namelist()):
        with archive.open(name) as part:
            window = b""
            while chunk := part.read(1 << 20):
                window = window[-30:] + chunk
                notes.update(note for pattern, note in SHEET_NOTES.items() if pattern.search(window))
    return sorted(notes)


def _too_large(reason: str) -> CitebagError:
    return CitebagError("too_large", f"the document {reason}", "Use a smaller document, or a part of it.")
