"""Reads all the rows that can be read, stepping over damaged pages of the database.

The reads are short, so that they never hold up a checkpoint.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from citebag.model.errors import CitebagError, Damaged
from citebag.store.chain import Link
from citebag.store.database import Database

_BATCH = 64
_MOST_LOST = 200_000  # rows in a row, after which the table is taken to have ended

OnDamage = Callable[[CitebagError], None]


def _attempt(database: Database, on_damage: OnDamage, sql: str, *values: Any) -> list[Any] | None:
    try:
        return database.rows(sql, *values)
    except Damaged as error:
        on_damage(error)
        return None


def readable_rows(database: Database, table: str, on_damage: OnDamage) -> Iterator[Any]:
    """In the order of their rowids."""
    sql = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT ?"
    last, lost, size = 0, 0, _BATCH
    while lost < _MOST_LOST and (rows := _attempt(database, on_damage, sql, last, size)) != []:
        if rows:
            yield from (row[1:] for row in rows)
            last, lost, size = max(rows[-1][0], last + 1), 0, min(size * 2, _BATCH)
        elif size > 1:
            size = 1
        else:
            # A range also touches the row beyond it, so a damaged page's neighbours are asked for by number.
            last, lost = last + 1, lost + 1
            yield from _attempt(database, on_damage, f"SELECT * FROM {table} WHERE rowid = ?", last) or ()


def readable_links(database: Database, owners: Collection[str], on_damage: OnDamage) -> Iterator[Link]:
    """By owner, stream and seq. After a damaged page it goes on at the next of `owners`."""
    sql = "SELECT * FROM links WHERE (owner, stream, seq) > (?, ?, ?) ORDER BY owner, stream, seq LIMIT ?"
    last, size = ("", "", 0), _BATCH * 8
    while (rows := _attempt(database, on_damage, sql, *last, size)) != []:
        if rows and rows[-1][:3] > last:
            yield from map(Link._make, rows)
            last = rows[-1][:3]
        elif size > 1:
            size = 1
        elif following := min((owner for owner in owners if owner > last[0]), default=None):
            last, size = (following, "", 0), _BATCH
        else:
            return
