"""Hands Matplotlib its ready-made list of fonts, which it accepts only in a folder that it can write to."""

# pathlib would slow every start.
# ruff: noqa: PTH102, PTH118, PTH123, PTH208
import os

_made = os.environ["CITEBAG_FONTS"]
_own = os.environ.setdefault("MPLCONFIGDIR", os.path.join(os.environ.get("TMPDIR", "/tmp"), ".matplotlib"))
try:
    os.mkdir(_own)
    for _name in os.listdir(_made):
        with (
            open(os.path.join(_made, _name), "rb") as _source,
            open(os.path.join(_own, _name), "wb") as _copy,
        ):
            _copy.write(_source.read())
except OSError:
    pass  # it is there already, or Matplotlib will make its own
