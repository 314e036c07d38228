"""A scripted reply in each API's format: as a whole response, and as the events of a stream."""

import json
import re


def render(api, reply, calls, read):
    """`calls` has (id, name, arguments) of each, and `read` is the prompt's size in tokens."""
    written = (len(reply.text) + len(reply.thinking)) // 4 + 1
    return _FORMATS[api](reply, calls, read, written)


def _pieces(text, size=7):
    return re.findall(rf".{{1,{size}}}", text, re.DOTALL)


def _thoughts(reply):
    return _pieces(reply.thinking, 4000)


def _as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _ollama(reply, calls, read, written):
    tool_calls = [{"id": id_, "function": {"name": name, "arguments": value}} for id_, name, value in calls]
    end = {
        "done": True,
        "done_reason": "length" if reply.cut_off else "stop",
        "prompt_eval_count": read,
        "eval_count": written,
    }
    parts = [{"content": "", "thinking": piece} for piece in _thoughts(reply)]
    parts += [{"content": piece} for piece in _pieces(reply.text)]
    parts += [{"content": "", "tool_calls": tool_calls}]
    events = [{"message": {"role": "assistant", **part}, "done": False} for part in parts]
    message = {
        "role": "assistant",
        "content": reply.text,
        "thinking": reply.thinking,
        "tool_calls": tool_calls,
    }
    return {"message": message, **end}, [*events, {"message": {"role": "assistant", "content": ""}, **end}]


def _chat_completions(reply, calls, read, written):
    """Without `id`, `object`, `created` and `model`, which not every imitator sends."""
    reason = "length" if reply.cut_off else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    deltas = [{"reasoning_content": piece} for piece in _thoughts(reply)]
    deltas += [{"content": piece} for piece in _pieces(reply.text)]
    tool_calls = []
    for index, (id_, name, value) in enumerate(calls):
        call = {"id": id_, "type": "function"}
        if reply.signature and index == 0:
            call["extra_content"] = {"google": {"thought_signature": reply.signature}}
        tool_calls.append(call | {"function": {"name": name, "arguments": _as_text(value)}})
        deltas.append({"tool_calls": [call | {"index": index, "function": {"name": name}}]})
        deltas += [
            {"tool_calls": [{"index": index, "function": {"arguments": part}}]}
            for part in _pieces(_as_text(value))
        ]
    events = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events += [
        {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
        {"choices": [], "usage": usage},
    ]
    message = {"role": "assistant", "content": reply.text or None, "tool_calls": tool_calls or None}
    message |= {"reasoning_content": reply.thinking} if reply.thinking else {}
    return {"choices": [{"index": 0, "message": message, "finish_reason": reason}], "usage": usage}, events


def _responses(reply, calls, read, written):
    items = []
    if reply.signature:
        items.append({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": reply.signature})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    for id_, name, value in calls:
        call = {"id": f"fc_{id_}", "call_id": id_, "name": name, "arguments": _as_text(value)}
        items.append({"type": "function_call", **call})
    status = "incomplete" if reply.cut_off else "completed"
    start = {"id": "resp_1", "object": "response", "created_at": 1, "model": "scripted", "output": []}
    whole = start | {
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_off else None,
        "output": items,
        "usage": {"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
    }
    events = [{"type": "response.created", "response": start | {"status": "in_progress"}}]
    for index, item in enumerate(items):
        empty, kind, text = {
            "reasoning": ({"encrypted_content": None}, "", ""),
            "message": ({"content": []}, "output_text", reply.text),
            "function_call": ({"arguments": ""}, "function_call_arguments", item.get("arguments")),
        }[item["type"]]
        place = {"output_index": index, "item_id": item["id"], "content_index": 0}
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | empty})
        events += [{"type": f"response.{kind}.delta", "delta": piece, **place} for piece in _pieces(text)]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return whole, [*events, {"type": f"response.{status}", "response": whole}]


def _messages(reply, calls, read, written):
    reason = "max_tokens" if reply.cut_off else "tool_use" if calls else "end_turn"
    blocks = []
    if reply.thinking:
        blocks.append({"type": "thinking", "thinking": reply.thinking, "signature": reply.signature})
    blocks += [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [{"type": "tool_use", "id": id_, "name": name, "input": value} for id_, name, value in calls]
    usage = {"input_tokens": read - reply.cached_tokens, "cache_read_input_tokens": reply.cached_tokens}
    start = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    events = [{"type": "message_start", "message": start | {"usage": usage | {"output_tokens": 0}}}]
    for index, block in enumerate(blocks):
        if block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _thoughts(reply)]
            deltas.append({"type": "signature_delta", "signature": reply.signature})
        elif block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        else:
            empty = {"input": {}}
            parts = _pieces(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in parts]
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append(
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": written}}
    )
    whole = start | {"content": blocks, "stop_reason": reason, "usage": usage | {"output_tokens": written}}
    return whole, [*events, {"type": "message_stop"}]


_FORMATS = {"ollama": _ollama, "openai": _chat_completions, "responses": _responses, "anthropic": _messages}
