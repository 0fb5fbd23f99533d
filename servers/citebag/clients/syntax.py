"""What an editor of one config syntax can do. Each call changes only the text that it must."""

from typing import Any, Protocol

Key = tuple[str, ...]
Settings = dict[str, Any]

ABSENT: Any = object()


class Syntax(Protocol):
    BLANK: str  # a new file's text

    def load(self, text: str) -> Settings:
        """Raises ValueError for a text that is not valid."""

    def put(self, text: str, key: Key, value: Any) -> str:
        """Set a value, making the tables above it."""

    def remove(self, text: str, key: Key) -> str: ...

    def restore(self, text: str, key: Key, earlier: str) -> str:
        """Set a value as the text `earlier` spells it."""


def lookup(settings: Any, key: Key, default: Any = ABSENT) -> Any:
    for name in key:
        if not isinstance(settings, dict) or name not in settings:
            return default
        settings = settings[name]
    return settings


def nested(key: Key, value: Any) -> Any:
    return {key[0]: nested(key[1:], value)} if key else value


def merged(lower: Any, upper: Any) -> Any:
    """Tables are joined key by key, as clients layer their files."""
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {name: merged(lower.get(name), value) for name, value in upper.items()}
