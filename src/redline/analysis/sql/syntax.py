"""Faults that a statement's tokens show. sqlglot forgives some of them, and names the place of none."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from redline.analysis.sql.model import Fault
from redline.analysis.sql.tokens import Token, listed, plain

_END = ";"
_CLAUSE_ENDS = {")", _END, "where", "order", "group", "having", "limit", "union"}
_CANNOT_FOLLOW = {
    ",": {",", "from", "set", "and", "or", *_CLAUSE_ENDS},
    "(": {",", "and", "or"},
    "select": {","},
    "set": {",", "and"},
    "where": {",", "and", "or", *_CLAUSE_ENDS},
    "and": {",", "and", "or", *_CLAUSE_ENDS},
    "or": {",", "and", "or", *_CLAUSE_ENDS},
}
_COMPARISONS = {"=", "<", ">", "<=", ">=", "<>", "!=", "like", "in", "is", "between"}
_CLAUSES = {"select", "from", "join", "on", "where", "set", "update", "having", "by", "values", "limit"}
_STARTS = {*_CLAUSES, "union", _END}
_FULL_WIDTH = "，（）；"


def fault_at(token: Token, kind: str, message: str, /, **values: str) -> Fault:
    return Fault(kind, message, token.path, token.line, values)


def syntax_fault(tokens: list[Token], parses: Callable[[list[Token]], bool]) -> Fault | None:
    """The first. What some dialect may allow counts only if the statement `parses` once that is mended."""

    def is_mended(start: int, stop: int, text: str) -> bool:
        mended = [*tokens[:start], Token("sign", text, text, "", 0), *tokens[stop:]]
        return not parses(tokens) and parses(mended)

    end = Token("sign", _END, _END, tokens[-1].path, tokens[-1].line)
    padded = [*tokens, end, end, end, end]
    clauses = [""]
    opened: list[Token] = []
    for position, (token, after) in enumerate(pairwise(padded[:-3])):
        key = token.key
        if key in _CANNOT_FOLLOW and after.key in _CANNOT_FOLLOW[key] and _is_keyword(padded, position + 1):
            extra = after if after.key in (",", "and", "or") and key != "," else token
            other = token if extra is after else after
            message = "last" if other is end else "after" if extra is after else "before"
            return fault_at(extra, "syntax", message, word=extra.key.upper(), other=other.key.upper())
        if token.kind == "sign" and key in _FULL_WIDTH:
            return fault_at(token, "syntax", "full_width", word=key)
        if key == "(":
            opened.append(token)
            clauses.append("")
        elif key == ")" and opened:
            opened.pop()
            clauses.pop()
        elif key == ")" and not _is_spliced(tokens):
            return fault_at(token, "syntax", "bracket", word=key)
        elif key == "where" == clauses[-1] and is_mended(position, position + 1, "and"):
            return fault_at(token, "syntax", "second_where")
        elif key in ("and", "or") and clauses[-1] == "from" and not _is_spliced(tokens):
            if is_mended(position, position + 1, "where"):
                return fault_at(token, "syntax", "no_where", word=key.upper())
        elif key == "," and clauses[-1] == "where" and is_mended(position, position + 1, "and"):
            return fault_at(token, "syntax", "comma_for_and")
        elif key == "and" and clauses[-1] == "set" and not any(each.key == "case" for each in tokens):
            is_plain = padded[position - 1].kind == "parameter" or padded[position - 2].key == "="
            if is_plain and _starts_comparison(padded, position + 1):
                return fault_at(token, "syntax", "and_for_comma")
        elif key in _CLAUSES or key == _END:
            clauses[-1] = key
        if token.ends_operand and _lacks_separator(padded, position, clauses[-1]):
            is_condition = clauses[-1] in ("where", "on", "having")
            # The same slip may recur, so that one repair is not enough.
            is_plain = token.kind == "parameter" and not parses(tokens)
            if is_plain or is_mended(position + 1, position + 1, "and" if is_condition else ","):
                place, message = (after, "no_and") if is_condition else (token, "no_comma")
                return fault_at(place, "syntax", message)
    return fault_at(opened[0], "syntax", "bracket", word="(") if opened and not _is_spliced(tokens) else None


def _is_spliced(tokens: list[Token]) -> bool:
    return any(each.kind == "splice" for each in tokens)


def _is_keyword(tokens: list[Token], position: int) -> bool:
    """Some databases let a column be called `order`, `group` or `limit`."""
    key, after = tokens[position].key, tokens[position + 1]
    if key in ("order", "group"):
        return after.key == "by"
    return key != "limit" or after.kind in ("number", "parameter")


def _starts_comparison(tokens: list[Token], position: int) -> bool:
    length = 3 if tokens[position + 1].key == "." else 1
    return tokens[position].is_name and tokens[position + length].key in _COMPARISONS


def _lacks_separator(tokens: list[Token], position: int, clause: str) -> bool:
    token, after = tokens[position], tokens[position + 1]
    if token.kind == after.kind == "parameter":
        return True
    if not after.is_name or tokens[position - 1].key == "interval":
        return False
    if clause == "select":
        return tokens[position - 1].key in (",", ".", "select") and tokens[position + 2].key == "."
    return clause in ("set", "update", "where", "on", "having") and _starts_comparison(tokens, position + 1)


def insert_faults(tokens: list[Token]) -> Iterator[Fault]:
    """Lists of different lengths in `INSERT INTO t (...) VALUES (...)`."""
    keys = [each.key for each in tokens]
    if keys[0] not in ("insert", "replace") or "(" not in keys:
        return
    columns, end = listed(tokens, keys.index("(") + 1)
    if keys[end + 1 : end + 3] not in (["values", "("], ["value", "("]):
        return
    for column in columns:
        if len(column) == 2 and all(each.is_name for each in column):
            yield fault_at(column[0], "syntax", "no_comma")
            return
    start = end + 2
    while keys[start : start + 1] == ["("]:
        values, stop = listed(tokens, start + 1)
        is_open = any(
            each.is_separator for each in tokens[:end] + tokens[start + 1 : stop] if each.key == ","
        )
        # A loop that gives whole rows inside one pair of brackets does make too many values.
        has_rows = len(columns) == len({each[0] for each in values if each}) > 1 and not _repeats(columns)
        is_open = is_open and _repeats(columns + values) and not has_rows
        is_open |= any(len(each) == 1 and each[0].kind == "splice" for each in (*columns, *values))
        if len(values) != len(columns) and not is_open:
            counts = {"columns": str(len(columns)), "values": str(len(values))}
            yield fault_at(_unmatched(columns, values) or tokens[start], "insert-count", "", **counts)
        start = stop + 2 if keys[stop + 1 : stop + 2] == [","] else len(keys)


def _repeats(items: list[list[Token]]) -> bool:
    """Whether a loop makes the items of a list, so that their number is not known."""
    firsts = [each[0] for each in items if each]
    return len(set(firsts)) < len(firsts)


def _unmatched(columns: list[list[Token]], values: list[list[Token]]) -> Token | None:
    """The one column or parameter that has no namesake in the other list."""
    names = {plain(each[-1].name): each[-1] for each in columns if each}
    bound = {plain(token.bound): token for each in values for token in each if token.bound}
    longer, other = (names, bound) if len(columns) > len(values) else (bound, names)
    spare = [token for name, token in longer.items() if name not in other]
    return spare[0] if len(spare) == 1 else None


def restricts_rows(tokens: list[Token]) -> bool:
    """Whether an UPDATE or a DELETE has, or may have, a condition that is more than `1 = 1`."""
    depth = 0
    for position, token in enumerate(tokens):
        depth += (token.key == "(") - (token.key == ")")
        if token.kind == "splice" or (not depth and token.key in ("join", "limit", "using", "top")):
            return True
        if token.key == "where" and not depth:
            return [each.key for each in tokens[position + 1 :] if each.key != _END] not in (
                ["1", "=", "1"],
                ["true"],
            )
    return False


def idle_parts(tokens: list[Token], is_dynamic: bool) -> Iterator[Fault]:
    """What a lenient parser reads, and a database refuses or ignores."""
    keys = [*(each.key for each in tokens), _END, _END]
    clauses, assigned = [""], set()
    for position, token in enumerate(tokens):
        key, after = token.key, keys[position + 1]
        if key == "(":
            clauses.append("")
        elif key == ")" and len(clauses) > 1:
            clauses.pop()
        elif key == "order" and after == "by" and clauses[-1] == "limit":
            yield fault_at(token, "syntax", "after", word="ORDER BY", other="LIMIT")
        elif key == "where" and clauses[-1] == "by":
            yield fault_at(token, "syntax", "after", word="WHERE", other="BY")
        elif token.bound and keys[position - 2 : position] == ["order", "by"] and after not in _COMPARISONS:
            yield fault_at(token, "arguments", "order", name=token.bound)
        elif key in "*+-" and clauses[-1] == "limit" and keys[position - 1] == ")" and "offset" not in keys:
            yield fault_at(token, "syntax", "after", word=key, other="LIMIT")
        elif key in ("count", "sum", "avg") and after == "(" and clauses[-1] == "where" and len(clauses) == 1:
            yield fault_at(token, "syntax", "aggregate", word=key.upper())
        elif clauses[-1] == "set" and after == "=" and keys[position - 1] in ("set", ",") and not is_dynamic:
            if key in assigned and keys[position + 2] != key:
                yield fault_at(token, "syntax", "assigned_twice", word=token.name)
            assigned.add(key)
        elif (
            key == "<"
            and after in ("if", "where", "foreach")
            and keys[position + 2] in ("test", ">", "collection")
        ):
            yield fault_at(token, "syntax", "no_script", word=after)
            return
        if key in _STARTS and _is_keyword([*tokens[position : position + 2], token], 0):
            clauses[-1] = key
            assigned = set() if key == "set" else assigned
