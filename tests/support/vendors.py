"""Stand-ins for model servers: each refuses what the real one refuses, and thinks as its model does.

They follow the vendors' documentation and error lists; none was compared with a live service.
`DeepSeek().serve(server, script)` puts one in front of a script.
"""

import json
from dataclasses import replace
from hashlib import sha256

from tests.support.model_server import Fault, as_reply


class RefusalError(Exception):
    pass


def require(condition, message, status=400):
    if not condition:
        raise RefusalError(Fault(status, message))


class Vendor:
    provider = "openai"
    name = ""
    listing = {}
    thinking_tokens = 5000
    max_limit = 65_536

    def __init__(self, name=None):
        self.name = name or self.name
        self.refusals = []
        self._issued = {}

    def serve(self, server, script):
        """Returns the environment that names this model."""
        server.models, server.listing = [self.name], self.listing
        server.script = lambda request: self._answer(request, script)
        return server.environment(self.provider) | {"REDLINE_MODEL": f"{self.provider}:{self.name}"}

    def check(self, request):
        raise NotImplementedError

    def thinks(self, request):
        return True

    def think(self, reply, thought):
        return replace(reply, thinking=thought)

    def thought_before(self, call_id):
        return self._issued.get(call_id)

    def _answer(self, request, script):
        try:
            require((request.limit or 1) <= self.max_limit, f"max_tokens must be in [1, {self.max_limit}]")
            self.check(request)
        except RefusalError as refusal:
            self.refusals.append(refusal.args[0].message)
            return refusal.args[0]
        if not self.thinks(request):
            return script(request)
        # It looks like a secret, so it comes back whole only if it is not masked.
        thought = f'password = "hunter{len(self._issued)}Xk29fLq8"? ' + "hmm " * self.thinking_tokens
        if (request.limit or self.max_limit) <= self.thinking_tokens:
            return self.think(replace(as_reply(""), cut_off=True), thought)
        reply = as_reply(script(request))
        self._issued |= {request.call_id(index): thought for index in range(len(reply.tool_calls))}
        return self.think(reply, thought)


def signature(thought):
    return sha256(thought.encode()).hexdigest() if thought else None


def _calling_turns(request, since_the_user=False):
    messages = request.body["messages"]
    start = max(at for at, each in enumerate(messages) if each["role"] == "user") if since_the_user else 0
    return [message for message in messages[start:] if message.get("tool_calls")]


def _check_json_mode(request):
    is_json_mode = request.body.get("response_format", {}).get("type") == "json_object"
    require(not is_json_mode or "json" in request.prompt.lower(), "the prompt must contain the word 'json'")


class DeepSeek(Vendor):
    name = "deepseek-v4-pro"
    max_limit = 384_000
    blanks = ("", " ")

    def thinks(self, request):
        return request.body.get("thinking", {}).get("type") != "disabled"

    def check(self, request):
        body = request.body
        require(not request.schema, "This response_format type is unavailable now")
        _check_json_mode(request)
        require("max_completion_tokens" not in body, "the real server ignores this limit")
        require(body.get("reasoning_effort") != "none", "reasoning_effort: unknown variant `none`")
        for turn in _calling_turns(request) if self.thinks(request) else ():
            issued = self.thought_before(turn["tool_calls"][0]["id"])
            is_latest = turn in _calling_turns(request, since_the_user=True)[-1:]
            require(
                turn.get("reasoning_content") in ([issued] if is_latest else [issued, *self.blanks]),
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
            )


class DashScope(Vendor):
    name = "qwen3-32b"
    max_limit = 16_384

    def thinks(self, request):
        return request.body.get("enable_thinking", True)

    def check(self, request):
        require(request.api == "openai", "not found", 404)
        if self.thinks(request):
            streams = request.body.get("stream")
            require(streams, "parameter.enable_thinking must be set to false for non-streaming calls")
            is_json = "response_format" in request.body
            require(not is_json, "Json mode response is not supported when enable_thinking is true")
        _check_json_mode(request)
        require("search" not in request.tools, "Tool names are not allowed to be [search]")
        contents = [message.get("content") for message in request.body["messages"]]
        require(not any(isinstance(each, list) for each in contents), "input content must be a string.")


class Vllm(Vendor):
    name = "Qwen/Qwen3-32B"
    listing = {"owned_by": "vllm", "max_model_len": 20_000}

    def thinks(self, request):
        return request.body.get("chat_template_kwargs", {}).get("enable_thinking", True)

    def check(self, request):
        asked = len(request.prompt.encode()) // 4 + (request.limit or 0)
        require(
            asked <= 20_000, f"This model's maximum context length is 20000 tokens. You requested {asked}"
        )
        roles = [role for role, _ in request.messages]
        require("system" not in roles[1:], "System message must be at the beginning.")


class Kimi(DeepSeek):
    name = "kimi-k2.6"
    blanks = (" ",)

    def check(self, request):
        require(request.body.get("temperature", 1) == 1, "invalid temperature: only 1 is allowed")
        super().check(request)


class Glm(DeepSeek):
    name = "glm-5.2"


class Gemini(Vendor):
    name = "gemini-3-pro-preview"

    def think(self, reply, thought):
        return replace(reply, signature=signature(thought))

    def check(self, request):
        for turn in _calling_turns(request, since_the_user=True):
            first = turn["tool_calls"][0]
            sent = first.get("extra_content", {}).get("google", {}).get("thought_signature")
            is_signed = sent == signature(self.thought_before(first["id"]))
            require(is_signed, "Function call is missing a thought_signature in functionCall parts.")


class OpenAI(Vendor):
    name = "gpt-5.6"
    has_responses = True

    def thinks(self, request):
        effort = request.body.get("reasoning_effort") or request.body.get("reasoning", {}).get("effort")
        return effort != "none"

    def think(self, reply, thought):
        return replace(reply, signature=signature(thought))

    def check(self, request):
        body = request.body
        require("max_tokens" not in body, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        require("temperature" not in body or not self.thinks(request), "Unsupported value: 'temperature'")
        if request.api == "openai":
            is_chat_model = "-pro" not in self.name and "-codex" not in self.name
            require(is_chat_model, "This model is only supported in v1/responses", 404)
            is_refused = request.tools and self.thinks(request)
            require(
                not is_refused, "Function tools with reasoning_effort are not supported. Use /v1/responses"
            )
            return
        require(self.has_responses, "Invalid URL (POST /v1/responses)", 404)
        require(body.get("store") is False, "the real server would keep this code")
        thought = None
        for item in body["input"]:
            if item.get("type") == "reasoning":
                thought = item.get("encrypted_content")
                require(thought, "Items are not persisted when `store` is set to false.", 404)
            elif item.get("type") == "function_call" and item.get("id"):
                is_paired = thought == signature(self.thought_before(item["call_id"]))
                require(is_paired, "A 'function_call' was provided without its required 'reasoning' item")


class ChatOnlyProxy(OpenAI):
    has_responses = False


class Claude(Vendor):
    provider = "anthropic"
    name = "claude-sonnet-5"
    listing = {"max_input_tokens": 1_000_000, "max_tokens": 128_000}
    max_limit = 128_000

    def __init__(self, name=None):
        super().__init__(name)
        self._cached = set()

    def thinks(self, request):
        return request.body.get("thinking", {}).get("type") != "disabled"

    def think(self, reply, thought):
        return replace(reply, thinking=thought, signature=signature(thought))

    def check(self, request):
        body = request.body
        require("max_tokens" in body, "max_tokens: Field required")
        require("temperature" not in body, "`temperature` is deprecated for this model.")
        require(body.get("thinking", {}).get("type") != "enabled", "use thinking.type.adaptive")
        require(json.dumps(body).count('"cache_control"') <= 4, "at most 4 blocks with cache_control")
        last_turn = [each for each in body["messages"][-2:] if each["role"] == "assistant"]
        for blocks in (turn["content"] for turn in last_turn):
            calls = [block for block in blocks if block["type"] == "tool_use"]
            if calls and self.thinks(request):
                thought = self.thought_before(calls[0]["id"])
                whole = {"type": "thinking", "thinking": thought, "signature": signature(thought)}
                require(
                    blocks[0] == whole, "`thinking` blocks in the latest assistant message cannot be modified"
                )
        self._use_cache(body)

    def _use_cache(self, body):
        """A prefix is read from the cache only if an earlier request had a mark at its end."""
        blocks = [*body.get("system", ()), *(block for turn in body["messages"] for block in turn["content"])]
        prefix, marked = json.dumps([body.get("tools"), body.get("output_config")]), set()
        self.uncached_blocks = blocks
        for count, block in enumerate(blocks, 1):
            prefix += json.dumps({key: value for key, value in block.items() if key != "cache_control"})
            if prefix in self._cached:
                self.uncached_blocks = blocks[count:]
            if "cache_control" in block:
                marked.add(prefix)
        self._cached |= marked


class GptOssOnOllama(Vendor):
    provider = "ollama"
    name = "gpt-oss:20b"
    listing = {
        "size": 13_800_000_000,
        "capabilities": ["completion", "tools", "thinking"],
        "model_info": {
            "general.architecture": "gptoss",
            "gptoss.context_length": 131_072,
            "gptoss.block_count": 24,
            "gptoss.attention.head_count": 64,
            "gptoss.attention.head_count_kv": 8,
            "gptoss.attention.key_length": 64,
        },
    }

    def check(self, request):
        body = request.body
        require(body.get("think") in (None, True, False, "low", "medium", "high"), "invalid think value")
        if body.get("think") is False and request.schema:
            empty = {"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": "stop"}
            raise RefusalError(Fault(200, "an empty answer", body=json.dumps(empty)))
