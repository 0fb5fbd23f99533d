"""Changes to a client's settings: making them, taking them back by key, and showing them."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct

from citebag.clients import jsonc
from citebag.clients.syntax import ABSENT, Key, Settings, Syntax, lookup, merged, nested

_VARIABLES = {"env", "environment"}  # of an entry; install carries the user's own over


class Change(Struct, frozen=True):
    # An entry is ours whatever is done to it later, a setting only while it has our value. An item joins
    # a list, which only JSON configs need.
    kind: Literal["entry", "setting", "item"]
    key: Key
    value: Any


def apply(syntax: Syntax, text: str, changes: Sequence[Change]) -> str:
    for change in changes:
        settings = syntax.load(text)
        value = _value_after(change, settings)
        if lookup(settings, change.key) != value:
            put = jsonc.add_item if change.kind == "item" else syntax.put
            text = put(text, change.key, change.value)
            _check(syntax, text, settings, change.key, value)
    return text


def _value_after(change: Change, settings: Settings) -> Any:
    for depth in range(1, len(change.key)):
        if not isinstance(lookup(settings, change.key[:depth], {}), dict | None):
            raise ValueError(f"{'.'.join(change.key[:depth])} does not hold keys and values")
    if change.kind != "item":
        return change.value
    if not isinstance(items := lookup(settings, change.key, None) or [], list):
        raise ValueError(f"{'.'.join(change.key)} is not a list")
    return items if change.value in items else [*items, change.value]


def _check(syntax: Syntax, text: str, before: Settings, key: Key, value: Any) -> None:
    """An edit must read back as exactly what was meant."""
    after, masked = syntax.load(text), nested(key, None)
    others = (json.dumps(merged(each, masked), sort_keys=True, default=str) for each in (before, after))
    if lookup(after, key) != value or len(set(others)) > 1:
        raise ValueError(f"{'.'.join(key)} is written in a way that cannot be edited safely")


def revert(syntax: Syntax, text: str, changes: Sequence[Change], earlier: str) -> str:
    """Take back `changes`, which were made to the text `earlier`, and keep all that happened since."""
    original = syntax.load(earlier)
    for change in reversed(changes):
        key, settings = change.key, syntax.load(text)
        now, was = lookup(settings, key), lookup(original, key)
        if now is ABSENT or now == was:
            continue
        if change.kind == "item":
            if isinstance(now, list) and change.value in now and change.value not in _items(was):
                text = jsonc.remove_item(text, key, change.value)
        elif change.kind == "entry" or now == change.value:
            text = syntax.remove(text, key) if was is ABSENT else syntax.restore(text, key, earlier)
            _check(syntax, text, settings, key, was)
        for made in (key[:depth] for depth in range(len(key), 0, -1)):
            if lookup(syntax.load(text), made) in ({}, []) and lookup(original, made, None) is None:
                was_null = lookup(original, made) is None
                text = syntax.restore(text, made, earlier) if was_null else syntax.remove(text, made)
    return text


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def diff(before: Any, after: Any, ours: Sequence[Change], key: Key = ()) -> Iterator[str]:
    """By key, since a changed line, or one beside it, may hold another entry's secrets."""
    if json.dumps(before, sort_keys=True, default=repr) == json.dumps(after, sort_keys=True, default=repr):
        return
    if isinstance(before, dict) or isinstance(after, dict):
        old, new = (each if isinstance(each, dict) else {} for each in (before, after))
        yield from _line("-", key, ABSENT if before is old else before, ours)
        for name in old | new:
            yield from diff(old.get(name, ABSENT), new.get(name, ABSENT), ours, (*key, name))
        yield from _line("+", key, ABSENT if after is new else after, ours)
    elif key[0] == "permissions" and list in (type(before), type(after)):
        for sign, these, those in (("-", before, after), ("+", after, before)):
            changed = (item for item in _items(these) if item not in _items(those))
            yield from (f"{sign} {'.'.join(key)}: {json.dumps(item)}" for item in changed)
    else:
        yield from _line("-", key, before, ours)
        yield from _line("+", key, after, ours)


def _line(sign: str, key: Key, value: Any, ours: Sequence[Change]) -> Iterator[str]:
    if value is not ABSENT:
        hidden = _may_be_secret(key, value, ours)
        shown = "(hidden)" if hidden else json.dumps(value, ensure_ascii=False, default=str)
        yield f"{sign} {'.'.join(key)} = {shown}"


def _may_be_secret(key: Key, value: Any, ours: Sequence[Change]) -> bool:
    """That is any text in the entry for citebag that we did not write ourselves."""
    if "citebag" not in key:
        return False
    written = [lookup(nested(change.key, change.value), key) for change in ours]
    return bool(_VARIABLES & set(key)) or (isinstance(value, str | list) and value not in written)
