"""Names that nothing declares, and uses that do not fit their declaration. `options.kind` picks the fault."""

import re
from collections.abc import Iterator
from importlib import import_module

from msgspec.structs import replace

from redline.checks.affected import altered_declarations
from redline.checks.names.faults import Fault, removed_files
from redline.checks.names.syntax_errors import syntax_errors
from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span
from redline.regexes import lazy_regex
from redline.rules.rule import Rule
from redline.syntax.languages import SCRIPT_LANGUAGES, is_compiled_conditionally, language_of
from redline.text import split_lines

_LANGUAGES = {"java": ("java",), "scripts": tuple(SCRIPT_LANGUAGES), "python": ("python",), "go": ("go",)}
_OWN_FUNCTION = lazy_regex(r"(?:const |(?:async )?function )(\w+)(?:\(| = (?:async )?\(.*=> \{$)")
_MODULE = lazy_regex(r"(?m)^(?:import|export) ")
_COMPILED = ("java", "go")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for fault in program.shared(_faults):
        if fault.kind != rule.options.get("kind"):
            continue
        name, declared = fault.name, fault.declared
        note = Message.shared("`$NAME` is declared here", name=fault.declared_as or name)
        message, causes = fault.message, program.shared(altered_declarations).get(name, [])
        if causes:
            # The name is no misspelling if the change has taken it away.
            message = replace(
                message, values=tuple((key, "" if key == "HINT" else each) for key, each in message.values)
            )
        elif fault.kind == "undefined" and program.base:
            causes = [Span(fault.path, 1, fault.line)]
        yield Hit(
            path=fault.path,
            line=fault.line,
            message=message,
            severity="warning" if _is_doubtful(program, rule, fault) else fault.severity,
            is_minor_if_old=fault.is_minor_if_old,
            evidence=(Note(*declared, note),) if declared else (),
            key=f"{fault.message.name} {name}",
            subject=name,
            causes=tuple(causes),
            removed=fault.removed,
        )


def _is_doubtful(program: Program, rule: Rule, fault: Fault) -> bool:
    """Whether a fault that would stop a merge may do no harm."""
    if (fault.severity or rule.severity) != "critical" or fault.kind == "syntax":
        return False
    if language_of(fault.path) in _COMPILED:
        # Code that is already there has most likely been built, with the help of something unseen.
        return program.other is None
    if fault.kind == "import" or fault.name in program.shared(altered_declarations):
        return False
    if program.index.is_test(fault.path):
        return True
    # What is not indented runs when the module is loaded.
    text = program.index.text(fault.path)
    *above, line = ["", *split_lines(text)[: fault.line]]
    if not line[:1].isspace():
        return False
    head = next((each for each in reversed(above) if each[:1].strip()), "")
    own = _OWN_FUNCTION.match(head) if _keeps_its_names(fault.path, text) else None
    is_unused = own is not None and len(re.findall(rf"\b{own[1]}\b", text)) == 1
    return is_unused or program.index.is_auxiliary(fault.path)


def _keeps_its_names(path: str, text: str) -> bool:
    """A script that is no module shares its functions with the page."""
    return language_of(path) in SCRIPT_LANGUAGES and (
        path.endswith(".vue") or _MODULE.search(text) is not None
    )


def _faults(program: Program) -> list[Fault]:
    found = list(syntax_errors(program))
    sides = [program, program.other] if program.other else [program]
    for module, languages in _LANGUAGES.items():
        # Scripts import files of any kind.
        is_concerned = module == "scripts" and removed_files(program) and program.index.paths_in(*languages)
        if is_concerned or any(side.whole.paths_in(*languages) for side in sides):
            found += import_module(f"{__name__}.{module}").faults(program)
    found = [
        each
        for each in found
        if each.kind != "duplicate" or not is_compiled_conditionally(program.index.text(each.path))
    ]
    # After a lost argument, the others meet the wrong parameters.
    miscounted = {(each.path, each.line) for each in found if each.kind == "arguments"}
    found = [each for each in found if each.kind != "type" or (each.path, each.line) not in miscounted]
    return list({(each.path, each.line, each.kind, each.name): each for each in reversed(found)}.values())
