"""A scripted model on loopback, in the three wire formats that the real clients speak."""

import json

from tests.support.site import Site

ANSWER = "The script has ended."


class Model(Site):
    """Calls each (tool, arguments) of `steps` in turn, then answers.

    A tool is one of citebag's, by its plain name. `arguments` may be a function of the results so far.
    """

    def __init__(self, steps):
        super().__init__()
        self.steps = steps
        self.prompts = []  # the body of each request that offered tools
        self.results = []  # each step's result, as the client passed it on
        self.faults = []
        self.route(self.path, self.respond)

    def respond(self, handler):
        try:
            events = self.next_turn(json.loads(handler.body))
        except Exception as fault:
            # A client retries a failed request for minutes, so end the turn and let the test raise this.
            self.faults.append(fault)
            events = self.say(ANSWER)
        handler.reply("".join(map(server_sent, events)), "text/event-stream")

    def next_turn(self, prompt):
        if not (offered := self.offered(prompt)):
            return self.say(ANSWER)  # a side request, such as for a title
        self.prompts.append(prompt)
        self.results = self.received(prompt)
        if len(self.results) == len(self.steps):
            return self.say(ANSWER)
        tool, arguments = self.steps[len(self.results)]
        # Some clients run a hidden tool, which a real model could not have known of.
        assert self.prefix + tool in offered, f"{tool} was not offered, only {offered}"
        arguments = arguments(self.results) if callable(arguments) else arguments
        return self.call(f"call_{len(self.results) + 1}", tool, json.dumps(arguments))


def server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def text_of(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


class Responses(Model):
    """OpenAI's Responses API."""

    path, prefix = "/v1/responses", "mcp__citebag."

    def offered(self, prompt):
        added = [item["tools"] for item in prompt["input"] if item.get("type") == "additional_tools"]
        names = []
        for tools in (prompt.get("tools") or [], *added):
            for tool in tools:
                members = [f"{tool['name']}.{member['name']}" for member in tool.get("tools", [])]
                names += members or [tool.get("name", tool["type"])]
        return names

    def received(self, prompt):
        outputs = [item["output"] for item in prompt["input"] if item.get("type") == "function_call_output"]
        # Codex puts the call's wall time above what the server sent.
        return [text_of(output).split("Output:", 1)[-1].removeprefix("\n") for output in outputs]

    def call(self, call_id, tool, arguments):
        call = {"call_id": call_id, "namespace": "mcp__citebag", "name": tool, "arguments": arguments}
        return self.events({"type": "function_call", **call})

    def say(self, text):
        content = [{"type": "output_text", "text": text}]
        return self.events({"type": "message", "role": "assistant", "content": content})

    def events(self, item):
        return [
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"response_{len(self.requests)}"}},
        ]


class ChatCompletions(Model):
    """OpenAI's Chat Completions API."""

    path, prefix = "/v1/chat/completions", "citebag_"

    def offered(self, prompt):
        return [tool["function"]["name"] for tool in prompt.get("tools", [])]

    def received(self, prompt):
        return [text_of(message["content"]) for message in prompt["messages"] if message["role"] == "tool"]

    def call(self, call_id, tool, arguments):
        function = {"name": self.prefix + tool, "arguments": arguments}
        call = {"index": 0, "id": call_id, "type": "function", "function": function}
        return self.events({"tool_calls": [call]}, "tool_calls")

    def say(self, text):
        return self.events({"content": text}, "stop")

    def events(self, delta, reason):
        choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
        return [{"choices": [choice]}, "[DONE]"]


class Messages(Model):
    """Anthropic's Messages API."""

    path, prefix = "/v1/messages", "mcp__citebag__"

    def offered(self, prompt):
        return [tool["name"] for tool in prompt.get("tools", [])]

    def received(self, prompt):
        contents = [each["content"] for each in prompt["messages"] if isinstance(each["content"], list)]
        blocks = [block for content in contents for block in content]
        return [text_of(block["content"]) for block in blocks if block["type"] == "tool_result"]

    def call(self, call_id, tool, arguments):
        block = {"type": "tool_use", "id": call_id, "name": self.prefix + tool, "input": {}}
        return self.events(block, {"type": "input_json_delta", "partial_json": arguments}, "tool_use")

    def say(self, text):
        return self.events({"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn")

    def events(self, block, delta, reason):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
        return [
            {"type": "message_start", "message": {"id": f"message_{len(self.requests)}", **message}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]
