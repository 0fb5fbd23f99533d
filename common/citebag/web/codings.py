"""Content codings, undone in small steps and checked for their end marks.

The HTTP library's own decoders pass cut deflate and brotli streams as whole.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import brotli

from citebag.model.errors import CitebagError
from citebag.model.records import zstd

OFFERED = "gzip, deflate, br, zstd"
STEP = 256 << 10
MAX_STACKED = 3


class Stage(Protocol):
    finished: bool

    def feed(self, data: bytes) -> Iterator[bytes]: ...


class Frames:
    """A coding whose stream may be several complete ones in a row."""

    starts: tuple[bytes, ...] = ()  # how a further frame begins; other bytes after the end are padding

    def __init__(self) -> None:
        self.finished = False
        self._frame: Any = None
        self._waiting = b""
        self._padding = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        data, self._waiting = self._waiting + data, b""
        while not self._padding:
            if self._frame is None:
                if not data:
                    return
                if self.finished and not data.startswith(self.starts):
                    self._padding = True
                    return
                self.finished = False
                if len(data) < 2:
                    self._waiting = data
                    return
                self._frame = self.open(data)
            output = self._frame.decompress(data, STEP)
            yield output
            if self._frame.eof:
                data, self._frame, self.finished = self._frame.unused_data, None, True
            else:
                data = getattr(self._frame, "unconsumed_tail", b"")  # zstd keeps it inside
                if not data and len(output) < STEP:
                    return

    def open(self, start: bytes) -> Any:
        raise NotImplementedError


class Gzip(Frames):
    starts = (b"\x1f",)

    def open(self, start: bytes) -> Any:
        return zlib.decompressobj(zlib.MAX_WBITS | 16)


class Deflate(Frames):
    def open(self, start: bytes) -> Any:
        # Some servers leave out the zlib wrapper that RFC 9110 asks for.
        wrapped = start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
        return zlib.decompressobj(zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS)


class Zstd(Frames):
    starts = (b"\x28", *(bytes([skippable]) for skippable in range(0x50, 0x60)))

    def open(self, start: bytes) -> Any:
        return zstd.ZstdDecompressor()


class Brotli:
    def __init__(self) -> None:
        self.finished = False
        self._stream = brotli.Decompressor()

    def feed(self, data: bytes) -> Iterator[bytes]:
        while not self.finished:
            output = self._stream.process(data, output_buffer_limit=STEP)
            data, self.finished = b"", self._stream.is_finished()
            yield output
            if not output and self._stream.can_accept_more_data():
                return


STAGES: dict[str, type[Stage]] = {
    "gzip": Gzip,
    "x-gzip": Gzip,
    "deflate": Deflate,
    "br": Brotli,
    "zstd": Zstd,
}


class Decoder:
    def __init__(self, content_encoding: str) -> None:
        names = [name for name in content_encoding.lower().replace(",", " ").split() if name != "identity"]
        if len(names) > MAX_STACKED or not all(name in STAGES for name in names):
            cause = f"the body has the content coding {content_encoding[:60]!r}, which cannot be undone"
            raise CitebagError("unsupported_content_type", cause, "Use another source.")
        self.name = ", ".join(names)
        self._stages = [STAGES[name]() for name in reversed(names)]

    @property
    def finished(self) -> bool:
        return all(stage.finished for stage in self._stages)

    def feed(self, data: bytes) -> Iterator[bytes]:
        """What `data` decodes to, in pieces that each took little time and memory. Some are empty."""
        pieces: Iterable[bytes] = (data,)
        for stage in self._stages:
            pieces = _through(stage, pieces)
        try:
            yield from pieces
        except (zlib.error, brotli.error, zstd.ZstdError):
            cause = f"the body is not the valid {self.name} that the server calls it"
            raise CitebagError("url_not_accessible", cause, "Try again, or use another source.") from None


def _through(stage: Stage, pieces: Iterable[bytes]) -> Iterator[bytes]:
    for piece in pieces:
        yield from stage.feed(piece)
        yield b""  # lets the reader check its deadline even if this stage swallows everything
