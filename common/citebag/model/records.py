"""Objects and records as values. docs/format.md specifies their bytes."""

import math
import secrets
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import msgspec
import rfc8785
from blake3 import blake3

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

HASH_PREFIX = "blake3:"
LOOSE_BYTES = 8_000_000  # a larger object is a plain file beside the database
_MAX_DEPTH = 32

Json = dict[str, Any]


def hash_of(data: bytes) -> str:
    return HASH_PREFIX + blake3(data).hexdigest()


def random_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


def present(**fields: Any) -> Json:
    """The fields that apply: a record leaves the others out."""
    return {name: value for name, value in fields.items() if value}


def representable(value: object, depth: int = 0) -> Any:
    """`value`, with all that canonical JSON cannot hold written as escaped strings."""
    match value:
        case str():
            return value if value.isascii() else value.encode(errors="backslashreplace").decode()
        case None | bool():
            return value
        case int():
            return value if abs(value) < 2**53 else str(value)
        case float():
            return value if math.isfinite(value) and abs(value) < 2**53 else repr(value)
        case dict() if depth < _MAX_DEPTH:
            return {representable(str(key)): representable(item, depth + 1) for key, item in value.items()}
        case list() | tuple() if depth < _MAX_DEPTH:
            return [representable(item, depth + 1) for item in value]
    return ascii(value)


def canonical(value: Json) -> bytes:
    try:
        return msgspec.json.encode(_settled(value), order="sorted")
    except ValueError:
        return rfc8785.dumps(representable(value))


def _settled(value: Any) -> Any:
    """msgspec writes RFC 8785 much faster than rfc8785, but for floats and the order of rare keys."""
    kind = type(value)
    if kind is str or kind is bool or value is None or (kind is int and -(2**53) < value < 2**53):
        return value
    if kind is list:
        return [_settled(item) for item in value]
    if kind is dict and all(type(key) is str and key.isascii() for key in value):
        return {key: _settled(item) for key, item in value.items()}
    return msgspec.Raw(rfc8785.dumps(value))


@dataclass(frozen=True)
class Blob:
    """The bytes of an object."""

    data: bytes

    @cached_property
    def hash(self) -> str:
        return hash_of(self.data)

    @cached_property
    def packed(self) -> bytes | None:
        """The form that the database holds; None for a loose object."""
        return None if len(self.data) > LOOSE_BYTES else zstd.compress(self.data)


@dataclass(frozen=True)
class Record(Blob):
    """An object that is canonical JSON with a `kind` and `refs`."""

    @classmethod
    def new(cls, kind: str, refs: Iterable[str], fields: Json) -> Self:
        # The salt keeps the hash, which outlives a forgotten record, from confirming a guess at it.
        envelope = {"kind": kind, "refs": sorted(set(refs)), "salt": secrets.token_hex(16)}
        return cls(canonical(fields | envelope))

    @cached_property
    def fields(self) -> Json:
        return msgspec.json.decode(self.data, type=Json)

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.fields.get(name, default)

    @property
    def kind(self) -> str:
        return str(self["kind"])

    @property
    def id(self) -> str:
        prefix = "s" if self.kind == "snapshot" else "r"
        return str(self.get("id") or f"{prefix}_{self.hash.removeprefix(HASH_PREFIX)[:16]}")
