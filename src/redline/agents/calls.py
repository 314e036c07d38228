"""Making the tool calls of one round."""

import json
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import groupby

from redline.agents.events import Observer, ToolFinished, ToolStarted
from redline.llm.messages import ToolCall as RequestedCall
from redline.llm.prompting import render_prompt
from redline.progress import Progress
from redline.tools.gate import Gate, ToolCall
from redline.tools.redaction import redact

MAX_CALLS_PER_ROUND = 16


class CallMaker:
    """Calls that only read run side by side; any other keeps its place in the order. None runs twice."""

    def __init__(self, gate: Gate, at_once: int, observer: Observer, progress: Progress) -> None:
        self.made: list[ToolCall] = []
        self.rounds_of_repeats = 0
        """How many rounds in a row have asked for nothing new."""
        self._gate = gate
        self._at_once = at_once
        self._observer = observer
        self._progress = progress
        self._tools = {tool.name: tool for tool in gate.tools()}
        self._known: set[str] = set()
        self._failures: Counter[str] = Counter()
        self._made_this_round = self._repeats_this_round = 0

    def forget(self) -> None:
        """Earlier results are out of the model's sight, so it may ask for them again."""
        self._known.clear()

    def make(self, requests: Sequence[RequestedCall]) -> list[ToolCall]:
        self._made_this_round = self._repeats_this_round = 0
        calls: list[ToolCall] = []
        for only_reads, group in groupby(requests, key=self._only_reads):
            neighbours = list(group)
            batches = [neighbours] if only_reads else [[request] for request in neighbours]
            for batch in batches:
                calls += self._make_together(batch)
        self.rounds_of_repeats = self.rounds_of_repeats + 1 if self._repeats_this_round == len(calls) else 0
        return calls

    def _make_together(self, requests: list[RequestedCall]) -> list[ToolCall]:
        vetoes = [self._veto(request) for request in requests]
        if len(requests) == 1:
            calls = [self._call(requests[0], vetoes[0])]
        else:
            with ThreadPoolExecutor(self._at_once) as pool:
                # The context carries the trace.
                futures = [
                    pool.submit(copy_context().run, self._call, request, veto)
                    for request, veto in zip(requests, vetoes, strict=True)
                ]
                calls = [future.result() for future in futures]
        for request, call in zip(requests, calls, strict=True):
            self._learn_from(request, call)
        self.made += calls
        return calls

    def _call(self, request: RequestedCall, veto: str) -> ToolCall:
        self._observer(ToolStarted(redact(request.name), redact(request.arguments)))
        call = self._gate.call(request.name, request.arguments, self._progress, veto=veto)
        self._observer(ToolFinished(call))
        return call

    def _veto(self, request: RequestedCall) -> str:
        self._made_this_round += 1
        if self._made_this_round > MAX_CALLS_PER_ROUND:
            return f"at most {MAX_CALLS_PER_ROUND} calls are made in one round"
        if request.problem:
            return request.problem
        if _identity(request) in self._known:
            self._repeats_this_round += 1
            return render_prompt("redline.agents", "repeated")
        self._known.add(_identity(request))
        return ""

    def _learn_from(self, request: RequestedCall, call: ToolCall) -> None:
        identity = _identity(request)
        if call.outcome == "failed":
            # A failure may pass, so it earns one more try.
            self._failures[identity] += 1
            if self._failures[identity] == 1:
                self._known.discard(identity)
        elif call.outcome == "ok" and not self._only_reads(request):
            tool = self._tools[request.name]
            if tool.effect == "edit" or tool.is_outside:
                self._known = {identity}

    def _only_reads(self, request: RequestedCall) -> bool:
        return request.name not in self._tools or self._tools[request.name].effect == "read"


def _identity(request: RequestedCall) -> str:
    return json.dumps([request.name, request.arguments], sort_keys=True)
