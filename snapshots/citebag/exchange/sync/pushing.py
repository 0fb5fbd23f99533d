"""Makes a bucket's copy of a session what this archive has: objects, then the head, then deletions."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from citebag.exchange.selection import Selection
from citebag.exchange.sync.bucket import Bucket
from citebag.exchange.sync.heads import Copy, write_head
from citebag.exchange.sync.pulling import whole_selection
from citebag.exchange.sync.staging import object_key
from citebag.model.errors import CitebagError
from citebag.model.records import HASH_PREFIX, LOOSE_BYTES, Blob
from citebag.store import shares
from citebag.store.archive import Archive
from citebag.store.chain import breaks
from citebag.store.database import REPAIR

_ABANDONED = timedelta(days=1)  # until then, an object that no head names may be another machine's push


def push(archive: Archive, bucket: Bucket, copy: Copy, approve: Callable[[Selection], None]) -> int | None:
    """Return how many objects were written or deleted; None if `copy`, which was pulled, is out of date.

    `approve` sees what is about to leave the machine, and raises to keep it here.
    """
    session = copy.session
    ours = whole_selection(archive, session)
    listed = {HASH_PREFIX + name: row for name, row in bucket.names(f"{session}/objects").items()}
    mine = shares.uploads(archive, bucket.name, session)
    if _outlives_tombstone(archive, ours):
        bucket.delete([object_key(session, each) for each in mine - copy.sizes.keys() if each in listed])
        shares.leave(archive, bucket.name, session)
        cause = "it has records that its tombstones forget, or was forgotten elsewhere and went on here"
        raise CitebagError("conflict", cause, "What is left of it stays here, and is no longer shared.")
    for link, problem in breaks(ours.links):
        raise CitebagError("damaged", f"link {link.name} of {session} {problem}", REPAIR)
    sizes = {entry.hash: archive.objects.size(entry.hash) or 0 for entry in ours.entries} | ours.objects
    if missing := sizes.keys() - listed.keys():
        approve(_only(ours, missing))
        if (
            sorted(bucket.names(f"{session}/heads")) != copy.heads
        ):  # they may be missing because they are forgotten
            return None
        shares.note_uploads(archive, bucket.name, session, mine | missing)
        _upload(archive, bucket, session, {digest: sizes[digest] for digest in missing})
    head = copy.heads[0] if len(copy.heads) == 1 and copy.links == set(ours.links) else ""
    if new_head := not head or copy.sizes.keys() != sizes.keys():
        ids = {entry.hash: entry.id for entry in ours.entries}
        head = write_head(bucket, Copy(session, set(ours.links), ids, sizes))
    long_ago = datetime.now(UTC) - _ABANDONED
    spare = [
        object_key(session, digest)
        for digest, row in listed.items()
        if digest not in sizes and (digest in copy.sizes or digest in mine or row["last_modified"] < long_ago)
    ]
    bucket.delete(spare)
    # Last, since after a crash only the old heads tell which objects are spare.
    bucket.delete([f"{session}/heads/{name}" for name in copy.heads if name != head])
    if mine and not missing:
        shares.note_uploads(archive, bucket.name, session, set())
    return len(missing) + new_head + len(spare)


def _outlives_tombstone(archive: Archive, ours: Selection) -> bool:
    stones = (archive.read(entry) for entry in ours.entries if entry.kind == "tombstone")
    names = {name for stone in stones if not stone.get("damaged") for name in stone["links"]}
    return any(link.name in names and link.record in ours.refs for link in ours.links)


def _only(ours: Selection, digests: set[str]) -> Selection:
    entries = [each for each in ours.entries if not digests.isdisjoint((each.hash, *ours.refs[each.hash]))]
    refs = {entry.hash: ours.refs[entry.hash] for entry in entries}
    objects = {digest: size for digest, size in ours.objects.items() if digest in digests}
    return replace(ours, entries=entries, refs=refs, objects=objects, damaged={})


def _upload(archive: Archive, bucket: Bucket, session: str, sizes: dict[str, int]) -> None:
    def small(digest: str) -> None:
        bucket.put(object_key(session, digest), Blob(archive.objects.read(digest)).packed or b"")

    bucket.each(small, (digest for digest, size in sizes.items() if size <= LOOSE_BYTES))
    for digest in (digest for digest, size in sizes.items() if size > LOOSE_BYTES):
        archive.objects.check(digest)
        bucket.put(object_key(session, digest), archive.objects.path(digest))
