"""Reading one statement, in all the forms that it can take."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from msgspec.structs import replace

from redline.analysis.sql.model import Comparison, Fault, Statement
from redline.analysis.sql.syntax import fault_at, idle_parts, insert_faults, restricts_rows, syntax_fault
from redline.analysis.sql.templates import Branch, Template, Variant, tokens_in
from redline.analysis.sql.tokens import Token, plain
from redline.analysis.sql.trees import Tree
from redline.program.java.mybatis import paths_in, root_of

_VERBS = ("select", "insert", "replace", "update", "delete", "with", "(")
_LITERAL = re.compile(r"""'[^']*'|"[^"]*\"""")
_ASSIGNMENT = re.compile(r"([\w.]+)\s*=(?!=)")
_COMPARED = re.compile(
    r"([^\W\d][\w.]*)\s*(?:[!=]=|\s(?:eq|neq)\s)\s*'([^']?)'(?!\s*\.)|'([^']?)'\s*[!=]=\s*([^\W\d][\w.]*+)(?!\()"
)
_EITHER = re.compile(r"([\w.]+)\s*!=\s*null\s*(?:or|\|\|)\s*\1\s*!=\s*''")
_ABSENT = re.compile(r"([\w.]+)\s*==\s*null")
_MIXED = re.compile(r"([\w.]+)\s*!=\s*null\s*(?:and|&&)\s*([\w.]+)\s*!=\s*''")
_QUOTED_PARAMETER = re.compile(r"#\{[^{}]*\}|(?<=^')%?\?%?(?='$)")
_FEWEST_MATCHING_TESTS = 2


def read_statement(statement: Statement, template: Template) -> Statement:
    """Fills in a statement that has only its label and its place."""
    tokens = template.tokens
    statement.is_spliced = any(each.kind == "splice" for each in tokens)
    statement.parameters = list(dict.fromkeys(each.bound for each in tokens if each.bound))
    statement.placeholders = _positional(tokens)
    statement.faults += _quoted_parameters(tokens)
    _read_tests(statement, template.branches)
    variants = [each for each in template.variants() if each.tokens and each.tokens[0].key in _VERBS]
    statement.verb = variants[0].tokens[0].key if variants else ""
    statement.is_parsed = bool(variants)
    broken = None
    for variant in variants:
        tree = Tree(variant.tokens)
        if template.is_exact and not broken:
            broken = _broken(variant, tree, is_dynamic=bool(template.branches))
        if variant.is_full:
            statement.is_parsed &= bool(tree.roots)
            tree.add_to(statement)
            statement.faults += idle_parts(variant.tokens, is_dynamic=bool(template.branches))
    # An `<if>` that tests the wrong value is also why the lists of an INSERT differ.
    if broken and not (
        broken.kind == "insert-count" and any(each.message == "test" for each in statement.faults)
    ):
        statement.faults.append(broken)
    statement.is_parsed &= broken is None
    if template.is_exact:
        statement.faults += _unrestricted(variants, template.branches)
    if not any(each.kind == "precedence" for each in statement.faults):
        statement.faults += _stray_alternatives(template.branches, variants)
    statement.faults = list({repr(each): each for each in statement.faults}.values())
    statement.tables = list(dict.fromkeys(statement.tables))
    statement.columns = list(dict.fromkeys(statement.columns))
    statement.aliases = list(dict.fromkeys(statement.aliases))
    statement.pairings = list(dict.fromkeys(statement.pairings))
    return statement


def _broken(variant: Variant, tree: Tree, is_dynamic: bool) -> Fault | None:
    def parses(tokens: list[Token]) -> bool:
        return bool((tree if tokens is variant.tokens else Tree(tokens)).roots)

    fault = syntax_fault(variant.tokens, parses) or next(insert_faults(variant.tokens), None)
    if fault is None or not is_dynamic:
        return replace(fault, is_certain=True) if fault else None
    when = "all" if variant.is_full else "only" if variant.chosen else "none"
    tested = ", ".join(dict.fromkeys(paths_in(variant.chosen.test))) if variant.chosen else ""
    if variant.chosen and fault.kind == "insert-count":
        fault = replace(fault, path=variant.chosen.path, line=variant.chosen.line)
    return replace(fault, values=fault.values | {"when": when, "tested": tested})


def _unrestricted(variants: list[Variant], branches: list[Branch]) -> Iterator[Fault]:
    writes = [each for each in variants if each.tokens[0].key in ("update", "delete")]
    loose = [each for each in writes if not restricts_rows(each.tokens)]
    # MyBatis Generator's statements leave the condition to their caller.
    if not loose or any("_parameter" in each.test or "oredCriteria" in each.test for each in branches):
        return
    verb = loose[0].tokens[0]
    if len(loose) == len(writes):
        yield fault_at(verb, "no-where", "", verb=verb.key.upper())
    else:
        where = next((each for each in writes[0].tokens if each.key == "where"), verb)
        yield fault_at(where, "no-where", "vanishes", verb=verb.key.upper())


def _stray_alternatives(branches: list[Branch], variants: list[Variant]) -> Iterator[Fault]:
    """An OR without brackets in one of several `<if>`s, of which the others each add a condition with AND."""
    bodies = [each.body[0] for each in branches if len(each.body) == 1 and isinstance(each.body[0], list)]
    bodies = [each for each in bodies if each and each[0].key in ("and", "or")]
    loose = []
    for body in bodies:
        depths = accumulate((each.key in ("(", "case")) - (each.key in (")", "end")) for each in body)
        loose += [each for each, depth in zip(body, depths, strict=True) if each.key == "or" and not depth][
            :1
        ]
    if len(loose) == 1 and len(bodies) > _FEWEST_MATCHING_TESTS:
        full = (each.tokens for each in variants if each.is_full)
        if any(_is_unbracketed(loose[0], tokens) for tokens in full):
            yield fault_at(loose[0], "precedence", "")


def _is_unbracketed(token: Token, tokens: list[Token]) -> bool:
    """Whether it stands in no brackets but those of a subquery, wherever they open."""
    opened: list[str] = []
    for each, following in pairwise(tokens):
        if each is token:
            return not opened or opened[-1] in ("select", "with")
        if each.key == "(":
            opened.append(following.key)
        elif each.key == ")":
            del opened[-1:]
    return False


def _positional(tokens: list[Token]) -> int | None:
    marks = [each.key for each in tokens if each.kind == "parameter"]
    if any(each.kind == "splice" or each.key[0] in "@{" or each.bound for each in tokens):
        return None
    if numbers := [int(each[1:]) for each in marks if each[1:].isdigit()]:
        return max(numbers) if all(each[0] != ":" for each in marks) else None
    return marks.count("%s") or len(marks)


def _quoted_parameters(tokens: list[Token]) -> Iterator[Fault]:
    for token in tokens:
        is_text = token.kind in ("string", "comment") or token.text[0] == '"'
        if is_text and (found := _QUOTED_PARAMETER.search(token.text)) and found[0] != "?":
            message = "commented" if token.kind == "comment" else "quoted"
            line = token.line + token.text.count("\n", 0, found.start())
            yield Fault("arguments", message, token.path, line, {"name": found[0]})


def _read_tests(statement: Statement, branches: list[Branch]) -> None:
    for branch in branches:
        if assigned := _ASSIGNMENT.search(_LITERAL.sub("", branch.test)):
            statement.faults.append(Fault("test", "assigns", branch.path, branch.line, {"name": assigned[1]}))
        if either := _EITHER.fullmatch(branch.test.strip()):
            statement.faults.append(Fault("test", "either", branch.path, branch.line, {"name": either[1]}))
        bound = {each.bound for each in tokens_in(branch.body) if each.bound}
        if (absent := _ABSENT.fullmatch(branch.test.strip())) and absent[1] in bound:
            statement.faults.append(Fault("test", "absent", branch.path, branch.line, {"name": absent[1]}))
        if (
            (mixed := _MIXED.fullmatch(branch.test.strip()))
            and mixed[1] != mixed[2]
            and len(bound) == 1
            and bound < {mixed[1], mixed[2]}
            and not mixed[2].startswith(f"{mixed[1]}.")
        ):
            statement.faults.append(
                Fault("test", "mixed", branch.path, branch.line, {"name": mixed[1], "other": mixed[2]})
            )
        for name, measure in re.findall(r"([\w.]+)\.(length|size)\b", branch.test):
            statement.comparisons.append(Comparison(name, False, branch.path, branch.line, measure))
        for left, right_text, left_text, right in _COMPARED.findall(branch.test):
            is_empty = not (right_text or left_text)
            # `or status == 0` makes up for the fault.
            if not re.search(rf"{re.escape(left or right)}\s*==\s*(0|false)\b", branch.test):
                statement.comparisons.append(Comparison(left or right, is_empty, branch.path, branch.line))
    simple = [
        (branch, read[0], body, used)
        for branch in branches
        if branch.tests_presence and len(read := list(dict.fromkeys(paths_in(branch.test)))) == 1
        if len(branch.body) == 1
        and isinstance(branch.body[0], list)
        and (body := list(tokens_in(branch.body)))
        if len(used := {each.bound for each in body if each.bound}) == 1
        if not any(each.kind == "splice" for each in body)
    ]
    matching = [tested for _, tested, _, used in simple if tested in used]
    for branch, tested, body, (name,) in simple:
        around = [path for each in branch.lineage for path in paths_in(each.test)]
        if any(name.startswith(path) or path.startswith(f"{name}.") for path in around):
            continue
        names_column = any(each.is_name and plain(each.name) == plain(tested) for each in body)
        is_alike = ("." in name) == ("." in tested) and ("." not in name or root_of(name) == root_of(tested))
        is_derived = plain(tested) in plain(name) or plain(name) in plain(tested)
        is_pattern = tested in matching or len(matching) >= _FEWEST_MATCHING_TESTS
        if is_alike and not is_derived and (names_column or is_pattern):
            values = {"tested": tested, "name": name}
            statement.faults.append(Fault("wrong-parameter", "test", branch.path, branch.line, values))
