"""What a file declares, in a form that two versions of it can be compared by."""

import re

from msgspec.structs import replace

from redline.program.facts import MODULE_CODE, FileFacts, Import
from redline.program.walking import without_positions

_USED_NAME = re.compile(r"Name\((?:, )?name='(\w+)")


def declarations(facts: FileFacts) -> set[str]:
    """Each thing that a file declares, without its lines and bodies."""
    declared: list[object] = [*facts.variables]
    declared += [replace(each, body=None) for each in facts.functions if each.name != MODULE_CODE]
    for each in facts.types:
        declared += [replace(each, fields=()), *((each.name, field) for field in each.fields)]
    texts = set(map(without_positions, declared))
    used = set(_USED_NAME.findall(" ".join(texts)))
    imports = [each for each in facts.imports if _may_matter(each, facts, used)]
    return texts | {f"{each.module} {each.name} {each.alias}" for each in imports}


def _may_matter(imported: Import, facts: FileFacts, used: set[str]) -> bool:
    """Not a Java library's class that only bodies use, nor its annotation, known by its simple name."""
    organisation = facts.package.split(".")[:2]
    is_own = imported.module.split(".")[: len(organisation)] == organisation
    return is_own or imported.alias in used
