"""Runs a program that sees its workspace and a read-only runtime, and nothing else. See docs/sandbox.md."""

from citebag.code.sandbox.choice import choose, likely_available
from citebag.code.sandbox.confined import Backend, Confined
from citebag.code.sandbox.spec import Spec

__all__ = ["Backend", "Confined", "Spec", "choose", "likely_available"]
