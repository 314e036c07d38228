"""Helpers in scripts that nothing refers to, whose faults do no harm yet."""

import re

from msgspec.structs import replace

from redline.checks.program import Program
from redline.findings import Hit
from redline.regexes import lazy_regex
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of

# Elsewhere a framework may find a function by its name or its file.
_HELPER = lazy_regex(r"(?:^|/)(?:utils?|helpers?|hooks|composables)[/.]| use[A-Z]\w*$")
_PASSED_ON = lazy_regex(r"\bexport\s*\{[\w\s,]*\}\s*from\b")


def lowered_if_unused(program: Program, hit: Hit) -> Hit:
    """Only in a scan, since a new helper is about to be used."""
    index = program.index
    if program.other or language_of(hit.path) not in SCRIPT_LANGUAGES:
        return hit
    function = index.resolver.function_at(hit.path, hit.line)
    if function is None or not _HELPER.search(f"{hit.path} {function.name}"):
        return hit
    name = re.escape(function.name)
    if not re.search(rf"(?m)^export (?:const|(?:async )?function) {name}\b", index.text(hit.path)):
        return hit
    users = index.mentioning(function.name, languages=(*SCRIPT_LANGUAGES, "vue"))
    mentions = sum(len(re.findall(rf"\b{name}\b", _PASSED_ON.sub("", index.text(each)))) for each in users)
    return replace(hit, severity="info") if mentions == 1 else hit
