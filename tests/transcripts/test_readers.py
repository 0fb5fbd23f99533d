"""Each client's records become the same events, and what only a vendor may read goes to no other model."""

import json

from tests.support.site import article
from tests.transcripts.support import audited, events, exported, imported, saved, story
from tests.transcripts.written import (
    CIPHER,
    asks,
    claude_file,
    codex_file,
    gets,
    item,
    line,
    opencode_2_file,
    opencode_file,
    said,
    words,
)


def spoken(bag, session):
    return [step for step in story(bag, session) if step[1] in ("user", "assistant", "compaction")]


def test_codex_keeps_sub_agents_compactions_and_sealed_items_and_exports_only_what_is_readable(bag, site):
    cited = site.serve("/tides", article("Tides", "High water is at 06:10."))
    task = json.dumps({"task_name": "ferry", "message": CIPHER})
    root = [
        line("turn_context", model="first-model"),
        words("developer", "VENDOR rules."),
        words("user", "<environment_context>VENDOR facts</environment_context>"),
        words("user", "When is high water?"),
        item("reasoning", summary=[{"type": "summary_text", "text": "PRIVATE"}], encrypted_content=CIPHER),
        item("web_search_call", id="ws_1", action={"type": "search", "query": "tides"}),
        item("function_call", call_id="a", name="spawn_agent", arguments=task),
        item("function_call_output", call_id="a", output="started"),
        item("function_call", call_id="b", name="shell", arguments='{"cmd": "cat log"}'),
        item("function_call_output", call_id="b", output="Day 1…900 tokens truncated…Day 99"),
        line("compacted", message="We seek the tide.", replacement_history=[]),
        line(
            "compacted", message="", replacement_history=[{"type": "compaction", "encrypted_content": CIPHER}]
        ),
        line("hologram", depth=3),
        item("message", role="assistant", content=7),
        words("assistant", "At 06:10.", annotations=[{"type": "url_citation", "url": cited}]),
    ]
    codex_file(bag, root)
    sealed_task = item("agent_message", content=[{"type": "encrypted_content", "encrypted_content": CIPHER}])
    codex_file(bag, [sealed_task, words("assistant", "It sails at noon.")], "child", parent="root")
    codex_file(bag, [words("user", "Check the pier.")], "grandchild", parent="child")

    session, out = imported(bag, "codex")

    assert "hologram (1), response_item (1)" in out
    assert spoken(bag, session) == [
        (None, "user", "When is high water?"),
        (None, "compaction", "We seek the tide."),
        (None, "compaction", ""),
        (None, "assistant", "At 06:10."),
        ("child", "assistant", "It sails at noon."),
        ("grandchild", "user", "Check the pier."),
    ]
    log = events(bag, session)
    assert log[-1]["parent"] == "child" and bag.show(session)["model"] == "first-model"
    at = next(n for n, each in enumerate(log) if each["type"] == "compaction")
    assert log[at]["replaced"] == {"first": log[0]["id"], "last": log[at - 1]["id"], "count": at}
    for format in ("markdown", "anthropic", "openai-responses", "openai-chat", "gemini"):
        text = exported(bag, session, format)
        assert all(part in text for part in ("When is high", "At 06:10", "at noon", "We seek", "cat log"))
        assert not any(part in text for part in (CIPHER, "VENDOR", "PRIVATE", "ws_1", "hologram"))
    assert "When is high water?" in exported(bag, session, "html")

    found, answers = audited(bag, session)
    assert [each["name"] for each in found["sealed"]] == [
        "reasoning",
        "agent message",
        "compaction",
        "agent message",
    ]
    named = [each["name"] for name in ("hosted", "provider_ids", "cut") for each in found[name]]
    assert named == ["web_search", "ws_1", "shell"] and set(answers.values()) == {"partly"}
    assert CIPHER.encode() in bag.raw(found["sealed"][0]["id"])
    assert found["sealed"][0]["id"] in bag.run("audit", session).stdout

    [row] = bag.rows("refetch", session)
    after, _ = audited(bag, session)
    assert [each["url"] for each in found["unarchived"]] == [cited] and not after["unarchived"]
    assert after["fetched_later"] == [{"id": row["id"], "url": cited}] and "fetched later" in row["reason"]

    before = story(bag, session)
    bag.run("export", "latest", "-o", "all.zip")
    bag.store = bag.home / "other"
    bag.env["CITEBAG_STORE"] = str(bag.store)
    bag.run("import", "all.zip")
    assert story(bag, session) == before and b"06:10" in bag.raw(row["id"])


def test_claude_code_keeps_sub_agents_and_marks_what_the_user_did_not_type(bag):
    hits = {"results": [{"content": [{"title": "Tides", "url": "https://example.org/t"}]}]}
    lines = [
        said("user", "<system-reminder>VENDOR note</system-reminder>\nWhen is high water? \ud83c"),
        said("user", "VENDOR caveat", isMeta=True),
        {"type": "attachment", "attachment": {"type": "date"}, "rendered": [{"content": "VENDOR date"}]},
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "On Monday."}},
        {"type": "last-prompt", "lastPrompt": "When is high water?"},
        said("assistant", [{"type": "thinking", "thinking": "", "signature": CIPHER}]),
        asks("a", "WebSearch", query="tides"),
        gets("a", "One link.\n\n<system-reminder>VENDOR advice</system-reminder>", toolUseResult=hits),
        {"type": "system", "subtype": "compact_boundary", "content": "Compacted"},
        said("user", "We seek the tide.", isCompactSummary=True),
        said("assistant", "VENDOR limit reached", isApiErrorMessage=True),
    ]
    claude_file(bag, lines)
    claude_file(bag, [said("user", "Find the ferry."), asks("b", "Agent", prompt="Pier?")], agent="one")
    inner = claude_file(bag, [said("user", "Pier?"), said("assistant", "North.")], agent="two")
    inner.with_suffix(".meta.json").write_text('{"toolUseId": "b"}')

    session, out = imported(bag, "claude")

    assert "unknown" not in out
    assert spoken(bag, session) == [
        (None, "user", "When is high water? \\ud83c"),
        (None, "user", "On Monday."),
        (None, "compaction", "We seek the tide."),
        ("one", "user", "Find the ferry."),
        ("two", "user", "Pier?"),
        ("two", "assistant", "North."),
    ]
    assert events(bag, session)[-1]["parent"] == "one"
    history = exported(bag, session, "anthropic")
    assert "One link." in history and "VENDOR" not in history and CIPHER not in history
    found, _ = audited(bag, session)
    assert [each["url"] for each in found["unarchived"]] == ["https://example.org/t"]
    assert len(found["sealed"]) == len(found["unanswered"]) == 1


def test_opencode_is_read_without_touching_its_folder_and_unfinished_words_wait(bag):
    def text(words, **more):
        return {"type": "text", "text": words} | more

    user, model = {"role": "user"}, {"role": "assistant", "modelID": "first-model"}
    state = {"status": "completed", "input": {}, "output": "Day 1", "metadata": {"truncated": True}}
    first = [
        (user, text("When is high water?"), text("VENDOR note", synthetic=True)),
        (model, {"type": "reasoning", "text": "", "metadata": {"anthropic": {"signature": CIPHER}}}),
        (model, {"type": "tool", "tool": "read", "callID": "a", "state": state}, {"type": "hologram"}),
        (user, {"type": "compaction"}),
        (model | {"summary": True}, text("We seek the tide.")),
    ]
    child = {"child": ("root", [(user, text("Find the ferry."))])}
    path = opencode_file(bag, {"root": (None, [*first, (model | {"time": {}}, text("At 0"))])} | child)
    before = path.read_bytes()

    session, out = imported(bag, "opencode")

    assert "half-written" in out and "hologram (1)" in out
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before
    opencode_file(bag, {"root": (None, [*first, (model, text("At 06:10."))])} | child)
    assert "Imported 1 new" in imported(bag, "opencode", path)[1]
    assert spoken(bag, session) == [
        (None, "user", "When is high water?"),
        ("child", "user", "Find the ferry."),
        (None, "compaction", "We seek the tide."),
        (None, "assistant", "At 06:10."),
    ]
    found, _ = audited(bag, session)
    assert len(found["sealed"]) == len(found["cut"]) == 1


def test_opencode_2_gives_the_same_events_from_its_database_and_its_export(bag, site):
    def tool(name, use, state, **more):
        return {"type": "tool", "id": use, "name": name, "state": {"input": {}} | state} | more

    def completed(text):
        return {"status": "completed", "content": [{"type": "text", "text": text}]}

    bag.run("fetch", site.origin + "/gone", check=False)
    [call] = bag.rows("log", "latest")
    error = {"type": "tool.execution", "message": bag.raw(call["id"]).decode()}
    hits = json.dumps([{"url": "https://example.org/t", "encryptedContent": CIPHER}])
    content = [
        {"type": "reasoning", "text": "", "native": {"signature": CIPHER}},
        tool("citebag_web_fetch", "a", {"status": "error", "error": error}),
        tool("web_search", "b", completed(hits), executed=True),
        {"type": "text", "text": "At 06:10."},
    ]
    messages = [
        {"type": "user", "text": "When is high water?", "files": [{"mime": "image/png", "data": "AAAA"}]},
        {"type": "system", "text": "VENDOR note"},
        {"type": "assistant", "model": {"id": "first-model"}, "content": content},
        {"type": "idle", "outcome": "succeeded"},
        {"type": "model-switched", "model": {"id": "second-model"}},
        {"type": "compaction", "status": "completed", "summary": "We seek the tide."},
        {"type": "compaction", "status": "running", "summary": "We se"},
        {"type": "assistant", "content": []},
    ]
    messages = [
        {"id": f"msg_{n}", "time": {"created": n, "completed": n}} | m for n, m in enumerate(messages)
    ]

    path = opencode_2_file(bag, messages, [tool("read", "c", completed("Day 1"))])
    session, out = imported(bag, "opencode", path)

    assert "unknown" not in out and events(bag, session)[1]["images"]
    assert [(kind, text) for _, kind, text in story(bag, session) if kind != "sealed" and text] == [
        ("user", "When is high water?"),
        ("system", "VENDOR note"),
        ("call", call["id"]),
        ("tool", "[The provider ran this tool, and kept what it read.]\nhttps://example.org/t"),
        ("assistant", "At 06:10."),
        ("compaction", "We seek the tide."),
        ("tool", "Day 1"),
    ]
    assert len(audited(bag, session)[0]["sealed"]) == 2
    export = saved(bag, {"info": {"id": "root"}, "messages": messages})
    assert "nothing new" in imported(bag, "opencode", export)[1]


def test_each_apis_messages_join_their_session_and_another_list_is_refused(bag, site):
    url = site.serve("/tides", article("Tides", "High water is at 06:10."))
    for format in ("anthropic", "openai-chat", "openai-responses"):
        bag.run("fetch", url, "--session", format)
        body = json.loads(exported(bag, format, format))
        listed = body.get("messages") or body["input"]
        listed[0] = {"role": "user", "content": "When is high water?"}
        session, _ = imported(bag, "messages", saved(bag, body), "--session", format)
        found, _ = audited(bag, session)
        assert len(found["joined"]) == 1 and not found["unjoined"]
        assert [kind for _, kind, _ in story(bag, session)][:2] == ["user", "call"]

    result = {"type": "web_search_result", "url": url, "encrypted_content": CIPHER}
    hosted = [
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tides"}},
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [result]},
    ]
    listed.append({"role": "assistant", "content": hosted})
    assert "Imported 2 new" in imported(bag, "messages", saved(bag, listed), "--session", session)[1]
    assert CIPHER not in exported(bag, session, "anthropic")
    other = saved(bag, [{"role": "user", "content": "Something else."}])
    refused = bag.run("import", "--from", "messages", other, "--session", session, check=False)
    assert "does not begin with" in refused.stderr


def test_a_wrong_or_missing_file_gets_a_clear_error(bag):
    name = saved(bag, [1, 2])
    for source in ("codex", "claude", "opencode", "messages"):
        done = bag.run("import", "--from", source, name, "--session", "one", check=False)
        assert "error invalid_input" in done.stderr
    claude_file(bag, [said("user", "Another project's matter.")])
    bag.cwd = bag.home
    assert "has no conversation" in bag.run("import", "--from", "claude", check=False).stderr
    assert not bag.rows("log")
