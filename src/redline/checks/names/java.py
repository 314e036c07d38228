"""Java."""

from collections.abc import Iterator

from redline.checks.names.faults import Fault, checked_files, checked_functions, duplicate_cases
from redline.checks.names.java_calls import member_faults
from redline.checks.names.java_classes import class_faults, dependents
from redline.checks.names.java_members import JavaMembers
from redline.checks.names.java_names import JavaNamesCheck
from redline.checks.program import Program


def faults(program: Program) -> Iterator[Fault]:
    resolver = program.index.resolver
    others = dependents(program)
    paths = checked_files(program, "java", others=others)
    members = program.shared(JavaMembers)
    names = JavaNamesCheck(program, members)
    for path, functions in checked_functions(program, paths, "java", whole=set(others)).items():
        file = resolver.file(path)
        # The resolver does not know what a class inside a method sees of that method.
        local = {
            each
            for each in file.types.values()
            for around in (file.functions_of(each.outer) if each.outer else ())
            if around.function.start_line <= each.declaration.line <= around.function.end_line
        }
        types = [each for each in file.types.values() if each not in local]
        functions = [each for each in (*functions, *map(file.initialiser, types)) if each.owner not in local]
        scopes = [resolver.scope(each) for each in functions if each.function.body and each.owner]
        yield from names.faults(path, scopes)
        for declared in types:
            yield from class_faults(members, declared)
        for scope in scopes:
            yield from member_faults(members, scope)
            yield from duplicate_cases(scope)
