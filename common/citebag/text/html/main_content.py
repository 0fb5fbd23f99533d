"""A page without its menus, footers and advertisements."""

import trafilatura
import turbohtml

EXTRACTOR = {"name": "trafilatura", "version": trafilatura.__version__}
# Unclosed tags nest deeply, and trafilatura's parser silently drops all that follows level 256.
TOO_DEEP = "/*" * 250


def extract(tree: turbohtml.Document) -> str:
    """The main content as Markdown, or nothing if none is found."""
    if tree.xpath(TOO_DEEP):
        return ""
    return (
        trafilatura.extract(tree.html, output_format="markdown", include_links=True, include_tables=True)
        or ""
    )
