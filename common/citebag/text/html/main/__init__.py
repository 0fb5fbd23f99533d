"""The choice of a page's main content."""

from turbohtml import Document


def keep_main(document: Document) -> bool:
    """Prune the document to its main content, and tell whether that choice is confident."""
    return False
