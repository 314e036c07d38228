"""Each place where Spring AI renders a template, with the variables that it gets there."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.prompts.template_syntax import Template, parse_template
from redline.analysis.prompts.texts import TEMPLATE_TYPES, Resource, Text, texts_of
from redline.analysis.tracing import Frame, History, Tracer, Value, frames_in
from redline.findings import Span
from redline.i18n import tr
from redline.program import ir
from redline.program.index import Index
from redline.program.symbols import CallSite, DeclaredFunction, ResolvedType
from redline.program.walking import called_name, calls_in, chain_of, dotted_name, last_name, walk

_RENDERS = ("render", "create", "createMessage")
_SENDS = ("call", "stream")
_PUTS = ("put", "putIfAbsent", "computeIfAbsent", "compute", "merge", "singletonMap", "entry")
_COPIES = ("putAll", "copyOf", "unmodifiableMap", "ofEntries", "newHashMap", "newLinkedHashMap")
_ADDS_NOTHING = ("builder", "build", "emptyMap", "remove", "clear", "forEach")
# Helpers that each call the next twice have more ways through them than can be read.
_MAX_WAYS_THROUGH_A_CALL = 64


class Rendering(Struct, kw_only=True):
    site: Value
    """The call that renders, or the outermost call that leads to it and decides what it renders."""
    texts: list[Text] = []
    missing: list[Resource] = []
    supplied: dict[str, Value] = {}
    may_supply_more: bool = False
    delimiters: tuple[str, str] | None = ("{", "}")
    """None for a renderer that is not StringTemplate, or not known."""
    validation: str = "THROW"
    is_rendered: bool = True
    """A ChatClient sends a text as it is when it has no parameters."""
    spans: tuple[Span, ...] = ()
    """All that the above was read from."""

    @property
    def is_decided(self) -> bool:
        return not self.may_supply_more and bool(self.texts or not self.is_rendered)

    def template(self, text: Text) -> Template:
        return parse_template(text.content, *self.delimiters) if self.delimiters else Template()


def find_renderings(index: Index) -> list[Rendering]:
    paths = index.mentioning_any([*TEMPLATE_TYPES, "ChatClient"], languages=("java",))
    paths = [path for path in paths if not index.is_test(path)]
    index.prefetch(paths)
    return [
        rendering
        for path in paths
        for frame in frames_in(index, path)
        for call in calls_in(frame.function.function.body)
        if called_name(call) in _RENDERS or (called_name(call) in _SENDS and not call.arguments)
        for rendering in _in_each_context(index, call, frame.function)
    ]


def _in_each_context(index: Index, call: ir.Call, function: DeclaredFunction) -> Iterator[Rendering]:
    """A helper that is given its template or its variables is read once for each way to it."""
    ways: Counter[CallSite] = Counter()
    pending: list[list[CallSite]] = [[]]
    while pending:
        callers = pending.pop()
        functions = [function, *(site.caller for site in callers)]
        outermost = frame = Frame(functions[-1])
        for site, called in reversed(list(zip(callers, functions, strict=False))):
            frame = Frame(called, Value(site.call, frame))
        reader = _Reader(index, Value(callers[-1].call if callers else call, outermost))
        renderings = reader.read(Value(call, frame))
        is_decided = renderings and all(rendering.is_decided for rendering in renderings)
        edges = (
            index.calls.incoming(functions[-1])
            if not is_decided and reader.depends_on_caller(outermost)
            else []
        )
        further = [each.site for each in edges if not index.is_test(each.site.caller.path)]
        further = [site for site in further if site.caller not in functions]
        if not further:
            yield from renderings
        ways.update(further)
        for site in reversed(further):
            if ways[site] <= _MAX_WAYS_THROUGH_A_CALL:
                pending.append([*callers, site])
            else:
                index.failures[site.caller.path] = tr("has too many ways to the rendering of a prompt")


class _Reader:
    def __init__(self, index: Index, site: Value) -> None:
        self._index = index
        self._site = site
        self._tracer = Tracer(index)

    def depends_on_caller(self, frame: Frame) -> bool:
        return frame in self._tracer.unbound

    def read(self, call: Value) -> list[Rendering]:
        if call.receiver is None:
            return []
        history = self._tracer.history(call.receiver)
        if call.name in _RENDERS and any(map(_starts_template, history.steps)):
            found = [self._of_template(call, history)]
        elif call.name in _SENDS and any(step.name == "prompt" for step in history.steps):
            found = [self._of_client(role, history) for role in ("system", "user")]
        else:
            if not _may_be_prompt(self._tracer.scope(call).type_of(call.receiver.expression)):
                self._tracer.unbound.clear()
            return []
        for rendering in found:
            texts = [
                Span(text.path, text.line, text.line + text.content.count("\n") + 1)
                for text in rendering.texts
            ]
            rendering.spans = (*texts, *self._tracer.spans)
            rendering.may_supply_more |= self._tracer.merges_instances and call.frame.call is not None
        return found

    def _of_template(self, call: Value, history: History) -> Rendering:
        rendering = Rendering(site=self._site, may_supply_more=history.is_shared)
        for step in history.steps:
            arguments = step.arguments
            if step.name in (*TEMPLATE_TYPES, "template", "resource") and arguments:
                rendering.texts += self._texts(arguments[0], rendering)
                arguments = arguments[1:]
            if step.name in (*TEMPLATE_TYPES, "variables") and arguments:
                self._supply_all(arguments[0], rendering)
            elif step.name == "add" and arguments:
                self._supply(arguments[0], rendering)
            elif step.name == "renderer" and arguments:
                self._use_renderer(arguments[0], rendering)
        for argument in call.arguments[:1]:
            if not str(self._tracer.scope(argument).type_of(argument.expression)).endswith("Options"):
                self._supply_all(argument, rendering)
        return rendering

    def _of_client(self, role: str, history: History) -> Rendering:
        # A client is immutable; only the request that `prompt()` starts can be added to elsewhere.
        is_shared = any(step.name == "prompt" for step in history.steps[: history.shared_after or 0])
        rendering = Rendering(site=self._site, may_supply_more=is_shared)
        is_client_known = any(step.name in ("build", "create") for step in history.steps)
        if not is_client_known and self._index.mentioning("defaultTemplateRenderer", languages=("java",)):
            rendering.delimiters = None
        for step in history.steps:
            if step.name in ("templateRenderer", "defaultTemplateRenderer") and step.arguments:
                self._use_renderer(step.arguments[0], rendering)
            elif step.name in (role, f"default{role.title()}") and step.arguments:
                self._read_message(step.arguments[0], rendering)
        rendering.is_rendered = bool(rendering.supplied)
        return rendering

    def _read_message(self, argument: Value, rendering: Rendering) -> None:
        """`.user(text)` or `.user(spec -> spec.text(...).param(...))`. The last text counts."""
        function = self._tracer.scope(argument).only_value(argument.expression)
        if not isinstance(function, ir.Lambda):
            rendering.texts = self._texts(argument, rendering)
            given_type = self._tracer.scope(argument).type_of(function)
            is_text = rendering.texts or (given_type and given_type.simple_name in ("String", "Resource"))
            rendering.may_supply_more |= not is_text
            return
        specification = function.parameters[0].name if function.parameters else ""
        for call in reversed(calls_in(function.body)):
            rendering.may_supply_more |= specification in map(dotted_name, call.arguments)
            step = argument.beside(call)
            if dotted_name(chain_of(call)[1]) != specification or not step.arguments:
                continue
            if step.name == "text":
                rendering.texts = self._texts(step.arguments[0], rendering)
            elif step.name == "param":
                self._supply(step.arguments[0], rendering)
            elif step.name == "params":
                self._supply_all(step.arguments[0], rendering)
        rendering.may_supply_more |= any(
            (dotted_name(node.operands[0]) or "").startswith(f"{specification}.")
            for node in walk(function.body)
            if isinstance(node, ir.Operation) and node.operator == "::"
        )

    def _texts(self, value: Value, rendering: Rendering) -> list[Text]:
        return texts_of(self._tracer, value, self._index.snapshot, rendering.missing) or []

    def _supply(self, key: Value, rendering: Rendering) -> None:
        names = texts_of(self._tracer, key, None)
        rendering.may_supply_more |= not names
        rendering.supplied |= {name.content: key for name in names or ()}

    def _supply_all(self, variables: Value, rendering: Rendering) -> None:
        history = self._tracer.history(variables)
        rendering.may_supply_more |= history.has_unknown_origin or history.is_shared
        for step in history.steps:
            arguments = step.arguments
            if step.name == "of" or step.name in _PUTS:
                for key in arguments[::2] if step.name == "of" else arguments[:1]:
                    self._supply(key, rendering)
            elif step.name in _COPIES or (isinstance(step.expression, ir.New) and step.name.endswith("Map")):
                self._supply_from_copy(step, rendering)
            elif step.name not in _ADDS_NOTHING:
                rendering.may_supply_more = True

    def _supply_from_copy(self, step: Value, rendering: Rendering) -> None:
        for argument in step.arguments:
            if not isinstance(argument.expression, ir.Constant):
                self._supply_all(argument, rendering)
        # `new HashMap<>() {{ put(...); }}`
        for call in calls_in(step.expression.methods if isinstance(step.expression, ir.New) else ()):
            if called_name(call) in _PUTS and call.arguments:
                self._supply(step.beside(call.arguments[0]), rendering)
            rendering.may_supply_more |= called_name(call) in _COPIES

    def _use_renderer(self, renderer: Value, rendering: Rendering) -> None:
        steps = self._tracer.history(renderer).steps
        start = steps[0].receiver if steps else None
        rendering.delimiters = None
        if start is None or last_name(dotted_name(start.expression) or "") != "StTemplateRenderer":
            return
        settings = {step.name: step.arguments[0] for step in steps if step.arguments}
        if mode := settings.get("validationMode"):
            rendering.validation = last_name(dotted_name(mode.expression) or "")
        opening, closing = (
            self._tracer.scope(settings[name]).constant(settings[name].expression)
            if name in settings
            else default
            for name, default in (("startDelimiterToken", "{"), ("endDelimiterToken", "}"))
        )
        if isinstance(opening, str) and isinstance(closing, str) and len(opening) == len(closing) == 1:
            rendering.delimiters = (opening, closing)


def _starts_template(step: Value) -> bool:
    owner = dotted_name(step.receiver.expression) if step.name == "builder" and step.receiver else None
    return last_name(owner or step.name) in TEMPLATE_TYPES


def _may_be_prompt(found: ResolvedType | None) -> bool:
    """So that the callers of every `stream()` and `create()` need not be read."""
    return found is not None and found.simple_name in (*TEMPLATE_TYPES, "ChatClientRequestSpec")
