"""The variables of a Spring expression in an annotation, against the method's parameters."""

from collections.abc import Iterator

from redline.analysis.beans.properties import has_property, is_fully_known
from redline.checks.affected import affected_files
from redline.checks.program import Program
from redline.findings import Hit, Message
from redline.program.symbols import DeclaredFunction
from redline.program.walking import items_of, last_name
from redline.regexes import lazy_regex
from redline.rules.messages import hint

_ANNOTATIONS = lazy_regex("Cache(able|Put|Evict|d|Update|Invalidate)|(Pre|Post)(Authorize|Filter)|Lock4j")
_VARIABLE = lazy_regex(r"'[^']*'|#([A-Za-z_]\w*+)(?!\()(?:\??\.([a-z]\w*+)(?!\())?")
_SUPPLIED = lazy_regex(r"[ap]\d+|root|this|result|returnObject|filterObject|oauth2|authentication|principal")


def find(program: Program) -> Iterator[Hit]:
    index = program.index
    for path in affected_files(program, "java", with_misfits=True):
        if "#" in index.text(path) and _ANNOTATIONS.search(index.text(path)):
            for declared in index.resolver.functions_in(path):
                yield from _unknown_names(program, declared)


def _unknown_names(program: Program, declared: DeclaredFunction) -> Iterator[Hit]:
    resolver, path, function = program.index.resolver, declared.path, declared.function
    parameters = {each.name: each for each in function.parameters}
    for parameter in function.parameters:
        aliases = (
            each.arguments.get("value") for each in parameter.annotations if each.name in ("P", "Param")
        )
        parameters |= {str(resolver.constant(each, path, declared)): parameter for each in aliases}
    for mark in (each for each in function.annotations if _ANNOTATIONS.fullmatch(last_name(each.name))):
        is_cache = mark.name.startswith("Cache")
        given = [
            each
            for each in mark.arguments.items()
            if not is_cache or each[0] in ("key", "condition", "unless")
        ]
        for argument, value in ((name, item) for name, each in given for item in items_of(each)):
            # `spring-cache-key` reports the unknown names of a key.
            is_taken = argument == "key" and mark.name in ("Cacheable", "CachePut", "CacheEvict")
            for name, member in _VARIABLE.findall(str(resolver.constant(value, path, declared))):
                if name and name not in parameters and not is_taken and not _SUPPLIED.fullmatch(name):
                    message = Message.of(name=name, method=function.name, hint=hint(name, parameters))
                    yield Hit(
                        path=path, line=value.line, end_line=function.line, message=message, subject=name
                    )
                elif member and name in parameters and (written := parameters[name].type):
                    kind = resolver.resolve_type(written, path, declared)
                    if (
                        is_fully_known(resolver, kind)
                        and not has_property(resolver, kind, member)
                        and member != "class"
                    ):
                        message = Message.of(
                            "property",
                            name=member,
                            type=str(kind),
                            hint=hint(member, resolver.properties(kind)),
                        )
                        yield Hit(path=path, line=value.line, message=message, subject=member)
