"""A head says how far each of a session's streams reaches, and what they need. A session is their union."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from citebag.exchange.bundle.layout import FORMAT, MAX_PARSED_BYTES
from citebag.exchange.bundle.shapes import Count, Hash, LinkShape, Word
from citebag.exchange.sync.bucket import Bucket
from citebag.model.errors import CitebagError
from citebag.model.layout import one_line
from citebag.model.records import HASH_PREFIX, canonical, hash_of, zstd
from citebag.store.chain import Link

_TRIES = 5


class _Format(msgspec.Struct):
    format: int


class _Head(msgspec.Struct):
    links: list[LinkShape]
    records: list[tuple[Hash, Word]]
    sizes: dict[Hash, Count]


@dataclass
class Copy:
    """A session, as heads describe it."""

    session: str
    links: set[Link] = field(default_factory=set)
    ids: dict[str, str] = field(default_factory=dict)  # by hash; each record after those that it refers to
    sizes: dict[str, int] = field(default_factory=dict)  # of every object, records included
    heads: list[str] = field(default_factory=list)


def in_order(links: Iterable[Link]) -> list[Link]:
    return sorted(links, key=lambda link: link[:3])


def read_heads(bucket: Bucket, session: str) -> Copy:
    for _ in range(_TRIES):
        copy = Copy(session, heads=sorted(bucket.names(f"{session}/heads")))
        try:
            heads = bucket.each(lambda name: _read(bucket, session, name), copy.heads)
        except FileNotFoundError:  # a newer head has just replaced it
            continue
        for head in heads:
            copy.links.update(Link(*msgspec.structs.astuple(row)) for row in head.links)
            copy.ids |= head.records
            copy.sizes |= head.sizes
        return copy
    raise CitebagError("conflict", f"{session} keeps changing in {bucket.url}", "Sync again.")


def _read(bucket: Bucket, session: str, name: str) -> _Head:
    key = f"{session}/heads/{name}"
    packed = b"".join(bucket.chunks(key, MAX_PARSED_BYTES))
    try:
        data = zstd.ZstdDecompressor().decompress(packed, max_length=MAX_PARSED_BYTES)
        if hash_of(data) != HASH_PREFIX + name:
            raise ValueError("it does not match its hash")
        if (found := msgspec.json.decode(data, type=_Format).format) > FORMAT:
            cause = f"{session} has format {found}, and this citebag reads up to {FORMAT}"
            raise CitebagError("unsupported_content_type", cause, "Upgrade citebag.")
        head = msgspec.json.decode(data, type=_Head)
        if any(row.owner != session for row in head.links):
            raise ValueError("it has another session's links")
        if any(digest not in head.sizes for digest, _ in head.records):
            raise ValueError("it lacks a record's size")
    except (ValueError, RecursionError, zstd.ZstdError) as error:
        raise bucket.faulty(f"{one_line(key)} is altered ({one_line(str(error))})") from error
    return head


def write_head(bucket: Bucket, copy: Copy) -> str:
    links = [link._asdict() for link in in_order(copy.links)]
    records = [list(pair) for pair in copy.ids.items()]
    data = canonical({"format": FORMAT, "links": links, "records": records, "sizes": copy.sizes})
    if len(data) > MAX_PARSED_BYTES:
        raise CitebagError("too_large", f"{copy.session} has too many records for a bucket", "Export it.")
    name = hash_of(data).removeprefix(HASH_PREFIX)
    bucket.put(f"{copy.session}/heads/{name}", zstd.compress(data))
    return name
