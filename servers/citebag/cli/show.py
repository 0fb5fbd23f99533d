"""`citebag show`."""

import json
import sys

import click

from citebag.cli.common import find_session, open_archive, say, say_json, say_table
from citebag.cli.log import say_calls
from citebag.cli.show_search import search_tables
from citebag.model.errors import CitebagError
from citebag.model.records import HASH_PREFIX, Json, Record
from citebag.store.archive import Archive

_RAW = {"call": "result", "snapshot": "body", "event": "text"}
_NOT_LISTED = {"kind", "id", "refs", "salt", "details"}


@click.command()
@click.argument("name", metavar="ID")
@click.option("--json", "as_json", is_flag=True, help="Print the record.")
@click.option("--raw", is_flag=True, help="Print the exact bytes: a call's result or a snapshot's body.")
def show(name: str, as_json: bool, raw: bool) -> None:
    """Show a call, a snapshot, a session or an object.

    \b
    citebag show c_9f2c41d07be35a18
    citebag show s_51ab0c9e77d2f304 --raw > page.html
    """
    if as_json and raw:
        raise click.UsageError("Give --json or --raw, not both.")
    archive = open_archive()
    if entry := archive.entry(name):
        record = archive.read(entry)
        if raw:
            _write(
                archive,
                record.get(_RAW[record.kind], record.hash)
                if record.kind in _RAW and name != record.hash
                else record.hash,
            )
        elif as_json:
            marks = {"id": record.id, "hash": record.hash} | (
                {"origin": entry.origin} if entry.origin else {}
            )
            say_json([record.fields | marks])
        else:
            _say_record(archive, record)
    elif name.startswith(HASH_PREFIX):
        _show_object(archive, name, as_json, raw)
    elif name.startswith(("c_", "s_", "e_")):
        archive.record(name)  # says that it is missing
    else:
        click.get_current_context().invoke(
            show, name=find_session(archive, name).id, as_json=as_json, raw=raw
        )


def _write(archive: Archive, digest: str) -> None:
    sys.stdout.buffer.writelines(archive.objects.stream(digest))
    sys.stdout.buffer.flush()


def _show_object(archive: Archive, digest: str, as_json: bool, raw: bool) -> None:
    if (size := archive.objects.size(digest)) is None:
        raise CitebagError("not_found", f"the archive has no object {digest}", "Check the hash.")
    if raw:
        _write(archive, digest)
    elif as_json:
        archive.objects.check(digest)
        say_json([{"id": digest, "kind": "object", "size": size}])
    else:
        say(f"object {digest}, {size:,} bytes\n\n{archive.objects.text(digest)}")


def _section(title: str) -> None:
    click.secho(f"\n{title}", bold=True, underline=True)


def _say_fields(fields: Json) -> None:
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        if value not in (None, [], {}):
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            say(f"  {name:{width}}  {shown}")


def _say_record(archive: Archive, record: Record) -> None:
    click.secho(f"{record.kind} {record.id}", bold=True)
    _say_fields({name: value for name, value in record.fields.items() if name not in _NOT_LISTED})
    match record.kind:
        case "session":
            say()
            say_calls(archive, record.id, as_json=False)
        case "snapshot" | "event" if record.get("text"):
            _section("Text")
            say(archive.objects.text(record["text"]))
        case "call":
            details = record["details"]
            _say_details(search_tables(archive, details) if "hits" in details else details)
            _section("Result, as sent")
            say(archive.objects.text(record["result"]))


def _say_details(details: Json) -> None:
    tables = {name: rows for name, rows in details.items() if rows and _is_table(rows)}
    _say_fields({name: value for name, value in details.items() if name not in tables})
    for name, rows in tables.items():
        _section(name.capitalize())
        columns = [key for key in dict.fromkeys(key for row in rows for key in row) if key != "text"]
        say_table([column.upper() for column in columns], ([row.get(key) for key in columns] for row in rows))


def _is_table(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)
