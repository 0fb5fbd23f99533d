"""A short conversation in each form that citebag imports, and a session with every kind of record."""

import json

from tests.support.site import article
from tests.support.wire import Wire

TIME = "2026-05-01T09:00:00.000Z"
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgo="}}
FOUND = [{"type": "web_search_result", "url": "https://example.org/t", "encrypted_content": "AAAA"}]
MESSAGES = [
    {"role": "user", "content": [{"type": "text", "text": "When is high water?"}, PICTURE]},
    {
        "role": "assistant",
        "model": "model-1",
        "content": [
            {"type": "thinking", "thinking": "Look it up.", "signature": "AAAA"},
            {"type": "server_tool_use", "id": "u1", "name": "web_search", "input": {"query": "tides"}},
            {"type": "web_search_tool_result", "tool_use_id": "u1", "content": FOUND},
            {"type": "tool_use", "id": "u2", "name": "web_fetch", "input": {"url": "https://example.org/t"}},
        ],
    },
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "u2", "content": [PICTURE]}]},
    {"role": "assistant", "tool_calls": [{"id": "u3", "function": {"name": "add", "arguments": '{"a": 1}'}}]},
    {"role": "tool", "tool_call_id": "u3", "content": "1"},
    {"role": "assistant", "content": [{"type": "compaction", "content": "At noon."}]},
]
RESPONSES = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "When is high water?"}]},
    {"type": "reasoning", "id": "r1", "summary": [{"text": "Look it up."}], "encrypted_content": "AAAA"},
    {"type": "function_call", "call_id": "u1", "name": "web_fetch", "arguments": '{"url": "x"}'},
    {"type": "function_call_output", "call_id": "u1", "output": "At noon."},
    {"type": "web_search_call", "id": "u2", "action": {"query": "tides", "sources": FOUND}},
    {"type": "image_generation_call", "id": "u3", "result": "iVBORw0KGgo=", "output_format": "png"},
]
SCRIPTED = {"type": "McpToolCall", "id": "u4", "server": "citebag", "tool": "web_fetch", "arguments": {}}
CODEX = [
    ("session_meta", {"id": "one", "timestamp": TIME, "base_instructions": {"text": "Be brief."}}),
    ("turn_context", {"model": "model-1"}),
    *(("response_item", item) for item in RESPONSES),
    ("event_msg", {"type": "item_completed", "item": SCRIPTED | {"result": {"content": [{"text": "1"}]}}}),
    ("compacted", {"message": "At noon.", "replacement_history": [{"encrypted_content": "AAAA"}]}),
]
STATE = {"status": "completed", "input": {"url": "x"}, "output": "At noon.", "time": {"end": 2}}
PARTS = [
    {"id": "p1", "type": "reasoning", "text": "Look it up.", "metadata": {"signature": "AAAA"}},
    {"id": "p2", "type": "tool", "callID": "u1", "tool": "webfetch", "state": STATE},
    {"id": "p3", "type": "file", "url": "data:image/png;base64,iVBORw0KGgo="},
    {"id": "p4", "type": "text", "text": "At noon."},
]
SAID = {"role": "assistant", "modelID": "model-1", "time": {"created": 1, "completed": 3}}
TRANSCRIPTS = {
    "messages": {"model": "model-1", "system": "Be brief.", "messages": [*MESSAGES, *RESPONSES]},
    "claude": [
        {"type": each["role"], "sessionId": "one", "uuid": f"l{n}", "timestamp": TIME, "message": each}
        for n, each in enumerate(MESSAGES)
    ],
    "codex": [{"timestamp": TIME, "type": kind, "payload": payload} for kind, payload in CODEX],
    "opencode": {"info": {"id": "one"}, "messages": [{"info": SAID, "parts": PARTS}]},
}


def transcript_bytes(value):
    return "".join(
        f"{json.dumps(each)}\n" for each in (value if isinstance(value, list) else [value])
    ).encode()


def record_session(bag, site):
    """The session `tides`, as the text of each result that stays."""
    pages = [site.serve(f"/{n}", article(f"Tides {n}", f"The tide turns at {n} o'clock.")) for n in (1, 2)]
    site.searxng(*pages, site.serve("/gone", "Gone.", status=404))
    with Wire(bag, "--session", "tides") as wire:
        return [
            wire.call("web_fetch", url=site.redirect("/moved", pages[0])),
            wire.call("web_search", query="tide"),
            wire.call("web_fetch", url=f"{site.origin}/gone"),
            wire.call("file_write", path="notes/a.md", content="High water.\n"),
            wire.call("file_edit", path="notes/a.md", old="High", new="Low"),
            wire.call("file_read", path="notes/a.md"),
        ]
