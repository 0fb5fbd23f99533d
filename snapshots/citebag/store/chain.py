"""Links: the hash chain that puts records in order. Each process writes a stream of its own."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from citebag.model.records import canonical, hash_of


class Link(NamedTuple):
    owner: str  # the session, or the workspace for a record that belongs to no session
    stream: str
    seq: int
    previous: str | None
    at: str
    record: str
    hash: str

    @classmethod
    def new(cls, owner: str, stream: str, seq: int, previous: str | None, at: str, record: str) -> Self:
        link = cls(owner, stream, seq, previous, at, record, "")
        return link._replace(hash=link.true_hash())

    @property
    def name(self) -> str:
        return f"{self.stream}#{self.seq}"

    def true_hash(self) -> str:
        return hash_of(canonical({name: value for name, value in self._asdict().items() if name != "hash"}))


def breaks(links: Iterable[Link]) -> Iterator[tuple[Link, str]]:
    """The faults in links that are sorted by owner, stream and seq."""
    last: Link | None = None
    for link in links:
        if last and (last.owner, last.stream) != (link.owner, link.stream):
            last = None
        if link.hash != link.true_hash():
            yield link, "does not match its hash"
        elif (link.seq, link.previous) != ((last.seq + 1, last.hash) if last else (1, None)):
            yield link, "does not follow the link before it"
        last = link


def sound_links(links: list[Link]) -> list[Link]:
    """Each stream up to its first break."""
    ends: dict[tuple[str, str], int] = {}
    for link, _ in breaks(links):
        ends.setdefault(link[:2], link.seq)
    return [link for link in links if link.seq < ends.get(link[:2], link.seq + 1)]
