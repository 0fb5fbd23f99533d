"""Reading a body within its limits, and knowing whether it is whole."""

import re
import time
from contextlib import suppress

import anyio
import httpcore2

from citebag.model.errors import CitebagError
from citebag.web.codings import Decoder

BROKEN = (httpcore2.NetworkError, httpcore2.RemoteProtocolError, httpcore2.TimeoutException)
# Past this size decoded bytes are only counted, and decoded again if they fit: a bomb is never held.
KEEP_DECODED = 4_000_000
TURN_S = 0.005
DRAIN_BYTES = 65_536
DRAIN_S = 0.05


def header(reply: httpcore2.Response, name: bytes) -> str:
    return b", ".join(value for key, value in reply.headers if key.lower() == name).decode("latin-1")


async def read_whole(reply: httpcore2.Response, limit: int) -> tuple[bytes, str | None]:
    """The decoded body, and why it is partial if it is. More than `limit` bytes are an error."""
    declared = header(reply, b"content-length")
    if declared.isdecimal() and float(declared) > limit:
        raise _too_large(limit)
    coding = header(reply, b"content-encoding")
    decoder = Decoder(coding)
    wire: list[bytes] = []
    kept = bytearray()
    received = size = 0
    cut = None
    turn_ends = time.monotonic() + TURN_S
    try:
        async for chunk in reply.aiter_stream():
            if (received := received + len(chunk)) > limit:
                raise _too_large(limit)
            if not decoder.name:
                kept += chunk
                continue
            wire.append(chunk)
            for piece in decoder.feed(chunk):
                if (size := size + len(piece)) > limit:
                    raise _too_large(limit)
                if size <= KEEP_DECODED:
                    kept += piece
                if time.monotonic() > turn_ends:
                    await anyio.lowlevel.checkpoint()
                    turn_ends = time.monotonic() + TURN_S
    except BROKEN:
        of_total = f" of {declared}" if declared.isdecimal() else ""
        cut = f"the connection broke after {received}{of_total} bytes"
    if received and not decoder.finished:
        cut = cut or f"the {decoder.name} stream stops before its end"
    if reply.status == 206 and not _spans_all(header(reply, b"content-range")):
        cut = cut or "the server sent only a part (HTTP 206)"
    if size > KEEP_DECODED:
        return await anyio.to_thread.run_sync(_decode, coding, wire), cut
    if cut and not kept:
        raise CitebagError("url_not_accessible", cut, "Try again, or use another source.")
    return bytes(kept), cut


async def read_start(reply: httpcore2.Response, limit: int, seconds: float) -> tuple[bytes, str | None]:
    """As much of a lesser body as comes within the limits, and why there is no more if it is partial."""
    kept = bytearray()
    received = 0
    cut: str | None = "the body came too slowly"
    try:
        decoder = Decoder(header(reply, b"content-encoding"))
        with anyio.move_on_after(seconds):
            async for chunk in reply.aiter_stream():
                received += len(chunk)
                for piece in decoder.feed(chunk):
                    kept += piece
                    if max(received, len(kept)) > limit:
                        return bytes(kept[:limit]), f"only the first {limit} bytes were read"
                    await anyio.lowlevel.checkpoint()
            cut = None if decoder.finished or not received else f"the {decoder.name} stream stops early"
    except BROKEN:
        cut = f"the connection broke after {received} bytes"
    except CitebagError as error:
        cut = error.cause
    return bytes(kept), cut


async def drain(reply: httpcore2.Response) -> None:
    """Skip a body that nobody wants, if that is quicker than a new connection."""
    left = DRAIN_BYTES
    with suppress(*BROKEN), anyio.move_on_after(DRAIN_S):
        async for chunk in reply.aiter_stream():
            if (left := left - len(chunk)) < 0:
                return


def _decode(coding: str, wire: list[bytes]) -> bytes:
    decoder = Decoder(coding)
    return b"".join(piece for chunk in wire for piece in decoder.feed(chunk))


def _spans_all(content_range: str) -> bool:
    span = re.fullmatch(r"bytes 0-([0-9]{1,18})/([0-9]{1,18})", content_range)
    return span is not None and int(span[1]) + 1 == int(span[2])


def _too_large(limit: int) -> CitebagError:
    remedy = "Use a smaller source, or raise limits.body_mb in the config file."
    return CitebagError("too_large", f"the body is larger than {limit / 1e6:g} MB", remedy)
