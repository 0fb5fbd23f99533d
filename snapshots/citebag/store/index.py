"""The full-text index. It is derived from the archive, in its own file so that no commit waits for it.

A scope, such as one workspace's pages, has its own FTS5 table, because bm25 takes its statistics from the
whole table. A row is a part of a document, since a row for each passage makes a search ten times slower.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import apsw

from citebag.store.database import Database

FILE_NAME = "index.db"


class Part(NamedTuple):
    start: int
    end: int
    terms: str  # with spaces between them


class Match(NamedTuple):
    key: str
    label: str
    start: int
    end: int
    score: float


def _m001_scopes_documents_and_parts(connection: apsw.Connection) -> None:
    connection.execute("""
        CREATE TABLE scopes (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, done INTEGER NOT NULL) STRICT;
        CREATE TABLE documents (
            id INTEGER PRIMARY KEY, scope INTEGER NOT NULL, key TEXT NOT NULL, label TEXT NOT NULL,
            UNIQUE (scope, key)
        ) STRICT;
        CREATE TABLE parts (
            id INTEGER PRIMARY KEY, document INTEGER NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL
        ) STRICT;
        CREATE INDEX parts_by_document ON parts (document);
    """)


def discard(folder: Path) -> None:
    for path in folder.glob(f"{FILE_NAME}*"):
        path.unlink(missing_ok=True)


class Index:
    def __init__(self, folder: Path) -> None:
        steps = [_m001_scopes_documents_and_parts]
        self.database = Database(folder / FILE_NAME, steps, create=True, durable=False)

    def scope(self, name: str) -> "Scope":
        find = "SELECT id FROM scopes WHERE name = ?"
        if (number := self.database.value(find, name)) is None:
            with self.database.transaction():
                self.database.rows("INSERT OR IGNORE INTO scopes VALUES (NULL, ?, 0)", name)
                number = self.database.value(find, name)
                self.database.rows(
                    f"CREATE VIRTUAL TABLE IF NOT EXISTS terms_{number} USING fts5"
                    """(terms, content='', contentless_delete=1, tokenize="ascii tokenchars '_.+#'")"""
                )
        return Scope(self.database, number)

    def scope_names(self) -> list[str]:
        return [name for (name,) in self.database.rows("SELECT name FROM scopes")]


class Scope:
    """Documents by key. A label is the id of the record that has the document."""

    def __init__(self, database: Database, number: int) -> None:
        self._database = database
        self._number = number
        self._table = f"terms_{number}"

    def transaction(self) -> AbstractContextManager[None]:
        return self._database.transaction()

    @property
    def done(self) -> int:
        """The `n` of the last record that has been taken in."""
        return int(self._database.value("SELECT done FROM scopes WHERE id = ?", self._number))

    def mark_done(self, n: int) -> None:
        self._database.rows("UPDATE scopes SET done = ? WHERE id = ?", n, self._number)

    def label(self, key: str) -> str | None:
        sql = "SELECT label FROM documents WHERE scope = ? AND key = ?"
        label: str | None = self._database.value(sql, self._number, key)
        return label

    def labels(self) -> dict[str, str]:
        return dict(self._database.rows("SELECT key, label FROM documents WHERE scope = ?", self._number))

    def relabel(self, key: str, label: str) -> None:
        self._database.rows(
            "UPDATE documents SET label = ? WHERE scope = ? AND key = ?", label, self._number, key
        )

    def put(self, key: str, label: str, parts: Iterable[Part]) -> None:
        self.remove(key)
        value = self._database.value
        document = value(
            "INSERT INTO documents VALUES (NULL, ?, ?, ?) RETURNING id", self._number, key, label
        )
        for part in parts:
            row = value(
                "INSERT INTO parts VALUES (NULL, ?, ?, ?) RETURNING id", document, part.start, part.end
            )
            value(f"INSERT INTO {self._table} (rowid, terms) VALUES (?, ?)", row, part.terms)

    def remove(self, key: str) -> None:
        run = self._database.rows
        for (document,) in run(
            "DELETE FROM documents WHERE scope = ? AND key = ? RETURNING id", self._number, key
        ):
            for (row,) in run("DELETE FROM parts WHERE document = ? RETURNING id", document):
                run(f"DELETE FROM {self._table} WHERE rowid = ?", row)

    def compact(self) -> None:
        """Drop the terms of removed documents, which `remove` only hides."""
        self._database.rows(f"INSERT INTO {self._table} ({self._table}) VALUES ('optimize')")

    def search(self, terms: Sequence[str], limit: int, keys: Collection[str] | None = None) -> list[Match]:
        """The parts that best match any of the terms, among the documents with these keys if given."""
        if not terms:
            return []
        table, values = self._table, [" OR ".join(f'"{term}"' for term in terms)]
        among = ""
        if keys is not None:
            among = (
                "AND +rowid IN (SELECT parts.id FROM json_each(?) CROSS JOIN documents CROSS JOIN parts "
                f"WHERE scope = {self._number} AND documents.key = value AND document = documents.id)"
            )
            values.append(json.dumps(list(keys)))
        best = f"SELECT rowid AS part, -bm25({table}) AS score FROM {table} WHERE {table} MATCH ? {among}"
        rows = self._database.rows(
            f"SELECT key, label, start, end, score FROM ({best} ORDER BY score DESC, rowid DESC LIMIT ?) "
            "JOIN parts ON parts.id = part JOIN documents ON documents.id = document "
            "ORDER BY score DESC, part DESC",
            *(*values, limit),
        )
        return [Match(*row) for row in rows]
