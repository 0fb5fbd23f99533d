"""The signals on which a server or a shell call stops, and records what was under way."""

import signal
import sys
from collections.abc import Callable


def on_stop_signals(handler: Callable[..., object]) -> None:
    signal.signal(signal.SIGINT, handler)
    signal.signal(signal.SIGTERM, handler)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, handler)
    elif signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, handler)
