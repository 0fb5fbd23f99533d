"""Takes the forgotten sources out of a call that also has others."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from citebag.forget.survey import urls_in
from citebag.model.layout import gap_line
from citebag.model.records import Blob, Json, Record
from citebag.store.archive import Archive

# Untrusted text cannot begin a line so, since layout.escape has been over it.
_SOURCE = re.compile(r"\n+(?=\[(?:s_[0-9a-f]{16}|snippet|forgotten [\d-]+)\] )")


@dataclass
class Amender:
    archive: Archive
    time: str
    ids: set[str]  # of the erased records; it grows as the plan does
    urls: set[str]
    blobs: list[Blob] = field(default_factory=list)

    def amend(self, call: Record, records: Mapping[str, str | None]) -> Record | None:
        """None if nothing of it is left. `records` has the new hash, or None, of each record in its refs."""
        fields = dict(call.fields)
        fields["snapshots"] = [name for name in call["snapshots"] if name not in self.ids]
        texts = {name: self._text(call[name]) for name in ("result", "whole") if name in fields}
        hits = (hit for hit in call["details"].get("hits", ()) if hit["url"] and not self._names_gone(hit))
        if not (fields["snapshots"] or any(hits) or any("\n[snippet] " in text for text in texts.values())):
            return None
        blobs = {name: Blob(text.encode()) for name, text in texts.items()}
        self.blobs += blobs.values()
        fields |= {name: blob.hash for name, blob in blobs.items()}
        fields |= {"details": self._details(call["details"]), "amended_at": self.time, "refs": []}
        written = json.dumps(fields)
        refs = [records.get(digest, digest if digest in written else None) for digest in call["refs"]]
        return Record.new("call", [*filter(None, refs), *(blob.hash for blob in blobs.values())], fields)

    def _text(self, digest: str) -> str:
        head, *sources = _SOURCE.split(self.archive.objects.text(digest))
        kept = [gap_line(self.time) if self._is_gone(source) else source for source in sources]
        return "\n".join([head, "\n\n".join(kept)]) if kept else head

    def _is_gone(self, source: str) -> bool:
        label, _, rest = source[1:].partition("] ")
        if label != "snippet":
            return label in self.ids
        url = rest.partition("\n")[2].partition(" · ")[0]
        return url in self.urls or (
            url.endswith("…") and any(each.startswith(url[:-1]) for each in self.urls)
        )

    def _details(self, details: Json) -> Json:
        amended = dict(details)
        for name, rows in details.items():
            if name == "engines":  # an engine's reply has every hit's title and snippet
                amended[name] = [row | {"reply": None} for row in rows]
            elif name == "hits":
                gap = {"url": None, "title": None, "snapshot": None, "shown": False, "dropped": "forgotten"}
                placed = [({"rank": row["rank"], "engine": row["engine"]} | gap, row) for row in rows]
                amended[name] = [blank if self._names_gone(row) else row for blank, row in placed]
            elif isinstance(rows, list):
                amended[name] = [row for row in rows if not self._names_gone(row)]
        return amended

    def _names_gone(self, row: object) -> bool:
        by_id = isinstance(row, dict) and row.get("snapshot") in self.ids
        return by_id or not self.urls.isdisjoint(urls_in(row))
