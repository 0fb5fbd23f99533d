"""`citebag verify`."""

import re
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import click

from citebag.cli.common import json_option, open_archive, say, say_json, user_path
from citebag.cli.progress import byte_progress
from citebag.model.errors import CitebagError, Damaged
from citebag.store import verify as checks


@click.command()
@click.argument("bundle", required=False, type=click.Path(path_type=Path))
@click.option("--expect", metavar="HASH", help="The hash that `export` printed for BUNDLE.")
@json_option
def verify(bundle: Path | None, expect: str | None, as_json: bool) -> None:
    """Check every hash and chain in the archive, or in a bundle, and name what is damaged.

    \b
    citebag verify
    citebag verify research.zip --expect sha256:HEX
    """
    if not bundle:
        if expect is not None:
            raise click.UsageError("--expect goes with a bundle.")
        _verify_archive(as_json)
        return
    try:
        found = _verify_bundle(user_path(bundle), expect)
    except CitebagError as error:
        if as_json:
            say_json([asdict(checks.Fault(str(bundle), error.cause))])
        raise
    if not as_json:
        say(found)


def say_faults(faults: Iterable[checks.Fault]) -> None:
    for fault in faults:
        say(fault.problem + (f"\n  affects {', '.join(fault.affects)}" if fault.affects else ""))


def _counts(objects: int, records: int, links: int) -> str:
    return f"{objects:,} objects, {records:,} records and {links:,} links"


def _verify_archive(as_json: bool) -> None:
    archive = open_archive()
    with byte_progress("Verifying", lambda: checks.stored_bytes(archive)) as advance:
        report = checks.verify(archive, advance)
    counts = _counts(report.objects, report.records, report.links)
    if as_json:
        say_json(map(asdict, report.faults))
    else:
        say_faults(report.faults)
    if report.faults:
        faults = f"{len(report.faults)} fault{'s' * (len(report.faults) > 1)}"
        raise Damaged(
            f"{faults} in {counts}",
            "All that is not named is whole: `citebag export --skip-damaged` takes it out, "
            "and `citebag rebuild` makes a new archive of it.",
        )
    if not as_json:
        say(f"ok: {counts} verified")


def _verify_bundle(path: Path, expect: str | None) -> str:
    from citebag.exchange.bundle.layout import bundle_hash
    from citebag.exchange.bundle.reading import open_bundle

    if expect is not None:
        expect = "sha256:" + expect.strip().lower().removeprefix("sha256:")
        if not re.fullmatch("sha256:[0-9a-f]{64}", expect):
            raise click.UsageError("--expect takes the whole hash: sha256: and 64 hex digits.")
    with open_bundle(path) as bundle, byte_progress("Verifying", lambda: bundle.bytes) as advance:
        offer = bundle.verify(advance)
    digest = bundle_hash(path)
    if expect not in (None, digest):
        cause = f"the bundle has the hash {digest}, not the expected {expect}"
        raise Damaged(cause, "It is another export, or was rewritten since.")
    counts = _counts(len(offer.sizes), len(offer.records), len(offer.links))
    return f"ok: {counts} verified\n{digest}{' as expected' if expect else ''}"
