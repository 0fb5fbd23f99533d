"""Input that is nearly right is refused with a CitebagError, or is accepted and then works everywhere."""

import asyncio
import hashlib
import io
import json
import random
import shutil
import zipfile
from collections import Counter
from contextlib import suppress

import pytest

from citebag.exchange.bundle import layout
from citebag.model.errors import CitebagError
from citebag.model.records import HASH_PREFIX, canonical, hash_of, representable
from citebag.model.sources import Query
from citebag.search.candidates import Candidate, DomainFilter, eligible
from citebag.search.engines.base import Reply
from citebag.search.engines.registry import ENGINES
from citebag.store.archive import Archive
from citebag.store.chain import Link
from tests.faults.commands import answer, answers, assert_whole, attempt, host_of
from tests.faults.mutation import ODD, mutated, scrambled
from tests.faults.samples import TRANSCRIPTS, record_session, transcript_bytes
from tests.support.engines import KEY, ROW, STARTPAGE_HOME, WIRES

FORMATS = ("bag", "html", "wacz", "markdown", "anthropic", "openai-responses", "openai-chat", "gemini")
OPTIONAL = (
    *("thread", "client_call", "whole", "replays", "replay", "mentions", "origin", "redacted", "tree", "cut"),
    *("connection", "via", "accept", "browser", "revalidates", "renders", "path", "executable", "moved"),
    *("granted", "unanswered", "responses", "workspace", "paths", "hosted", "call", "withheld", "damaged"),
    *("name", "model", "author", "date", "pages", "repeats", "snapshot", "score", "text", "url", "earlier"),
)


def use_everywhere(bag):
    """Read every session of the archive in every way."""
    assert_whole(bag)
    with Archive(bag.store) as archive:
        entries = archive.all_entries()
        calls = [archive.read(entry) for entry in entries if entry.kind == "call"]
    assert attempt(bag, "log")
    for entry in entries:
        attempt(bag, "show", entry.id)
    for session in (entry.id for entry in entries if entry.kind == "session"):
        assert attempt(bag, "log", session)
        for format in FORMATS:
            attempt(bag, "export", session, "--format", format, "--force", "-o", bag.home / format)
        assert attempt(bag, "verify", bag.home / "bag")
        again = [(call["tool"], call["arguments"]) for call in calls[:2]]
        answers(bag, [*again, ("evidence_read", {"id": session}), ("file_read", {"path": "."})], session)


def zipped(files):
    """A bag of `files`, with true manifests."""

    def manifest(listed):
        return "".join(
            f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in listed.items()
        ).encode()

    tags = {layout.DECLARATION: layout.DECLARED, layout.INFO: b"", layout.MANIFEST: manifest(files)}
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (files | tags | {layout.TAG_MANIFEST: manifest(tags)}).items():
            archive.writestr(f"bag/{name}", data)
    return out.getvalue()


class Bundles:
    def __init__(self, bag, site):
        self.bag, self.path = bag, bag.home / "in.zip"
        record_session(bag, site)
        (file := bag.home / "in.json").write_bytes(transcript_bytes(TRANSCRIPTS["messages"]))
        workspace = "--workspace", bag.rows("log")[0]["workspace_name"]
        assert attempt(bag, "import", "--from", "messages", file, "--session", "tides", *workspace)
        assert attempt(bag, "forget", "--url", f"{site.origin}/2", "--yes")
        assert attempt(bag, "export", "tides", "-o", self.path)
        with zipfile.ZipFile(self.path) as sample:
            names = {name.partition("/")[2]: name for name in sample.namelist() if "/data/" in name}
            self.files = {name: sample.read(written) for name, written in names.items()}
        order = json.loads(self.files[layout.CONTENTS])["records"]
        self.records = {digest: json.loads(self.files[layout.object_name(digest)]) for digest in order}

    def forged(self, victim, change):
        """A record, the links or the contents changed, with every hash that follows from it put right."""
        files, renamed = dict(self.files), {}
        contents = json.loads(files[layout.CONTENTS])

        def updated(data):
            for old, new in renamed.items():
                short = (f"s_{each.removeprefix(HASH_PREFIX)[:16]}".encode() for each in (old, new))
                data = data.replace(old.encode(), new.encode()).replace(*short)
            return data

        for digest in contents["records"]:
            fields = json.loads(updated(files.pop(layout.object_name(digest))))
            data = canonical(representable(change(fields) if digest == victim else fields))
            renamed[digest] = hash_of(data)
            files[layout.object_name(renamed[digest])] = data
        rows = list(map(json.loads, updated(files[layout.LINKS]).splitlines()))
        rows, heads = representable(change(rows)) if victim == "links" else rows, {}
        for row in rows:
            if isinstance(row, dict) and row.keys() == set(Link._fields):
                row["previous"] = heads.get(stream := str(row["stream"]))
                row["hash"] = heads[stream] = Link(**row).true_hash()
        contents["records"] = list(renamed.values())
        files[layout.CONTENTS] = json.dumps(change(contents) if victim == "contents" else contents).encode()
        return zipped(files | {layout.LINKS: transcript_bytes(rows)})

    def __call__(self, chance):
        if chance.randrange(8) == 0:
            return self.take(scrambled(zipped(self.files), chance))
        victim = chance.choice([*self.records, "links", "contents"])
        return self.take(self.forged(victim, lambda value: mutated(value, chance, OPTIONAL)))

    def take(self, data):
        self.path.write_bytes(data)
        shutil.rmtree(self.bag.store, ignore_errors=True)
        if not attempt(self.bag, "import", self.path):
            return "refused"
        use_everywhere(self.bag)
        attempt(self.bag, "forget", "--since", "1970-01-01", "--yes")
        assert_whole(self.bag)
        return "accepted"


class Transcripts:
    def __init__(self, bag, site):
        self.bag, self.path = bag, bag.home / "in.json"

    def __call__(self, chance):
        client = chance.choice(list(TRANSCRIPTS))
        data = transcript_bytes(mutated(TRANSCRIPTS[client], chance))
        return self.take(client, scrambled(data, chance) if chance.randrange(8) == 0 else data)

    def take(self, client, data):
        self.path.write_bytes(data)
        shutil.rmtree(self.bag.store, ignore_errors=True)
        words = "import", "--from", client, self.path, "--session", "talk"
        if not attempt(self.bag, *words):
            return "refused"
        assert "nothing new" in attempt(self.bag, *words)
        use_everywhere(self.bag)
        return "accepted"


class Replies:
    def __init__(self, bag, site):
        self.loop = asyncio.new_event_loop()

    def __call__(self, chance):
        name, query = chance.choice(list(WIRES)), Query("tides")
        row = [str(chance.choice(ODD)) if chance.randrange(4) == 0 else each for each in ROW]
        text = WIRES[name].reply([ROW, tuple(representable(row))])
        if not WIRES[name].page:
            text = json.dumps(
                mutated(json.loads(text), chance, ("error", "detail", "query", "answer", "date"))
            )
        bodies = [STARTPAGE_HOME] * (name == "startpage") + [text]
        status = chance.choice((200,) * 12 + (302, 400, 401, 403, 422, 429, 432, 500))
        headers = {each: str(chance.choice(ODD)) for each in ("location", "x-ratelimit-reset", "set-cookie")}

        async def send(request):
            body = (bodies.pop(0) if len(bodies) > 1 else bodies[0]).encode()
            return Reply(status, scrambled(body, chance) if chance.randrange(3) == 0 else body, None, headers)

        try:
            found = self.loop.run_until_complete(ENGINES[name].search(query, KEY, send))
        except CitebagError:
            return "refused"
        candidates = [Candidate(*each) for each in enumerate(found.hits, 1)]
        eligible(candidates, DomainFilter(query, ()))
        canonical([each.record for each in candidates])
        return "accepted"


class Arguments:
    """Put to a replay, so that no URL is asked for."""

    def __init__(self, bag, site):
        record_session(bag, site)
        calls = bag.rows("log", "tides")
        self.loop, self.host = asyncio.new_event_loop(), host_of(bag, calls[0]["session"])
        page, file = {"url": f"{site.origin}/1"}, {"path": "notes/a.md"}
        self.samples = [
            ("web_fetch", page | {"query": "tide"}),
            ("web_fetch", page | {"offset": 3, "max_chars": 200}),
            ("web_search", {"query": "tide turns", "allowed_domains": ["127.0.0.1"], "language": "en"}),
            ("evidence_read", {"id": calls[0]["snapshots"][0], "offset": 1}),
            ("evidence_read", {"id": calls[1]["id"]}),
            ("evidence_search", {"query": '"tide turns" clock'}),
            ("file_read", file | {"version": 1}),
            ("file_write", file | {"content": "Low water.\n"}),
            ("file_write", {"path": "b.bin", "base64": "AAEC"}),
            ("file_write", {"path": "c.html", "from_id": calls[0]["snapshots"][0]}),
            ("file_edit", file | {"old": "Low", "new": "High"}),
            ("file_move", {"path": "b.bin", "to": "old/b.bin"}),
            ("file_delete", {"path": "old"}),
            ("file_search", {"query": "water"}),
        ]

    def __call__(self, chance):
        tool, sample = chance.choice(self.samples)
        arguments = mutated(sample, chance, list(self.host.tools[tool].parameters))
        text = self.loop.run_until_complete(answer(self.host, tool, arguments))
        return "refused" if "\nerror " in text else "accepted"


def first_hop(fields):
    return fields["redirects"][0]


def details(fields):
    return fields["details"]


MISSHAPEN = [
    (lambda fields: fields["replaced"], "count", "3", "refused"),
    (lambda fields: fields["details"]["workspace"] and details(fields), "workspace", "w", "refused"),
    (details, "granted", [{}], "refused"),
    (
        lambda fields: fields["details"]["hits"] and fields["details"]["passages"][0],
        "score",
        None,
        "accepted",
    ),
    (lambda fields: fields["details"]["responses"][0], "headers", None, "refused"),
    (first_hop, "status", None, "refused"),
    (first_hop, "url", "http://a:b/", "accepted"),
]


def test_fields_that_only_some_readers_use_are_checked_too(bag, site):
    bundles = Bundles(bag, site)

    def has(part, fields):
        with suppress(KeyError, IndexError):
            return part(fields)

    for part, name, value, ending in MISSHAPEN:
        victim = next(digest for digest, fields in bundles.records.items() if has(part, fields))

        def change(fields, part=part, name=name, value=value):
            part(fields)[name] = value
            return fields

        assert bundles.take(bundles.forged(victim, change)) == ending


def test_odd_ids_in_a_transcript_still_make_a_sound_bundle(bag, site):
    uses = [{"type": "server_tool_use", "id": each, "name": "web_search"} for each in (7, [1], "")]
    uses[:0] = ({"type": "tool_result", "tool_use_id": each} for each in ("\ud800", ""))
    odd, transcripts = {"messages": [{"role": "assistant", "content": uses}]}, Transcripts(bag, site)
    assert transcripts.take("messages", transcript_bytes(odd)) == "accepted"
    headless = {"info": {"id": "one"}, "messages": [{"info": [], "parts": [{"id": "p1"}]}]}
    assert transcripts.take("opencode", transcript_bytes(headless)) == "refused"


@pytest.mark.parametrize(
    ("target", "runs"), [(Bundles, 14), (Transcripts, 12), (Replies, 1000), (Arguments, 200)]
)
def test_input_that_is_nearly_right_is_refused_or_works(bag, site, target, runs):
    check = target(bag, site)
    try:
        endings = Counter(check(random.Random(seed)) for seed in range(runs))
    finally:
        if target is Arguments:
            check.loop.run_until_complete(check.host.__aexit__())
        if target in (Replies, Arguments):
            check.loop.close()
    assert endings.keys() == {"accepted", "refused"}
