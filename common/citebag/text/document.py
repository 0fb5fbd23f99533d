"""What a conversion yields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Document:
    text: str
    title: str
    extractor: dict[str, str]  # its name and version
    author: str | None = None
    date: str | None = None
