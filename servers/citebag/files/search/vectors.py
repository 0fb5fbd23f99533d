"""The vectors of passages, and the passages that are nearest to a query. These jobs run in a worker."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from citebag.files.search.shelves import Shelf
from citebag.store.index import Match, Scope, Vectors
from citebag.text.embedding import SCALE, Embedder, Model, embedder
from citebag.text.memory import make_room
from citebag.text.passages import split, without_link_targets

if TYPE_CHECKING:
    import numpy as np

NEAREST = 12
LEAST_SIMILARITY = 0.25  # a cosine; unrelated sentences seldom reach it
_BATCH_PARTS = 50
_BATCH_S = 0.5


class Near(NamedTuple):
    shelf: Shelf
    part: Match  # its score is the passage's similarity
    start: int  # of the passage


def _row(dimensions: int) -> "np.dtype[np.void]":
    import numpy as np

    return np.dtype([("start", "<i4"), ("vector", "i1", dimensions)])


def is_embedded(shelf: Shelf, model: Model) -> bool:
    return shelf.within(lambda scope: not scope.without_vectors(model.hash, shelf.below, 1))


def embed_batch(shelf: Shelf, model: Model) -> bool:
    """Embed some of the parts that have no vectors yet, and say whether there were any."""

    def job(scope: Scope) -> bool:
        parts = scope.without_vectors(model.hash, shelf.below, _BATCH_PARTS)
        deadline, made = time.monotonic() + _BATCH_S, []
        key, text = None, ""
        for part in parts:
            if part.key != key:
                key, kept = part.key, scope.text(part.key, part.label)
                make_room(len(kept[0].data) if kept else 0)
                text = kept[0].data.decode() if kept else ""
            data = _vectors(embedder(model), text[part.start : part.end], part.start)
            made.append(Vectors(part.key, part.label, part.start, part.end, data))
            if time.monotonic() > deadline:
                break
        with scope.transaction():
            for vectors in made:
                scope.put_vectors(model.hash, vectors)
        return bool(parts)

    return shelf.within(job)


def _vectors(model: Embedder, text: str, shift: int) -> bytes:
    import numpy as np

    bodies = ((span.start, without_link_targets(text[span.start : span.end])) for span in split(text))
    rows = [
        (start + shift, np.rint(model.embed(body) * SCALE)) for start, body in bodies if model.knows(body)
    ]
    return np.array(rows, _row(len(rows[0][1]))).tobytes() if rows else b""


def nearest(shelves: Sequence[Shelf], model: Model, query: str) -> list[Near]:
    """Best first."""
    import numpy as np

    if not embedder(model).knows(query):
        return []
    wanted = embedder(model).embed(query) / SCALE
    row = _row(len(wanted))

    def on_shelf(shelf: Shelf) -> list[Near]:
        def job(scope: Scope) -> list[Near]:
            found = []
            for parts in scope.vectors(model.hash, shelf.below):
                rows = np.frombuffer(b"".join(part.data for part in parts), row)
                owners = np.repeat(range(len(parts)), [len(part.data) // row.itemsize for part in parts])
                scores = np.einsum("ij,j->i", rows["vector"], wanted)
                for best in np.argsort(-scores, kind="stable")[:NEAREST]:
                    if (score := float(scores[best])) >= LEAST_SIMILARITY:
                        key, label, start, end, _ = parts[owners[best]]
                        found.append(
                            Near(shelf, Match(key, label, start, end, score), int(rows["start"][best]))
                        )
            return found

        return shelf.within(job)

    found = [near for shelf in shelves for near in on_shelf(shelf)]
    return sorted(found, key=lambda near: -near.part.score)[:NEAREST]
