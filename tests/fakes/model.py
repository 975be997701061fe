"""A scripted model on loopback, for real agents. It speaks Anthropic messages and OpenAI chat completions.

It follows the last `tests.kit.scripts.script` that a user sent, one step for each call that the agent makes:

  {say: text}                the answer; it ends the script
  {run: shell}               calls the agent's own tool for that, like the next two
  {write: path, text}        Claude and Qwen want an absolute path; a relative one is taken from `folder`
  {read: path}
  {tool: name, arguments}    calls the tool whose name ends so
  {fail: status}             401, 429, 529, or 400 for a prompt that is too long

Past the last step, with no script, or with no tools on offer (a title, a summary) it says `done`.
"""

import json
import re
import uuid
from pathlib import Path

from aiohttp import web

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 20
ERRORS = {
    "anthropic": {
        400: {"type": "invalid_request_error", "message": "prompt is too long: 250000 tokens > 200000 maximum"},
        401: {"type": "authentication_error", "message": "invalid x-api-key"},
        429: {"type": "rate_limit_error", "message": "This request would exceed your organization's rate limit."},
        529: {"type": "overloaded_error", "message": "Overloaded"},
    },
    "openai": {
        400: {"code": "context_length_exceeded", "message": "This model's maximum context length is 128000 tokens."},
        401: {"code": "invalid_api_key", "message": "Incorrect API key provided: dummy."},
        429: {"code": "rate_limit_exceeded", "message": "Rate limit reached for requests."},
        529: {"code": "server_error", "message": "The server is overloaded."},
    },
}
TOOLS = {
    "run": ("Bash", "bash", "run_shell_command"),
    "write": ("Write", "write", "write_file"),
    "read": ("Read", "read", "read_file"),
}


class ScriptedModel:
    """`async with ScriptedModel() as model` serves at `model.url`. `model.requests` has each call's body."""

    def __init__(self):
        self.requests = []
        self.headers = []
        self.folder = Path()
        self.url = ""

    async def __aenter__(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/messages", self._messages)
        app.router.add_post("/v1/chat/completions", self._completions)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *error):
        await self._runner.cleanup()

    @property
    def last_seen(self):
        """The last call of an agent's main loop, as JSON text."""
        return json.dumps(next(body for body in reversed(self.requests) if body.get("tools")))

    async def _messages(self, request):
        body = await self._record(request)
        step = _step(body)
        if "fail" in step:
            return _refusal("anthropic", step["fail"])
        if call := self._call(step, {tool["name"]: tool.get("input_schema", {}) for tool in body.get("tools", [])}):
            block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call[0], "input": call[1]}
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        else:
            block = {"type": "text", "text": step["say"]}
            empty, delta = {"text": ""}, {"type": "text_delta", "text": step["say"]}
        stop = {"stop_reason": "tool_use" if call else "end_turn"}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        message = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant", "model": body["model"]}
        if not body.get("stream"):
            return web.json_response({**message, **stop, "content": [block], "usage": usage})
        events = [
            {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block | empty},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]
        return _stream(f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events)

    async def _completions(self, request):
        body = await self._record(request)
        step = _step(body)
        if "fail" in step:
            return _refusal("openai", step["fail"])
        offered = {tool["function"]["name"]: tool["function"].get("parameters", {}) for tool in body.get("tools", [])}
        message = {"role": "assistant", "content": step.get("say")}
        if call := self._call(step, offered):
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            message["tool_calls"] = [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]
        last = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = sum(usage.values())
        head = {"id": uuid.uuid4().hex, "created": 1, "model": body["model"]}
        if not body.get("stream"):
            return web.json_response({**head, "choices": [{**last, "message": message}], "usage": usage})
        chunks = [{"choices": [{"index": 0, "delta": message}]}, {"choices": [{**last, "delta": {}}], "usage": usage}]
        return _stream([*(f"data: {json.dumps(head | chunk)}" for chunk in chunks), "data: [DONE]"])

    async def _record(self, request):
        self.requests.append(await request.json())
        self.headers.append(request.headers)
        return self.requests[-1]

    def _call(self, step, offered):
        if "tool" in step:
            return next((name for name in offered if name.endswith(step["tool"])), step["tool"]), step["arguments"]
        if not (action := next((action for action in TOOLS if action in step), None)):
            return None
        name = next(name for name in TOOLS[action] if name in offered)
        path = str(self.folder / step[action])
        known = {"command": step[action], "description": "A step", "file_path": path, "filePath": path}
        known["content"] = step.get("text", "")
        return name, {key: value for key, value in known.items() if key in offered[name]["properties"]}


def _step(body):
    steps, taken = [], 0
    for message in body["messages"]:
        scripts = re.findall(r"SCRIPT(5b(?:[0-9a-f]{2})*5d)", json.dumps(message))
        if scripts and message["role"] == "user":
            steps, taken = json.loads(bytes.fromhex(scripts[-1])), 0
        taken += message["role"] == "assistant"
    step = steps[taken] if taken < len(steps) else {}
    return step if step and (body.get("tools") or "fail" in step) else {"say": "done"}


def _refusal(dialect, status):
    body = {"type": "error", "error": ERRORS[dialect][status]}
    return web.json_response(body, status=status, headers={"retry-after-ms": "10", "x-should-retry": "false"})


def _stream(events):
    return web.Response(text="".join(f"{event}\n\n" for event in events), content_type="text/event-stream")
