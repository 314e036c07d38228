"""Bean Validation constraints that throw, or that are never checked."""

import re
from collections.abc import Iterator

from redline.analysis.beans.properties import declared_in
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program.facts import Annotation, Variable
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named, last_name
from redline.rules.rule import Rule
from redline.text import split_lines

_NUMBER = "[Bb]yte|[Ss]hort|int|Integer|[Ll]ong|[Ff]loat|[Dd]ouble|BigDecimal|BigInteger"
_TIME = "Date|Instant|Local(Date|Time|DateTime)"
_COLLECTION = r"List|Set|Collection|Map|\[\]"
_SINGLE = f"{_NUMBER}|{_TIME}|[Bb]oolean|MultipartFile|<enum>"
_REFUSED = {
    **dict.fromkeys(("NotBlank", "Pattern", "Email", "Length", "URL"), f"{_SINGLE}|{_COLLECTION}"),
    **dict.fromkeys(("NotEmpty", "Size"), _SINGLE),
    **dict.fromkeys(("Min", "Max", "Range", "Positive", "DecimalMin"), f"{_TIME}|[Bb]oolean|<enum>"),
    **dict.fromkeys(("Past", "Future", "PastOrPresent", "FutureOrPresent"), f"{_NUMBER}|String"),
    **dict.fromkeys(("AssertTrue", "AssertFalse"), f"{_NUMBER}|String"),
}
"""The types for which a constraint has no validator."""
_CUE = re.compile(rf"@(?:NotNull|RequestBody|PostMapping|PutMapping|{'|'.join(_REFUSED)})\b")
_VALID = ("Valid", "Validated")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for path in program.shared(_constrained_files):
        if rule.options.get("fault") == "misplaced":
            yield from _misplaced(program, path)
        else:
            yield from _unchecked(program, path)


def _constrained_files(program: Program) -> list[str]:
    index = program.index
    return [
        path for path in program.paths_in("java") if _CUE.search(index.text(path)) and not index.is_test(path)
    ]


def _constraints(index: Index, path: str, annotations: tuple[Annotation, ...]) -> list[Annotation]:
    """Other libraries have annotations of the same names."""
    named = [each for each in annotations if each.name == "NotNull" or each.name in _REFUSED]
    imports = index.resolver.file(path).facts.imports if named else ()
    foreign = {each.alias for each in imports if ".validat" not in each.module}
    return [each for each in named if each.name not in foreign]


def _misplaced(program: Program, path: str) -> Iterator[Hit]:
    index = program.index
    file = index.resolver.file(path)
    variables = [(owner, field) for owner in file.types.values() for field in owner.declaration.fields]
    for owner, field in variables:
        for mark in _constraints(index, path, field.annotations) if field.type else ():
            resolved = index.resolver.resolve_type(field.type or "", path, owner)
            kind = f"<{resolved.declared.declaration.kind}>" if resolved.declared else resolved.simple_name
            if mark.name in _REFUSED and re.fullmatch(_REFUSED[mark.name], kind):
                message = Message.of(annotation=mark.name, type=str(resolved))
                yield Hit(
                    path=path,
                    line=mark.line,
                    message=message,
                    severity="info" if is_never_validated(program, owner) else None,
                    key=f"{owner.name}.{field.name} {mark.name}",
                )
    for declared in file.functions:
        function = declared.function
        assertion = annotation_named(function.annotations, "AssertTrue", "AssertFalse")
        prefixes = (
            ("is", "get", "has") if function.returns and function.returns.name == "boolean" else ("get",)
        )
        if assertion and function.body and not function.parameters and not function.name.startswith(prefixes):
            message = Message.of("getter", annotation=last_name(assertion.name), name=function.name)
            yield Hit(path=path, line=function.line, message=message, key=declared.label)


def _unchecked(program: Program, path: str) -> Iterator[Hit]:
    index = program.index
    file = index.resolver.file(path)
    for owner in file.types.values():
        fields = owner.declaration.fields
        if any(_constraints(index, path, each.annotations) for each in fields):
            hits = [hit for field in fields for hit in _without_valid(program, owner, field)]
            # Fields of one class share their finding.
            hits = list({hit.evidence: hit for hit in reversed(hits)}.values())
            yield from hits if hits and _is_validated(index, owner) else ()
    for function in file.functions:
        for parameter in function.function.parameters if function.function.body else ():
            # A callback's sender is a program, whose message is checked by its signature or against a record.
            is_callback = re.search("(?i)notify|callback", parameter.name)
            is_form = not parameter.annotations and annotation_named(
                function.function.annotations, "PostMapping", "PutMapping"
            )
            if (is_form or annotation_named(parameter.annotations, "RequestBody")) and not is_callback:
                hits = list(_without_valid(program, function, parameter))
                yield from hits if hits and not _validates(index, function) else ()


def _without_valid(
    program: Program, inside: DeclaredType | DeclaredFunction, variable: Variable
) -> Iterator[Hit]:
    index, path = program.index, inside.path
    if variable.type is None or annotation_named(variable.annotations, *_VALID):
        return
    had_valid = re.compile(rf"@Valid(ated)?\b[^,;]*\b{re.escape(variable.name)}\b")
    for held in declared_in(index.resolver.resolve_type(variable.type, path, inside)):
        constrained = [
            each for each in held.declaration.fields if _constraints(index, held.path, each.annotations)
        ]
        # An entity, or another request's class, has its constraints for another use.
        if not constrained or annotation_named(held.declaration.annotations, "Entity", "TableName"):
            continue
        if isinstance(inside, DeclaredType) and _is_validated(index, held):
            continue
        # Its removal has a rule of its own.
        before = program.base.index.text(program.path_on_other_side(path)) if program.base else ""
        if len(had_valid.findall(before)) > len(had_valid.findall(index.text(path))):
            continue
        # Facts do not keep an annotation inside a type, as in `List<@Valid Line>`.
        if not re.search(r"@Valid\b", split_lines(index.text(path))[variable.line - 1]):
            first = constrained[0]
            yield Hit(
                path=path,
                line=variable.line,
                message=Message.of(name=variable.name, type=held.name),
                evidence=(Note(held.path, first.line, Message.of("constraint", name=first.name)),),
                key=f"{inside.name} {variable.name}",
            )
            return


def _is_validated(index: Index, declared: DeclaredType) -> bool:
    """Whether a method takes the class, or a subclass, with `@Valid`."""
    names = {each.name for each in (declared, *index.resolver.subtypes(declared))}
    return any(
        parameter.type
        and last_name(parameter.type.name) in names
        and annotation_named(parameter.annotations, *_VALID)
        for path in index.mentioning_any(_VALID, ("java",), among=index.mentioning_any(names, ("java",)))
        for function in index.resolver.file(path).facts.functions
        for parameter in function.parameters
    )


def is_never_validated(program: Program, declared: DeclaredType) -> bool:
    """Whether nothing even seems to run an old class's constraints. A new one may be validated next."""
    index, family = program.index, (declared, *program.index.resolver.subtypes(declared))
    by_framework = ("Entity", "Embeddable", "ConfigurationProperties", *_VALID)
    if program.other or any(annotation_named(each.declaration.annotations, *by_framework) for each in family):
        return False
    names = {last_name(each.name) for each in family}
    # A generic controller validates its type argument.
    asks = re.compile(
        rf"(?:@Valid(?:ated)?\b[^;]*|Controller<[^>]*)\b(?:{'|'.join(map(re.escape, names))})\b"
        r"|\bvalidate(?:Entity|Object|Bean|WithException)?\("
    )
    return not any(asks.search(index.text(path)) for path in index.mentioning_any(names, ("java",)))


def _validates(index: Index, function: DeclaredFunction) -> bool:
    """Whether its interface, or a method that it calls, asks for validation."""
    resolver = index.resolver
    sites = index.calls.sites_in(function)
    called = [each for site in sites for each in resolver.scope(function).declared_targets(site.call)]
    lines = split_lines(index.text(function.path))[function.function.line : function.function.end_line]
    return any(re.search(r"(?i)validate\(", line) for line in lines) or any(
        annotation_named(parameter.annotations, *_VALID)
        for each in (*resolver.overridden(function), *called)
        for parameter in each.function.parameters
    )
