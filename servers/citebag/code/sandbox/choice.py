"""Picks the back end. There is no unconfined one."""

import asyncio
import shutil
import sys

from citebag.code.sandbox.confined import Backend
from citebag.config import Config
from citebag.model.errors import CitebagError

_NATIVE = {"linux": ("bubblewrap", "landlock"), "darwin": ("seatbelt",)}
_FIXES = {
    "linux": "Install bubblewrap and allow it user namespaces, or use Linux 6.2 or later with Landlock on.",
    "darwin": "Start citebag outside any other sandbox.",
}
_proven: dict[str, Backend] = {}


def _candidates(config: Config) -> list[str]:
    return [name for name in _NATIVE.get(sys.platform, ()) if config.code.sandbox in ("auto", name)]


def likely_available(config: Config) -> bool:
    """Whether `choose` has anything to try. Starts no process."""
    names = _candidates(config)
    if "bubblewrap" in names and shutil.which("bwrap"):
        return True
    if "landlock" in names:
        from citebag.code.sandbox.landlock import OLDEST_ABI, kernel_abi

        return kernel_abi() >= OLDEST_ABI
    return "seatbelt" in names


async def choose(config: Config) -> Backend:
    """The first back end that passes its self-test. A pass is remembered; a failure is tried again."""
    from citebag.code.sandbox.selftest import fault

    if config.code.sandbox in _proven:
        return _proven[config.code.sandbox]
    reasons = []
    for name in _candidates(config):
        try:
            backend = await asyncio.to_thread(_load, name)
            reason = await fault(backend)
        except OSError as error:
            reason = str(error)
        if reason is None:
            return _proven.setdefault(config.code.sandbox, backend)
        reasons.append(f"{name}: {reason}")
    remedy = _FIXES.get(sys.platform, "Run citebag on Linux or macOS; on Windows, in WSL2.")
    if config.code.sandbox != "auto":
        remedy = f'The config asks for code.sandbox = "{config.code.sandbox}"; try "auto". {remedy}'
    cause = "; ".join(reasons) or f"none to try on {sys.platform}"
    raise CitebagError("sandbox_unavailable", f"no sandbox works here ({cause})", remedy)


def _load(name: str) -> Backend:
    # Each of these imports modules that other systems lack.
    if name == "bubblewrap":
        from citebag.code.sandbox.bubblewrap import Bubblewrap

        return Bubblewrap()
    if name == "landlock":
        from citebag.code.sandbox.landlock import Landlock

        return Landlock()
    from citebag.code.sandbox.seatbelt import Seatbelt

    return Seatbelt()
