"""Messages as Anthropic's and OpenAI's APIs have them, which is also how their clients store them."""

from collections.abc import Iterator
from typing import Any

from citebag.exchange.transcripts.items import Item, Thread, image_in, message, sealed, unknown
from citebag.model.records import Json

_HOSTED_CALLS = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)
_PROVIDER_IDS = ("file_id", "container_id", "vector_store_id")


def values_named(value: object, *names: str) -> list[str]:
    """The strings that have one of these names, at any depth."""
    if isinstance(value, list):
        return [found for member in value for found in values_named(member, *names)]
    if not isinstance(value, dict):
        return []
    own = [member for name, member in value.items() if name in names and isinstance(member, str)]
    return own + values_named(list(value.values()), *names)


def read_message(thread: Thread, raw: Json) -> Iterator[Item]:
    """A message of any of the three APIs: their blocks and fields do not clash."""
    role, content = raw["role"], raw.get("content") or []
    if role in ("tool", "function"):
        yield from thread.answer(raw.get("tool_call_id") or raw["name"], content)
        return
    if isinstance(thought := raw.get("reasoning_content") or raw.get("reasoning"), str):
        yield Item("reasoning", thought)
    if raw.get("reasoning_details"):
        yield sealed("reasoning", raw["reasoning_details"])
    for block in [{"text": content}] if isinstance(content, str) else content:
        for item in read_block(thread, role, block):
            item.urls += values_named(raw.get("annotations"), "url")
            yield item
    if raw.get("refusal"):
        yield message(role, raw["refusal"])
    for call in raw.get("tool_calls") or ():
        body = call.get("function") or call["custom"]
        thread.ask(call["id"], body["name"], body.get("arguments") or body.get("input"))


def read_block(thread: Thread, role: str, block: Json) -> Iterator[Item]:
    match kind := block.get("type", "text"):
        case "text" | "input_text" | "output_text" | "refusal":
            item = message(role, block["refusal" if kind == "refusal" else "text"])
            cited = [block.get("citations"), block.get("annotations")]
            item.urls, item.provider_ids = values_named(cited, "url"), values_named(cited, *_PROVIDER_IDS)
            yield item
            if values_named(cited, "encrypted_index"):
                yield sealed("citations", block["citations"])
        case "thinking" | "redacted_thinking":
            if block.get("thinking"):
                yield Item("reasoning", block["thinking"])
            if block.get("signature") or block.get("data"):
                yield sealed("reasoning", {name: each for name, each in block.items() if name != "thinking"})
        case "tool_use":
            thread.ask(block["id"], block["name"], block.get("input"))
        case "server_tool_use" | "mcp_tool_use":
            use = thread.ask(block["id"], block["name"], block.get("input"))
            use.hosted, use.provider_ids = True, [block["id"]]
        case "tool_result" | "mcp_tool_result":
            yield from thread.answer(
                block["tool_use_id"], block.get("content"), is_error=block.get("is_error")
            )
        case str() if kind.endswith("_tool_result"):
            yield from _hosted_result(thread, block)
        case "compaction":
            yield Item("compaction", block.get("content") or "")
            if block.get("encrypted_content"):
                yield sealed("compaction", block["encrypted_content"])
        case "encrypted_content":
            yield sealed("agent message", block)
        case _ if image := image_in(block):
            item = message(role, "")
            item.images.append(image)
            yield item
        case _:
            item = unknown(block)
            item.provider_ids = values_named(block, *_PROVIDER_IDS)
            yield item


def _hosted_result(thread: Thread, block: Json) -> Iterator[Item]:
    closed = values_named(block, "encrypted_content", "encrypted_stdout")
    for item in thread.answer(block["tool_use_id"], None if closed else block.get("content")):
        item.hosted, item.urls = True, values_named(block, "url")
        item.provider_ids += values_named(block, *_PROVIDER_IDS)
        yield item
    if closed:
        yield sealed("hosted results", block)


def read_response_item(thread: Thread, raw: Json) -> Iterator[Item]:
    """An item of OpenAI's Responses API."""
    ids: list[Any] = values_named({"id": raw.get("id")}, "id")
    match kind := raw.get("type", "message"):
        case "message":
            yield from read_message(thread, raw)
        case "function_call" | "custom_tool_call":
            name = "__".join(filter(None, (raw.get("namespace"), raw["name"])))
            thread.ask(raw["call_id"], name, raw.get("arguments") or raw.get("input"))
        case "local_shell_call" | "shell_call" | "apply_patch_call" | "tool_search_call" if raw.get(
            "call_id"
        ):
            given = raw.get("action") or raw.get("operation") or raw.get("arguments")
            thread.ask(raw["call_id"], kind.removesuffix("_call"), given)
        case str() if kind.endswith("_output") and raw.get("call_id"):
            yield from thread.answer(raw["call_id"], raw.get("output") or raw.get("tools"))
        case "reasoning":
            if words := values_named([raw.get("summary"), raw.get("content")], "text"):
                yield Item("reasoning", "\n\n".join(words))
            if raw.get("encrypted_content"):
                yield sealed("reasoning", {name: raw[name] for name in raw.keys() - {"summary", "content"}})
            elif ids and not raw.get("content"):  # the provider stores it
                yield Item("sealed", name="reasoning", provider_ids=ids)
        case "compaction" | "compaction_summary":
            yield Item("compaction")
            yield sealed("compaction", raw)
        case "item_reference":
            yield Item("sealed", name="stored item", provider_ids=ids)
        case _ if kind in _HOSTED_CALLS:
            given = {name: raw[name] for name in ("queries", "code", "name", "arguments") if name in raw}
            action = {name: each for name, each in (raw.get("action") or {}).items() if name != "sources"}
            use = thread.ask(raw.get("id"), kind.removesuffix("_call"), given | action)
            use.hosted, use.urls = True, values_named(raw, "url")
            use.provider_ids = ids + values_named(raw, *_PROVIDER_IDS)
            if raw.get("result"):
                use.images.append((f"image/{raw.get('output_format', 'png')}", raw["result"]))
            yield from thread.answer(use.use, raw.get("results") or raw.get("outputs") or raw.get("output"))
        case _:
            yield unknown(raw)
