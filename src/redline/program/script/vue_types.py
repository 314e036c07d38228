"""The properties of a TypeScript type, as Vue's compiler reads them for `defineProps<T>()`."""

import re

from redline.program.script.scope import ScriptScope
from redline.program.symbols import ResolvedType
from redline.text import split_lines

_CONSTRUCTORS = {"string": "String", "number": "Number", "boolean": "Boolean", "[]": "Array"}
_INDEX_SIGNATURE = re.compile(r"\[\s*\w+\s*(?::|in\s)[^\]]*\][\s?-]*:")


def properties_of(scope: ScriptScope, resolved: ResolvedType) -> dict[str, tuple[bool, str]] | None:
    """Whether each is optional, and its constructor if it has but one. None if there may be more."""
    options = scope.members.options(resolved)
    if len(options) != 1:
        return None
    found: dict[str, tuple[bool, str]] = {}
    for each in scope.members.lineage(options[0]):
        if each.name == "{}" and each.origin is None:
            names = {part.name.rstrip("?"): part.name.endswith("?") for part in each.arguments}
        elif each.declared:
            declaration = each.declared.declaration
            lines = split_lines(scope.resolver.index.text(each.declared.path))
            source = "".join(lines[declaration.line - 1 : declaration.end_line])
            parents = [
                scope.resolver.resolve_type(p, each.declared.path, None) for p in declaration.supertypes
            ]
            if _INDEX_SIGNATURE.search(source) or not all(map(scope.members.options, parents)):
                return None
            names = {field.name: "optional" in field.modifiers for field in declaration.fields}
            names |= dict.fromkeys(
                scope.resolver.file(each.declared.path).methods.get(each.declared, ()), True
            )
        elif each.name == "&" and all(map(scope.members.options, each.arguments)):
            continue
        else:
            return None
        for name, is_optional in names.items():
            whole = scope.members.expanded(scope.members.member(each, name))
            is_optional |= resolved.name not in (options[0].name, "&")
            is_optional |= whole is not None and any(part.name == "undefined" for part in whole.arguments)
            found.setdefault(name, (is_optional, _CONSTRUCTORS.get(whole.name, "") if whole else ""))
    return found
