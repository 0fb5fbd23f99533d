"""The Python that citebag was made from, without citebag's own packages."""

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
PREFIX = Path(sys.base_prefix).resolve()
VERSION = sys.version.split()[0]
ABI = EXTENSION_SUFFIXES[0].split(".")[1]  # wheels for one do not load in another


def versions_in(site: Path) -> dict[str, str]:
    """From the names of folders alone, so that nothing of a package is read."""
    found = {}
    for folder in os.listdir(site) if site.is_dir() else ():  # noqa: PTH208 - on the way to a first call
        if folder.endswith(".dist-info"):
            name, _, version = folder.removesuffix(".dist-info").rpartition("-")
            found[name.lower().replace("_", "-").replace(".", "-")] = version
    return found
