"""Third-party data, which lives beside the project and is not needed to pass the tests."""

import json
from pathlib import Path

import pytest

from citebag.model.records import zstd

SHARED = Path(__file__).resolve().parents[3] / "shared"


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is not here")
    return path


def rows(relative):
    """The records of a .jsonl.zst file; `html`, where there is one, as the page's raw bytes."""
    with zstd.open(shared(relative), "rb") as lines:
        for line in lines:
            row = json.loads(line)
            if "html" in row:
                row["html"] = row["html"].encode(row.pop("html_codec"))
            yield row
