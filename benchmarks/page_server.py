"""Serves a data set's pages at /0, /1, ... on loopback. Prints its origin, and ends when its input closes."""

import random
import sys
from pathlib import Path

from tests.support.shared import rows
from tests.support.site import Site


def main(data: Path, wanted: int) -> None:
    pages = [row["html"] for row in rows(data.resolve())]
    pages = random.Random(0).sample(pages, min(wanted, len(pages)))
    with Site() as site:
        for number, page in enumerate(pages):
            site.serve(f"/{number}", page, "text/html")
        print(site.origin, len(pages), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
