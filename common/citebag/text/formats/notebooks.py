"""Jupyter notebooks as Markdown: prose, code, text outputs and plots."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

from citebag.model.errors import CitebagError
from citebag.text.document import Document, Picture
from citebag.text.formats import OWN_EXTRACTOR, markdown, visible, visible_line

MAX_PICTURES = 10
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
INLINE_IMAGE = re.compile(r"data:image/[\w+.-]{1,20};base64,[A-Za-z0-9+/=]+")


class _Image(str):
    """A plot or an attachment, in base64."""


def convert(text: str) -> Document | None:
    """None if the text is not a notebook in the current format, version 4."""
    try:
        notebook = json.loads(text)
        metadata, cells = notebook.get("metadata", {}), notebook["cells"]
        language = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get(
            "language", ""
        )
        language = re.sub(r"[^\w+#-]", "", language)
        blocks = [block for cell in cells for block in _blocks(cell, language) if block.strip()]
        title = visible_line(metadata.get("title", ""))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    text, pictures = _assemble(blocks)
    return Document(text, title or markdown.title(text), OWN_EXTRACTOR, pictures=pictures)


def _blocks(cell: dict[str, Any], language: str) -> Iterator[str]:
    source = "".join(cell["source"])
    if cell["cell_type"] == "markdown":
        yield INLINE_IMAGE.sub("data:", source)
    else:
        yield _fenced(source, language if cell["cell_type"] == "code" else "")
    yield from map(_shown, (cell.get("attachments") or {}).values())
    for output in cell.get("outputs", ()):
        if output["output_type"] == "stream":
            yield _printed("".join(output["text"]))
        elif output["output_type"] == "error":
            yield _printed("\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}")
        else:
            yield _shown(output["data"])


def _shown(forms: dict[str, Any]) -> str:
    """One of the forms in which an output was saved."""
    for name in IMAGE_TYPES:
        if name in forms:
            return _Image("".join(forms[name]))
    for name in ("text/markdown", "text/latex"):
        if name in forms:
            return "".join(forms[name])
    plain = "".join(forms.get("text/plain", ""))
    # Plain text such as <IPython.core.display.HTML object> only names what was shown.
    if "text/html" in forms and (not plain or plain.startswith("<")):
        from citebag.text.html import page

        html = visible("".join(forms["text/html"])).encode()
        return page.convert(html, "utf-8", "", "full").text or _printed(plain)
    return _printed(plain) or (f"[Output of type {', '.join(forms)}, not shown]" if forms else "")


def _printed(text: str) -> str:
    # A progress bar rewrites its line; only the last state was ever left on screen.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in TERMINAL_CODE.sub("", text).split("\n"))
    return _fenced("\n".join(lines), "output")


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}" if text.strip() else ""


def _assemble(blocks: list[str]) -> tuple[str, tuple[Picture, ...]]:
    to_show = min(MAX_PICTURES, sum(isinstance(block, _Image) for block in blocks))
    parts: list[str] = []
    pictures: list[Picture] = []
    offset = 0
    for block in blocks:
        if not isinstance(block, _Image):
            part = visible(block).rstrip()
        elif len(pictures) == MAX_PICTURES:
            part = f"[Image not shown: only the first {MAX_PICTURES} are]"
        else:
            from citebag.text.formats import images

            try:
                description, picture = images.read(
                    base64.b64decode(block), offset, images.BUDGET_BYTES // to_show
                )
                part = f"[{description}]"
                pictures.append(picture)
            except (CitebagError, ValueError):
                part = "[Image not shown: it is damaged or too large]"
        parts.append(part)
        offset += len(part) + 2
    return "\n\n".join(parts), tuple(pictures)
