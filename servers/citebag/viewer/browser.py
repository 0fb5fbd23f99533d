"""Opens a link in the user's browser."""

import os
import subprocess
import sys

_OPEN = "import sys, webbrowser; sys.exit(not webbrowser.open(input()))"
_PATIENCE_S = 3


def open_in_browser(link: str) -> bool:
    """In a process apart, since a browser may print the link, and may be waited for until it is closed."""
    # With TERM, a text browser would be tried, and there is no terminal to give it.
    environment = {name: value for name, value in os.environ.items() if name != "TERM"}
    opener = subprocess.Popen(
        [sys.executable, "-I", "-c", _OPEN],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment,
        start_new_session=True,
    )
    try:
        opener.communicate(link.encode(), _PATIENCE_S)
    except subprocess.TimeoutExpired:
        return True
    return opener.returncode == 0
