"""Running the rules that have a `match` or a `regex`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from redline.findings import Hit, Message, Note
from redline.program.index import Index
from redline.rules.found import Found, found_from, metavariables_of
from redline.rules.messages import filled, placeholders_in
from redline.rules.rule import Reporting, Rule
from redline.rules.searching import pattern_for, search
from redline.secrets import find_secrets
from redline.secrets.secret import pieces_of
from redline.syntax.patterns import (
    SEARCHABLE_LANGUAGES,
    Edit,
    code_of,
)


def find_matches(rules: Sequence[Rule], path: str, text: str) -> dict[str, list[Found]]:
    """The matches in one file by rule id, before `where`. Raises AnalysisError if it cannot be searched."""
    found = {}
    for rule, matches in search(rules, path, text):
        pattern = pattern_for(rule, path) or rule
        is_plain = not pattern.where and pattern.report == Reporting()
        captured = [] if is_plain else metavariables_of(pattern.match)
        shown = [each[0] for one in (rule, pattern) for each in placeholders_in(one) if each[1]]
        # Cut out of its line, a short password would no longer be known as one.
        hidden = pieces_of(find_secrets(text, path)) if shown and not rule.is_builtin else []
        found[rule.id] = [found_from(match, pattern, captured, shown, hidden) for match in matches]
    return found


def spares_tests(rule: Rule, path: str) -> bool:
    """Whether its `where` keeps no match in a test, which then need not be searched."""
    subjects = (pattern_for(rule, path) or rule).where.values()
    return any(isinstance(each, dict) and each.get("in_test") is False for each in subjects)


def kept_by_program(rule: Rule, index: Index, path: str, found: list[Found]) -> list[Found]:
    """The matches that meet the rule's `where`."""
    pattern = pattern_for(rule, path) or rule
    attributes = _attributes(rule, pattern)
    if not pattern.where and not attributes:
        return found
    from redline.rules.where.query import kept

    return kept(pattern, index, path, found, attributes)


def hits_of(rule: Rule, path: str, text: str, found: list[Found]) -> list[Hit]:
    """One for the matches with the same line and subject."""
    pattern = pattern_for(rule, path) or rule
    groups: dict[tuple[int, str], list[Found]] = defaultdict(list)
    for each in found:
        at = next((each.captures[name] for name in pattern.report.at if name in each.captures), each.whole)
        groups[at.line, filled(pattern.report.subject, each.values)].append(each)
    return [_hit(rule, pattern, path, text, place, group) for place, group in groups.items()]


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """`text` with edits that are in order and do not overlap."""
    parts = []
    position = 0
    for edit in edits:
        parts += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*parts, text[position:]])


def without_overlaps(edits: Iterable[Edit]) -> list[Edit]:
    """The edits in order. Of two that overlap, the outer or earlier one stays."""
    kept: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if not kept or edit.start >= kept[-1].end:
            kept.append(edit)
    return kept


def damage_in(path: str, text: str) -> int:
    """At how many places the file does not parse."""
    code = code_of(path, text)
    if code and code.language == "xml":
        from redline.syntax.parsing import damaged_lines, parse

        return len(damaged_lines(parse("xml", text)))
    return code.count_damage() if code and code.language in SEARCHABLE_LANGUAGES else 0


def _attributes(rule: Rule, pattern: Rule) -> list[str]:
    """The placeholders that only the program can fill."""
    asking = (rule, pattern) if pattern.where or pattern.report != Reporting() else ()
    return list(dict.fromkeys(each[2] for one in asking for each in placeholders_in(one) if each[2]))


def _hit(rule: Rule, pattern: Rule, path: str, text: str, place: tuple[int, str], group: list[Found]) -> Hit:
    first, report = group[0], pattern.report
    last = max((each.whole for each in group), key=lambda whole: whole.end)
    edits = [each.edit for each in group if each.edit]
    replacement = None
    if len(edits) == len(group):
        start = text.rfind("\n", 0, first.whole.start) + 1
        end = text.find("\n", last.end - 1) + 1 or len(text)
        shifted = [Edit(edit.start - start, edit.end - start, edit.text) for edit in without_overlaps(edits)]
        replacement = apply_edits(text[start:end], shifted).removesuffix("\n")

    def message(name: str) -> Message:
        lent = "" if name in rule.messages else pattern.messages.get(name, pattern.message)
        return Message(name, tuple(first.values.items()), lent)

    shown = [(first.captures[name], said) for name, said in report.evidence.items() if name in first.captures]
    return Hit(
        path=path,
        line=place[0],
        end_line=place[0] if report.at else last.end_line,
        message=message(first.message),
        replacement=replacement,
        evidence=(*(Note(path, capture.line, message(said)) for capture, said in shown), *first.notes),
        subject=place[1],
        key=filled(report.key, first.values),
    )
