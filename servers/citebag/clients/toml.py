"""Edits TOML a statement at a time.

tomlkit only spells values here. In its documents the comments above a table belong to the table before,
so they would go when that one is removed.
"""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomlkit

from citebag.clients.syntax import Key, Settings, lookup, merged, nested

BLANK = ""

# Only ever run over valid TOML.
_TOKEN = re.compile(
    r'"""(?:[^\\]|\\.)*?"{3,5}|' r"'''.*?'{3,5}|" r'"(?:[^"\\]|\\.)*"|' r"'[^']*'|#[^\r\n]*|[\[\]{}=\n]|\Z",
    re.DOTALL,
)


class _Statement(NamedTuple):
    key: Key  # from the top of the file
    start: int
    end: int  # after its line end
    value: slice | None  # None: a table's header


def load(text: str) -> Settings:
    return tomllib.loads(text)


def _key(statement: str) -> Key:
    names, inner = [], tomllib.loads(statement)
    while isinstance(inner, dict) and inner:
        [(name, inner)] = inner.items()
        names.append(name)
    return tuple(names)


def _statements(text: str) -> Iterator[_Statement]:
    table: Key = ()
    start = depth = 0
    equals = comment = None
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth:
            continue
        if token[0] == "=":
            equals = token.start()
        elif token[0].startswith("#"):
            comment = token.start()
        elif token[0] in ("\n", ""):
            code = text[start : token.start() if comment is None else comment].rstrip()
            if equals is not None:
                end = start + len(code)
                value = slice(end - len(text[equals + 1 : end].lstrip()), end)
                yield _Statement(table + _key(f"{text[start:equals]}=0"), start, token.end(), value)
            elif code:
                table = _key(code)
                yield _Statement(table, start, token.end(), None)
            start, equals, comment = token.end(), None, None


def _below(text: str, key: Key) -> list[_Statement]:
    return [each for each in _statements(text) if each.key[: len(key)] == key]


def _holder(text: str, key: Key) -> tuple[Key, slice] | None:
    """The assignment whose value is, or would hold, the one at `key`."""
    held = (
        (each.key, each.value)
        for each in _statements(text)
        if each.value and key[: len(each.key)] == each.key
    )
    return next(held, None)


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_assignment(*pair) for pair in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    spelt: str = tomlkit.item(value).as_string()
    return spelt


def _assignment(name: str, value: Any) -> str:
    return f"{tomlkit.key(name).as_string()} = {inline(value)}"


def _table(key: Key, table: Settings) -> str:
    lines = [f"[{tomlkit.key(key).as_string()}]"]
    for name, value in table.items():
        if isinstance(value, dict):  # dotted, so that the client can add tables of its own below
            lines += (f"{tomlkit.key(name).as_string()}.{_assignment(*pair)}" for pair in value.items())
        else:
            lines.append(_assignment(name, value))
    return "\n".join(lines) + "\n"


def _splice(text: str, span: slice, new: str) -> str:
    return text[: span.start] + new + text[span.stop :]


def _without(value: Settings, key: Key) -> Settings:
    if len(key) > 1:
        return value | {key[0]: _without(value[key[0]], key[1:])}
    return {name: each for name, each in value.items() if name != key[0]}


def put(text: str, key: Key, value: Any) -> str:
    """Takes a table at any depth, and other values at the top."""
    if holder := _holder(text, key):
        outer, span = holder
        if inner := key[len(outer) :]:
            others = merged(lookup(load(text), outer), nested(inner, None))
            value = merged(others, nested(inner, value))
        return _splice(text, span, inline(value))
    if isinstance(value, dict):
        return _put_table(text, key, _table(key, value))
    at = schema.end() if (schema := re.match(r"#:schema .*\n", text)) else 0
    for each in _statements(text):
        if not each.value:
            break
        at = each.end if text[each.end - 1] == "\n" else at
    return f"{text[:at]}{_assignment(key[0], value)}\n{text[at:]}"


def _put_table(text: str, key: Key, source: str) -> str:
    old = _below(text, key)
    text = _drop(text, old)
    if old and not old[0].value:
        return text[: old[0].start] + source + text[old[0].start :]
    return f"{text}\n{source}" if text else source


def _drop(text: str, statements: list[_Statement]) -> str:
    for each in reversed(statements):
        text = text[: each.start] + text[each.end :]
    return text


def remove(text: str, key: Key) -> str:
    if (holder := _holder(text, key)) and holder[0] != key:
        outer, span = holder
        return _splice(text, span, inline(_without(lookup(load(text), outer), key[len(outer) :])))
    old = _below(text, key)
    text, at = _drop(text, old), old[0].start
    if not old[0].value and text[:at].endswith("\n\n"):  # the empty line that set the table off
        return text[: at - 1] + text[at:]
    return text


def restore(text: str, key: Key, earlier: str) -> str:
    then, now = _holder(earlier, key), _holder(text, key)
    if then and now and then[0] == now[0] == key:
        return _splice(text, now[1], earlier[then[1]])
    old = _below(earlier, key)
    if old and not old[0].value and not now:
        source = "".join(earlier[each.start : each.end] for each in old)
        return _put_table(text, key, source.removesuffix("\n") + "\n")
    return put(text, key, lookup(load(earlier), key))
