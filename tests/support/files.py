"""Small files in binary formats, built for a test."""

import io
import json
import random
import tarfile
import zipfile
from xml.sax.saxutils import escape

from PIL import Image

SCAN = object()  # a page that is one picture
OOXML = "http://schemas.openxmlformats.org"


def pdf(*pages, title="", author=""):
    """Each page is its Latin-1 text, SCAN, or (SCAN, text) for a scan with a stamp."""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{' '.join(f'{6 + 2 * n} 0 R' for n in range(len(pages)))}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        f"<</Title{_literal(title)}/Author{_literal(author)}>>",
        _stream("\0\xff\xff\0", "/Subtype/Image/Width 2/Height 2/ColorSpace/DeviceGray/BitsPerComponent 8"),
    ]
    for page in pages:
        layers = page if isinstance(page, tuple) else (page,)
        resources = "/Resources<</Font<</F 3 0 R>>/XObject<</I 5 0 R>>>>"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{resources}/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(_stream("\n".join(map(_drawn, layers))))
    text, index = "%PDF-1.4\n%\xe2\xe3\xcf\xd3\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<</Size {size}/Root 1 0 R/Info 4 0 R>>\nstartxref\n{len(text)}\n%%EOF\n"
    return f"{text}xref\n0 {size}\n{index}{trailer}".encode("latin-1")


def _drawn(layer):
    if layer is SCAN:
        return "q 612 0 0 792 0 0 cm /I Do Q"
    lines = "".join(f"{_literal(line)} ' " for line in layer.splitlines())
    return f"BT /F 10 Tf 12 TL 50 760 Td {lines}ET"


def _literal(text):
    return "(" + text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)") + ")"


def _stream(data, entries=""):
    return f"<<{entries}/Length {len(data)}>>\nstream\n{data}\nendstream"


def zipped(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return file.getvalue()


def tarred(entries, compression="gz"):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as archive:
        for name, content in entries.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def docx(*paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>" for text in paragraphs)
    namespace = f"{OOXML}/wordprocessingml/2006/main"
    document = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    return _package("word/document.xml", "wordprocessingml.document", {"word/document.xml": document})


def xlsx(*rows, hidden=()):
    """A cell is text, a formula such as "=1+2", or (number, format). `hidden` holds row numbers."""
    formats = list(dict.fromkeys(cell[1] for row in rows for cell in row if isinstance(cell, tuple)))

    def cell(value):
        if isinstance(value, tuple):
            return f'<c s="{formats.index(value[1]) + 1}"><v>{value[0]}</v></c>'
        if value.startswith("="):
            return f"<c><f>{value[1:]}</f></c>"
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'

    data = "".join(
        f'<row r="{n}" hidden="{int(n in hidden)}">{"".join(map(cell, row))}</row>'
        for n, row in enumerate(rows, 1)
    )
    codes = "".join(f"<numFmt numFmtId='{164 + n}' formatCode='{code}'/>" for n, code in enumerate(formats))
    styles = "<xf numFmtId='0'/>" + "".join(f"<xf numFmtId='{164 + n}'/>" for n in range(len(formats)))
    main = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{OOXML}/officeDocument/2006/relationships"'
    sheet = '<sheet name="A" sheetId="1" r:id="worksheet"/>'
    parts = {
        "workbook": f"<workbook {main}><sheets>{sheet}</sheets></workbook>",
        "worksheets/sheet1": f"<worksheet {main}><sheetData>{data}</sheetData></worksheet>",
        "styles": f"<styleSheet {main}><numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>",
    }
    links = {"xl/_rels/workbook.xml.rels": _links(worksheet="worksheets/sheet1.xml", styles="styles.xml")}
    parts = {f"xl/{name}.xml": content for name, content in parts.items()}
    return _package("xl/workbook.xml", "spreadsheetml.sheet", parts | links)


def _package(main, kind, parts):
    media_type = f"application/vnd.openxmlformats-officedocument.{kind}.main+xml"
    override = f'<Override PartName="/{main}" ContentType="{media_type}"/>'
    types = f'<Types xmlns="{OOXML}/package/2006/content-types">{override}</Types>'
    return zipped({"[Content_Types].xml": types, "_rels/.rels": _links(officeDocument=main)} | parts)


def _links(**targets):
    kinds = f"{OOXML}/officeDocument/2006/relationships"
    links = "".join(
        f'<Relationship Id="{kind}" Type="{kinds}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{links}</Relationships>'


def image(size=(40, 30), kind="PNG", mode="RGB", color="red", **options):
    """`color="noise"` makes one that does not compress."""
    if color == "noise":
        picture = Image.frombytes(mode, size, random.Random(0).randbytes(size[0] * size[1] * len(mode)))
    else:
        picture = Image.new(mode, size, color)
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def notebook(*cells):
    """A cell is Markdown, or (code, output, ...)."""
    listed = [
        {"cell_type": "markdown", "source": cell}
        if isinstance(cell, str)
        else {"cell_type": "code", "source": cell[0].splitlines(keepends=True), "outputs": cell[1:]}
        for cell in cells
    ]
    metadata = {"language_info": {"name": "python"}}
    return json.dumps({"cells": listed, "metadata": metadata, "nbformat": 4}).encode()
