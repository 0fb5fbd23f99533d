"""`citebag verify`."""

import sys
from dataclasses import asdict

import click

from citebag.cli.common import json_option, open_archive, say, say_json
from citebag.cli.progress import byte_progress
from citebag.store import verify as checks


@click.command()
@json_option
def verify(as_json: bool) -> None:
    """Check every hash and chain in the archive, and name what is damaged."""
    archive = open_archive()
    with byte_progress("Verifying", lambda: checks.stored_bytes(archive)) as advance:
        report = checks.verify(archive, advance)
    counts = f"{report.objects:,} objects, {report.records:,} records and {report.links:,} links"
    if as_json:
        say_json(map(asdict, report.faults))
    else:
        for fault in report.faults:
            say(fault.problem + (f"\n  affects {', '.join(fault.affects)}" if fault.affects else ""))
    if report.faults:
        sys.exit(f"error damaged: {len(report.faults)} faults in {counts}. All that is not named is whole.")
    if not as_json:
        say(f"ok: {counts} verified")
