"""Guesses, without running it, which modules a piece of code will import."""

import re
import sys
from contextlib import suppress

from citebag.workspace.folder import Folder

_IMPORT = re.compile(r"\bfrom[ \t]+([\w.]+)[ \t]+(?=import\b)|(?:\bimport|[ \t]-m)[ \t]+([\w., \t]+)")
_BY_NAME = re.compile(r"import_module|__import__|find_spec|importlib\.metadata|importlib import")
_WORD = re.compile(r"[\w./-]+")
_FILES = 200
_FILE_BYTES = 1_000_000


def named(code: str) -> set[str]:
    """The modules outside the standard library, and the scripts, that the code itself names."""
    names = {
        each.split()[0]
        for origin, listed in _IMPORT.findall(code)
        for each in (origin or listed).split(",")
        if each.strip()
    }
    words = set(_WORD.findall(code))
    if _BY_NAME.search(code):
        names |= words
    names = {name for name in names if name.partition(".")[0] not in sys.stdlib_module_names}
    return names | {word for word in words if _is_script(word)}


def reaches(names: set[str], modules: frozenset[str], folder: Folder) -> bool:
    """Whether the names lead to one of `modules`, by themselves or through the workspace's files."""
    waiting, read = [(name, "") for name in names], set[str]()
    by_name: dict[str, list[str]] | None = None
    while waiting and len(read) < _FILES:
        name, beside = waiting.pop()
        if name.partition(".")[0] in modules and not _is_script(name):
            return True
        if _is_script(name):
            # The shell may be in any folder.
            by_name = _by_name(folder) if by_name is None else by_name
            paths = by_name.get(name.rpartition("/")[2], [])
        else:
            paths = _module_files(name, beside)
        for path in set(paths) - read:
            with suppress(OSError), folder.open(path) as file:
                read.add(path)
                found = named(file.read(_FILE_BYTES).decode(errors="replace"))
                waiting += ((each, path[: path.rfind("/") + 1]) for each in found)
    return False


def _is_script(word: str) -> bool:
    return word.endswith((".py", ".sh")) or (word.startswith("./") and "." not in word[2:])


def _by_name(folder: Folder) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for path in folder.scan().files:
        paths.setdefault(path.rpartition("/")[2], []).append(path)
    return paths


def _module_files(name: str, beside: str) -> list[str]:
    parts = [part for part in re.split(r"[./]", name, maxsplit=8)[:8] if part]
    stems = [start + "/".join(parts[: end + 1]) for start in {"", beside} for end in range(len(parts))]
    return [stem + ending for stem in stems for ending in (".py", "/__init__.py", "/__main__.py")]
