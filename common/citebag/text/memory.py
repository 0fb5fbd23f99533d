"""The memory that a worker's job may take: enough for a large document, not for a small one that unfolds."""

from collections.abc import Callable

from citebag.model.errors import CitebagError

BASE_MEMORY = 280 << 20
MEMORY_PER_BYTE = 16  # about what the tree and the text of an ordinary page take

listeners: list[Callable[[int], None]] = []  # a worker adds itself; in other processes there is no limit


def allowance(input_bytes: int) -> int:
    return BASE_MEMORY + MEMORY_PER_BYTE * input_bytes


def make_room(input_bytes: int) -> None:
    """Count a whole object or file that the job reads as if it had been sent."""
    for listener in listeners:
        listener(input_bytes)


def out_of_memory(allowed: int) -> CitebagError:
    cause = f"reading this document takes more than {allowed >> 20} MB of memory"
    return CitebagError("too_large", cause, "Try a smaller document or another source.")
