"""Java methods and MyBatis result maps that nothing uses, whose faults do no harm yet."""

import re

from redline.program.index import Index
from redline.program.symbols import DeclaredFunction
from redline.program.walking import last_name

_NO_ENTRY = ("Override", "Transactional", "Deprecated", "SuppressWarnings", "SneakyThrows")
_LANGUAGES = ("java", "xml")


def is_in_unused_helper(index: Index, path: str, line: int) -> bool:
    function = index.resolver.function_at(path, line) if path.endswith(".java") else None
    if function is None or "static" not in function.function.modifiers or _may_be_entry(index, function):
        return False
    return index.shared(_is_application) and _count(index, function.name, r"\b{}\b") == 1


def is_unused_query(index: Index, method: DeclaredFunction) -> bool:
    """Whether nothing calls a mapper's method, or only methods that nothing calls."""
    for reached in index.calls.above([method]):
        each = reached.function
        if each is not method and (not index.shared(_is_application) or _may_be_entry(index, each)):
            return False
        # A call may be on a receiver of unknown type, and a result map may name a nested query.
        if not index.resolver.is_called(each) and _count(
            index, each.name, r"""(?:\.|::){0}\b|(?<!id=)["']{0}["']"""
        ):
            return False
    return True


def is_unused_result_map(index: Index, path: str, name: str) -> bool:
    mapper = last_name(index.resolver.file(path).facts.package)
    return _count(index, name, r"""["'.,]\s*{}\s*["',]""", mapper) == 1


def _count(index: Index, name: str, form: str, *beside: str) -> int:
    """How often a name is written in that form outside tests."""
    pattern = re.compile(form.format(re.escape(name)))
    paths = index.mentioning(name, *beside, languages=_LANGUAGES)
    return sum(len(pattern.findall(index.text(each))) for each in paths if not index.is_test(each))


def _may_be_entry(index: Index, method: DeclaredFunction) -> bool:
    """Whether a framework or the runtime may call it."""
    names = {last_name(each.name) for each in method.function.annotations}
    if method.owner is None or method.name in ("main", method.owner.name) or not method.name.isidentifier():
        return True
    return not names.issubset(_NO_ENTRY) or ("Override" in names and not index.resolver.overridden(method))


def _is_application(index: Index) -> bool:
    """A library's methods are called from outside the repository."""
    paths = index.mentioning("SpringBootApplication", languages=("java",))
    return any(not index.is_auxiliary(each) and not index.is_test(each) for each in paths)
