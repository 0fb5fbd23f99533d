"""The one exception that reaches a user or a model."""

from typing import Literal

Code = Literal[
    "invalid_input",
    "url_not_allowed",
    "url_not_accessible",
    "blocked",
    "too_many_requests",
    "timeout",
    "too_large",
    "unsupported_content_type",
    "engines_unavailable",
    "not_in_archive",
    "not_found",
    "conflict",
    "code_failed",
    "sandbox_unavailable",
    "store_unavailable",
    "damaged",
    "cancelled",
    "internal",
]


class CitebagError(Exception):
    """A failure with its cause (no final stop) and the next step (whole sentences)."""

    def __init__(self, code: Code, cause: str, remedy: str = "") -> None:
        super().__init__(code, cause, remedy)
        self.code: Code = code
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        # Causes quote the web, so they are folded into one line that cannot pose as another.
        return " ".join(f"error {self.code}: {self.cause.rstrip('. ')}. {self.remedy}".split())


class Damaged(CitebagError):
    """Stored bytes are not what was written. Much that reads the archive can go on without them."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__("damaged", cause, remedy)
        self.args = (cause, remedy)  # as pickle needs them
