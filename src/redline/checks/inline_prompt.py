"""A long prompt that is written into Java code. Options: `max_lines` and `max_characters`."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.prompts.model_calls import calls_model
from redline.analysis.prompts.texts import Text, texts_of
from redline.analysis.tracing import Tracer, Value, frames_in
from redline.checks.bodies import files_for
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.walking import chain_of, dotted_name, last_name, walk
from redline.rules.rule import Rule

_TAKES_PROMPT = frozenset(
    {"prompt", "system", "user", "defaultSystem", "defaultUser"}
    | {"Prompt", "PromptTemplate", "SystemPromptTemplate", "SystemMessage", "UserMessage"}
)
_BUILDER_STEPS = ("text", "template")
_FILLS_IN = ("formatted", "replace", "replaceAll")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for path, _ in files_for(program, rule, with_tests=False):
        for frame in frames_in(program.index, path):
            for node in walk(frame.function.function.body):
                call = Value(node, frame) if isinstance(node, ir.Call | ir.New) else None
                if call and call.arguments and _takes_prompt(program, call):
                    yield from _long_texts(program, rule, call)


def _takes_prompt(program: Program, call: Value) -> bool:
    if call.name in _TAKES_PROMPT or not isinstance(call.expression, ir.Call):
        return call.name in _TAKES_PROMPT
    scope = program.index.resolver.scope(call.frame.function)
    if call.name not in _BUILDER_STEPS:
        return calls_model(scope, call.expression)
    # Mails and messages of other libraries have a `text` too.
    _, start = chain_of(call.expression)
    is_specification = isinstance(start, ir.Name) and id(scope.local(start)) in scope.locals.lambda_parameters
    return is_specification or last_name(dotted_name(start) or "") in _TAKES_PROMPT


def _written_texts(program: Program, prompt: Value) -> list[Text]:
    """The literal text of a prompt, without what is filled in at run time."""
    scope = program.index.resolver.scope(prompt.frame.function)
    prompt = prompt.beside(scope.only_value(prompt.expression))
    if prompt.name == "format" and prompt.arguments:
        return _written_texts(program, prompt.arguments[0])
    if prompt.name in _FILLS_IN and prompt.receiver:
        return _written_texts(program, prompt.receiver)
    if isinstance(prompt.expression, ir.Operation) and prompt.expression.operator == "+":
        operands = map(prompt.beside, prompt.expression.operands)
        parts = [text for operand in operands for text in _written_texts(program, operand)[:1]]
        return [replace(parts[0], content="".join(part.content for part in parts))] if parts else []
    return texts_of(Tracer(program.index), prompt, None) or []


def _long_texts(program: Program, rule: Rule, call: Value) -> Iterator[Hit]:
    for text in _written_texts(program, call.arguments[0]):
        content = text.content.strip()
        lines = content.count("\n") + 1
        if lines > rule.options["max_lines"] or len(content) > rule.options["max_characters"]:
            yield Hit(
                path=text.path,
                line=text.line,
                message=Message.of("" if lines > 1 else "one_line", characters=len(content), lines=lines),
                evidence=(Note(call.path, call.line, Message.of("use")),),
                key=call.frame.function.label,
            )
