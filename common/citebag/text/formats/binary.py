"""A description of a file that has no text, with the entries of an archive."""

import lzma
import mimetypes
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO

from citebag.text.document import Document
from citebag.text.formats import OWN_EXTRACTOR, damaged, visible_line
from citebag.text.media import BINARY_KINDS, Media

MAX_ENTRIES = 1000
MAX_UNPACKED = 100 << 20  # a tar has no index, so listing it means unpacking it
TYPES = {
    b"PK\x03\x04": "application/zip",
    b"\x1f\x8b": "application/gzip",
    b"BZh": "application/x-bzip2",
    b"\xfd7zXZ": "application/x-xz",
    b"\x28\xb5\x2f\xfd": "application/zstd",
    b"7z\xbc\xaf": "application/x-7z-compressed",
    b"\x7fELF": "application/x-elf",
    b"SQLite format 3": "application/vnd.sqlite3",
    b"PAR1": "application/vnd.apache.parquet",
    b"%!PS": "application/postscript",
}
FAULTS = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(OSError, EOFError, ValueError, NotImplementedError),
)


def describe(body: bytes, media: Media) -> Document:
    signed = next((name for signature, name in TYPES.items() if body.startswith(signature)), None)
    if not signed and media.claimed == "pdf":
        raise damaged("PDF", "it does not begin as a PDF does")
    is_mislabelled = media.claimed in BINARY_KINDS or media.type.startswith("text/")
    named = media.type or mimetypes.types_map.get(f".{media.extension}")
    kind = (
        signed or (f"labelled {visible_line(named)}" if named and is_mislabelled else named) or "unknown type"
    )
    lines = [f"[Binary file, {visible_line(kind)}, {len(body):,} bytes. It has no text to show.]"]
    try:
        for line in _zip_entries(body) if signed == "application/zip" else _tar_entries(body):
            if len(lines) > MAX_ENTRIES:
                lines.append(f"[Only the first {MAX_ENTRIES:,} entries are listed.]")
                break
            lines.append(line)
    except FAULTS:
        if len(lines) > 1 or signed == "application/zip":
            lines.append("[The archive is damaged or cut short, so entries may be missing.]")
    return Document("\n".join(lines), "", OWN_EXTRACTOR)


def _zip_entries(body: bytes) -> Iterator[str]:
    with zipfile.ZipFile(BytesIO(body)) as archive:
        yield from (_entry(each.filename, each.file_size) for each in archive.infolist() if not each.is_dir())


def _tar_entries(body: bytes) -> Iterator[str]:
    with tarfile.open(fileobj=BytesIO(body)) as archive:
        for member in archive:
            if not member.isdir():
                yield _entry(member.name, member.size)
            if member.offset_data + member.size > MAX_UNPACKED:
                yield f"[Entries past the first {MAX_UNPACKED >> 20} MB are not listed.]"
                return
        # tarfile takes a missing header for the end of the archive.
        assert archive.fileobj
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError


def _entry(name: str, size: int) -> str:
    return f"- {visible_line(name[:500])} ({size:,} bytes)"
