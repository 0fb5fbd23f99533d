"""A page without its menus, footers and advertisements."""

import trafilatura

EXTRACTOR = {"name": "trafilatura", "version": trafilatura.__version__}


def extract(html: str) -> str:
    """The main content as Markdown, or nothing if none is found."""
    return trafilatura.extract(html, output_format="markdown", include_links=True, include_tables=True) or ""
