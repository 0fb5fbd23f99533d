"""The choice of a page's main content, by a small learned model. See docs/extraction.md."""

import os

# A page's matrices are too small to gain from threads, and each thread reserves tens of megabytes.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")

from turbohtml import Document

from citebag.text.html.main import blocks, features, model, pruning, selection

# Larger pages are books and listings, nearly all content, and their features would fill memory.
MOST_BLOCKS = 12_000
# Above this expected F1, trafilatura did worse than the model in cross-validation.
CONFIDENT = 0.4


def keep_main(document: Document) -> bool:
    """Prune the document to its main content, and tell whether that choice is confident."""
    body = document.select_one("body")
    if body is None or len((page := blocks.read(document, body)).texts) < 2:
        return True
    confident = True
    if len(page.texts) > MOST_BLOCKS:
        keep = selection.by_markup(page)
    elif selection.is_plain(layout := features.describe(page)):
        keep = selection.of_plain_page(page, layout)
    else:
        keep, expected = selection.by_chance(page, layout, model.shipped().chance(layout))
        confident = expected >= CONFIDENT
    pruning.prune(page, keep)
    return confident
