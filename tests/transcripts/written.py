"""Transcripts in the shapes that the clients write, with words of our own."""

import json
from contextlib import closing

import apsw

from citebag.model.clock import now

CIPHER = "gAAAAAB" + "c2VhbGVk" * 12


def write(path, lines, tail=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines) + tail)
    return path


def claude_file(bag, lines, name="talk-1", agent=None, tail=""):
    common = {"sessionId": name, "cwd": str(bag.cwd), "isSidechain": bool(agent)}
    path = bag.home / ".claude/projects/project" / (f"{name}/subagents/agent-{agent}" if agent else name)
    numbered = [common | {"uuid": f"{agent}-{n}"} | line for n, line in enumerate(lines)]
    return write(path.with_suffix(".jsonl"), numbered, tail)


def said(role, content, **more):
    model = {"model": "first-model"} if role == "assistant" else {}
    return {"type": role, "timestamp": now(), "message": {"role": role, "content": content} | model} | more


def asks(use, name, **arguments):
    return said("assistant", [{"type": "tool_use", "id": use, "name": name, "input": arguments}])


def gets(use, text, **more):
    return said("user", [{"type": "tool_result", "tool_use_id": use, "content": text}], **more)


def codex_file(bag, lines, name="root", parent=None):
    meta = {"id": name, "session_id": "root", "cwd": str(bag.cwd), "parent_thread_id": parent}
    first = line("session_meta", **meta, base_instructions={"text": "VENDOR words."})
    numbered = [each | {"ordinal": n} for n, each in enumerate([first, *lines])]
    return write(bag.home / f".codex/sessions/2027/01/02/rollout-2027-01-02-{name}.jsonl", numbered)


def line(kind, /, **payload):
    return {"timestamp": now(), "type": kind, "payload": payload}


def item(kind, **fields):
    return line("response_item", type=kind, **fields)


def words(role, text, **more):
    kind = "output_text" if role == "assistant" else "input_text"
    return item("message", role=role, content=[{"type": kind, "text": text} | more])


def opencode_2_file(bag, messages, under_way=()):
    """`messages` are as its export lists them. The last may have parts that are still `under_way`."""
    path = bag.cwd / "opencode.db"
    with closing(apsw.Connection(str(path))) as database:
        database.execute("""
            CREATE TABLE session_v2 (id, parent_id, directory, time_created, time_updated);
            CREATE TABLE session_message (id, session_id, type, seq, data);
            CREATE TABLE session_part (message_id, ordinal, data);
        """)
        database.execute("INSERT INTO session_v2 VALUES ('root', NULL, ?, 1, 1)", [str(bag.cwd)])
        for n, each in enumerate(messages):
            data = json.dumps({name: each[name] for name in each.keys() - {"id", "type"}})
            row = each["id"], each["type"], n, data
            database.execute("INSERT INTO session_message VALUES (?, 'root', ?, ?, ?)", row)
        rows = [(messages[-1]["id"], n, json.dumps(part)) for n, part in enumerate(under_way)]
        database.executemany("INSERT INTO session_part VALUES (?, ?, ?)", rows)
    return path


def opencode_file(bag, sessions):
    """`sessions` has the parent and the messages of each; a message is its data and its parts."""
    path = bag.home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with closing(apsw.Connection(str(path))) as database:
        database.pragma("journal_mode", "wal")
        database.execute("""
            CREATE TABLE session (id, parent_id, directory, time_created, time_updated);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, data);
        """)
        for name, (parent, messages) in sessions.items():
            database.execute("INSERT INTO session VALUES (?, ?, ?, 1, 1)", (name, parent, str(bag.cwd)))
            for n, (data, *parts) in enumerate(messages):
                data = json.dumps({"time": {"created": 1000 + n, "completed": 1000 + n}} | data)
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (f"{name}{n}", name, n, data))
                rows = [(f"{name}{n}.{k}", f"{name}{n}", json.dumps(part)) for k, part in enumerate(parts)]
                database.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)
    return path
