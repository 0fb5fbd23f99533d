"""The choice of a page's main content, by a small learned model. See docs/extraction.md."""

import os

# A page's matrices are too small to gain from threads, and each thread reserves tens of megabytes.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")

from turbohtml import Document

from citebag.text.html.main import blocks, features, genre, menus, model, pruning, selection

# Larger pages are books and listings, nearly all content, and their features would fill memory.
MOST_BLOCKS = 12_000
TOO_MANY_NODES = "count(/descendant::node()) > 120000"
SET_APART = (
    "nav, dialog, [role=navigation], [role=dialog],"
    " :is(header, footer, aside):not(:is(main, article, [role=main]) *, :has(h1))"
)
# Above this expected F1, trafilatura did worse than the model in cross-validation.
CONFIDENT = 0.3


def keep_main(document: Document, types: str) -> bool:
    """Prune the document to its main content, and tell whether that choice is confident.

    `types` are those that the page declared in its scripts.
    """
    if (body := document.find("body")) is None:
        return True
    menus.empty(body)
    if document.xpath(TOO_MANY_NODES) or len((page := blocks.read(document, body)).texts) > MOST_BLOCKS:
        body.remove(SET_APART)
        return True
    if len(page.texts) < 2:
        return True
    layout = features.describe(page, genre.signs(document, types))
    if selection.is_plain(layout):
        keep, expected = selection.of_plain_page(page, layout), 1.0
    else:
        keep, expected = selection.by_chance(page, layout, model.shipped().chance(layout))
    pruning.prune(page, keep)
    return expected >= CONFIDENT
