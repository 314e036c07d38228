"""The keys of a map that a function builds, against those that it reads and those that its template names."""

import re
from collections import defaultdict
from collections.abc import Iterator

from redline.analysis.formats.templates import constant_named
from redline.analysis.keys import near_miss
from redline.checks.code import Code, affected_code
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.facts import Variable
from redline.program.symbols import DeclaredVariable
from redline.program.walking import called_name, chain_of, spelling, walk

_FIELD = re.compile(r"\{\{? ?([A-Za-z_]\w*) ?\}")


def find(program: Program) -> Iterator[Hit]:
    codes = program.shared(affected_code)
    for code in codes:
        if tables := _tables(code):
            yield from _misread(code, tables)
            yield from _unfilled(code, tables)
    if program.other is None and not program.reviews_everything("java"):
        for code in _users_of_templates(program):
            yield from program.concerned(_unfilled(code, _tables(code)))


def _tables(code: Code) -> dict[ir.Node | str, dict[str, int]]:
    """The keys, with their lines, of each map: by its variable, or by the expression that builds it."""
    tables: dict[ir.Node | str, dict[str, int]] = defaultdict(dict)
    for call in code.nodes(ir.Call):
        if len(call.arguments) > 1 and (name := called_name(call)) in ("put", "of", "set"):
            start = chain_of(call)[1]
            is_variable = isinstance(start, ir.Name) and code.scope.local(start)
            if name != "of" or spelling(start).endswith(("Map", "MapUtil")):
                for key in call.arguments[::2]:
                    text = code.scope.constant(key)
                    tables[spelling(start) if is_variable else start][
                        text if isinstance(text, str) else ""
                    ] = key.line
    for assign in code.nodes(ir.Assign):
        if isinstance(target := assign.target, ir.Subscript) and isinstance(target.owner, ir.Name):
            text = code.scope.constant(target.key)
            tables[target.owner.name][text if isinstance(text, str) else ""] = target.line
    for name, local in code.scope.locals.by_name.items() if code.nodes(ir.Subscript) else ():
        if isinstance(local.value, ir.Record):
            tables[name] |= {
                str(code.scope.constant(each.key) or ""): each.value.line for each in local.value.pairs
            }
    return tables


def _misread(code: Code, tables: dict[ir.Node | str, dict[str, int]]) -> Iterator[Hit]:
    reads = [(each.owner, each.key) for each in code.nodes(ir.Subscript)]
    for call in code.nodes(ir.Call):
        if isinstance(call.callee, ir.Member) and call.callee.name.startswith("get") and call.arguments:
            reads.append((call.callee.owner, call.arguments[0]))
    for owner, key in reads:
        keys = tables.get(owner.name) if isinstance(owner, ir.Name) else None
        if (
            keys
            and "" not in keys
            and isinstance(key, ir.Constant)
            and isinstance(key.value, str)
            and key.value not in keys
        ):
            made = code.scope.only_value(owner)
            is_own = isinstance(made, ir.Record) or (isinstance(made, ir.New) and not made.arguments)
            if is_own and (meant := near_miss(key.value, keys)):
                yield code.hit(key.line, "read", key=key.value, meant=meant)


def _unfilled(code: Code, tables: dict[ir.Node | str, dict[str, int]]) -> Iterator[Hit]:
    """A map that fills some of a template's fields, lacks one, and has a key to spare."""
    # `prompt-variable-missing` knows the templates of Spring AI.
    if not any(len(each) > 1 for each in tables.values()) or re.search(
        rb"PromptTemplate|ChatClient", code.source
    ):
        return
    marks = [value for each in code.function.annotations for value in each.arguments.values()]
    templates = [
        (each.line, None, each.value)
        for each in code.nodes(ir.Constant)
        if isinstance(each.value, str) and "{" in each.value
    ]
    for node in (*walk(marks), *code.nodes(ir.Name), *code.nodes(ir.Member)):
        if (
            isinstance(node, ir.Name | ir.Member)
            and node.name.isupper()
            and (holder := constant_named(code.scope, node))
        ):
            templates.append((node.line, holder, _text_of(holder.variable)))  # type: ignore[arg-type]
    every_field = {name for _, _, text in templates for name in _FIELD.findall(text)}
    every_key = {key for keys in tables.values() for key in keys}
    for line, held_by, text in templates if "" not in every_key else ():
        fields = _FIELD.findall(text)
        missing = [each for each in fields if each not in every_key and each not in code.scope.locals.by_name]
        for keys in tables.values() if missing else ():
            spare = [each for each in keys if each not in every_field]
            if spare and len(spare) == len(set(missing)) and len(spare) < len(keys) == len(set(fields)):
                yield _mismatch(code, held_by, line, missing[0], spare[0], keys[spare[0]])


def _mismatch(
    code: Code, holder: DeclaredVariable | None, line: int, field: str, key: str, key_line: int
) -> Hit:
    template = Note(
        holder.path if holder else code.path,
        holder.variable.line if holder else line,
        Message.of("field", field=field),
    )
    given = Note(code.path, key_line, Message.of("key", key=key))
    place = given if code.path in code.program.whole.paths else template
    message = Message.of(field=field, key=key)
    return Hit(
        path=place.path,
        line=place.line,
        message=message,
        evidence=(template, given),
        key=f"{field} {key}",
        subject=field,
    )


def _text_of(variable: Variable) -> str:
    return " ".join(
        each.value
        for each in walk(variable.value)
        if isinstance(each, ir.Constant) and isinstance(each.value, str)
    )


def _users_of_templates(program: Program) -> Iterator[Code]:
    """For a scan of some files: the functions elsewhere that may fill the templates which those hold."""
    index = program.index
    for path in program.paths_in("java"):
        fields = [each for declared in index.resolver.types_in(path) for each in declared.declaration.fields]
        names = [each.name for each in fields if each.name.isupper() and _FIELD.search(_text_of(each))]
        for user in index.mentioning_any(names, ("java",)):
            if user not in program.paths and not index.is_test(user):
                yield from (
                    Code(program, each) for each in index.resolver.functions_in(user) if each.function.body
                )
