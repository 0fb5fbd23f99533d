"""`citebag add`."""

from citebag.cli.tools import tool_command
from citebag.fetch import saved

add = tool_command(
    "add",
    saved.add,
    """Archive a page that you saved from behind a paywall or a sign-in.

    \b
    citebag add ~/Downloads/report.html --url https://example.org/report
    """,
)
