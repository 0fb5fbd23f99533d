"""Makes an item's record, with no secret in it and no copy that forgetting could miss."""

import base64
import re
from collections.abc import Iterator
from typing import NamedTuple

from citebag.exchange.transcripts.items import Item, as_json
from citebag.exchange.transcripts.joining import Joined
from citebag.model.outcome import Trail
from citebag.model.records import Json, Record, present
from citebag.store.archive import Archive
from citebag.web.redact import Redactor

_ID = re.compile(r"_(?<=[csfe]_)[0-9a-f]{16}")  # it begins with a literal, which makes the search fast
# It ends at a table's bar, and at the quotes, dashes and CJK punctuation that prose puts right after it.
_URL = re.compile(
    r"([Hh](?i:ttps?))(://(?:[^\s<>\"`()\[\]\\|“”«»—…"
    r"\u3001\u3002\u3008-\u3011\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]++"
    r"|\([^\s()]{0,100}\))++)"
)
_MIME = re.compile(r"image/[\w.+-]+")


def new_event(
    archive: Archive, redactor: Redactor, item: Item, joined: Joined | None, session: str, known: Json
) -> tuple[Record, Trail]:
    """`known` has the fields that do not come from the item, and may say that it is `withheld`."""
    trail, traced = Trail(), known.get("withheld")
    facts = present(name=item.name, use=item.use, thread=item.thread, parent=item.parent, model=item.model)
    facts |= present(provider_ids=list(dict.fromkeys(map(str, item.provider_ids))))
    fields = known | present(type=item.type, role=item.role, started_at=item.time, is_error=item.is_error)
    fields |= present(hosted=item.hosted, unanswered=item.unanswered, cut=joined.cut if joined else item.cut)
    if joined:
        fields["call"] = joined.call.id
        if joined.call["session"] != session:
            trail.cite(joined.call)
    content: Json = {}
    if not joined or joined.cut:
        mentions, intact = copied(archive, item, fields.get("call", ""))
        kept = intact and not traced
        fields |= present(mentions=mentions * kept, withheld=not kept)
        content = _content(item, joined) if kept else {}
    clean, redacted = redactor.json(facts | content)
    if "text" in clean:
        clean["text"] = trail.keep(clean["text"].encode(errors="backslashreplace"))
    if not (joined or fields.get("withheld")):
        fields |= present(images=list(_images(item, trail)))
    return Record.new("event", trail.refs, fields | clean | present(redacted=redacted)), trail


def _content(item: Item, joined: Joined | None) -> Json:
    if joined:
        return present(text=item.text)
    # If one of our own got as far as the server, its call has the arguments, and must have the only copy.
    ours = item.unanswered and "citebag" in (item.name or "")
    return {} if ours else present(text=item.text, arguments=item.arguments, urls=urls_of(item))


def urls_of(item: Item) -> list[str]:
    urls = list(item.urls)
    if not item.hosted:  # whose URLs are its sources alone, for refetch
        urls += _urls_in(f"{item.text} {as_json(item.arguments)}")
    if isinstance(asked := item.arguments.get("url"), str):
        urls.append(asked)
    return [url for url in dict.fromkeys(urls) if _URL.match(url)]


def _urls_in(text: str) -> Iterator[str]:
    for found in _URL.finditer(text):
        emphasis = "_" * text.endswith("_", 0, found.start())
        yield found[1].lower() + found[2].rstrip(f".,;:!?'\u2019*{emphasis}")


class Copied(NamedTuple):
    records: list[str]  # those that an item names
    intact: bool  # whether nothing has been forgotten of any


def copied(archive: Archive, item: Item, call: str = "") -> Copied:
    texts = item.text, item.quotes, call, as_json(item.arguments) if item.arguments else ""
    named = {each[found.start() - 1 : found.end()] for each in texts for found in _ID.finditer(each)}
    entries = [entry for name in sorted(named) if (entry := archive.entry(name))]
    calls = archive.undamaged(entry for entry in entries if entry.kind == "call")
    lost = any(map(archive.forgotten_at, named)) or any(call.get("amended_at") for call in calls)
    return Copied([entry.id for entry in entries], not lost)


def _images(item: Item, trail: Trail) -> Iterator[Json]:
    for mime, written in item.images:
        try:
            data = base64.b64decode(written)
        except (ValueError, TypeError):
            continue
        if _MIME.fullmatch(str(mime)):
            yield {"object": trail.keep(data), "mime": mime}
