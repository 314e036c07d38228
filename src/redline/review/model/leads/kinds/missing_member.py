"""A list, an enum or a type got a new member, and code that names its other members does not name it."""

import re
from collections.abc import Iterator
from functools import lru_cache

from redline.findings import Lead
from redline.review.model.leads.comparison import Edit, code_rows, quoted
from redline.review.model.listing import Listing, Place, Row, indent_of
from redline.review.model.words import is_distinctive, is_import, parts_of, words_in

RANK = 3

# `NAME,` and `NAME(1),` and `"name",` and `| "name"` and `name: value` and `case NAME:` and `private T name;`
_MEMBER = re.compile(
    r"""\s*(?:(?:private|protected|public)\s+(?:[\w.<>\[\], ?]+\s)?|readonly\s+|case\s+(?:\w+\.)*|[|-]\s*)?"""
    r"""["']?([A-Za-z_][\w-]{2,})["']?\??"""
    r"""\s*(?:[,:;]|=(?!=)|$|(?<=[A-Z0-9])\(|(?<= )[\w.*\[\]]+\s*(?:`|//|$))"""
)
_CALL = re.compile(r"\w\($")
_WORD = re.compile(r"[A-Za-z_][\w-]*")
_ACCESSOR = ("get", "set", "is")
_MAX_PEERS = 8
_MIN_PEERS = 3
_MAX_LIST_LINES = 400
_MAX_FILES = 10
_MAX_NEW = 6
_MAX_ROWS = 200
_ROWS_BETWEEN_PEERS = 4
_ROWS_BETWEEN_CASES = 20
_SHARE_OF_PEERS = 0.75
_CASE = re.compile(r"\s*(?:\}\s*)?(?:case|elif|else if|if)\b")


def find(edit: Edit) -> Iterator[Lead]:
    old = {_member(row) for run in edit.runs for row in run.removed}
    lists: dict[Row, list[Row]] = {}
    added = [row for run in edit.runs for row in run.added if _member(row) and _member(row) not in old]
    for row in added[:_MAX_ROWS]:
        heading = next(iter(edit.listing.headings_of(row)), None)
        if heading and heading.mark == " " and not is_import(heading.text) and not _CALL.search(heading.text):
            lists.setdefault(heading, []).append(row)
    for heading, rows in lists.items():
        peers = _peers(edit.listing, heading, rows[0])
        new = [_member(row) for row in rows]
        if (
            len(peers) >= _MIN_PEERS
            and len(new) <= _MAX_NEW
            and (lacking := _lacking(edit, heading, peers, new))
        ):
            question = f"Other code names {quoted(peers[:2])} and their like, but not {quoted(new)}. Must it?"
            yield edit.lead(rows[0], question, lacking)


def _member(row: Row) -> str:
    found = _MEMBER.match(row.text[:200])
    return found[1] if found and found[1] not in ("else", "default", "break", "return", "try", "pass") else ""


def _peers(listing: Listing, heading: Row, new: Row) -> list[str]:
    """The nearest members that were there before, if the lines around are a list at all."""
    inside = code_rows(listing.item_at(heading, _MAX_LIST_LINES)[1:])
    level = [row for row in inside if indent_of(row.text) == indent_of(new.text) and _WORD.search(row.text)]
    members = [row for row in level if _member(row) and _member(row).isupper() == _member(new).isupper()]
    # In a function, only cases and lists of strings: arguments and keys differ from call to call.
    if listing.block_of(new).is_function and not new.text.lstrip().startswith(("case ", '"', "'")):
        return []
    nearest = sorted((row for row in members if row.mark == " "), key=lambda row: abs(row.line - new.line))
    return list(dict.fromkeys(map(_member, nearest)))[:_MAX_PEERS]


def _lacking(edit: Edit, heading: Row, peers: list[str], new: list[str]) -> list[Place]:
    """A place in each file that lists nearly all the peers close together, and none of the new members."""
    sources = edit.sources
    is_telling = sum(is_distinctive(each) or each.isupper() for each in peers) >= _MIN_PEERS - 1
    owner = [name for name in words_in(heading.text) if name[0].isupper()]
    rarest = sorted(peers, key=sources.count_containing)[:_MIN_PEERS]
    getters = [f"get{each[0].upper()}{each[1:]}" for each in rarest]
    paths = [*sources.containing(rarest, edit.path), *sources.containing(getters, edit.path)]
    own = {row.line for row in edit.listing.item_at(heading, _MAX_LIST_LINES)}
    wanted, absent = set(map(_plain, peers)), set(map(_plain, new))
    found = []
    for path in dict.fromkeys(paths) if len(paths) <= _MAX_FILES else [edit.path]:
        listing = sources.listing(path)
        if listing is None or sources.is_peripheral(path):
            continue
        # Common words such as `id` and `name` count only where their owner is named.
        if not is_telling and not any(name in listing.text for name in owner):
            continue
        rows = [row for row in code_rows(listing.present) if path != edit.path or row.line not in own]
        if not absent.isdisjoint(_plain(word) for row in rows for word in _WORD.findall(row.text[:400])):
            continue
        for cluster in _clusters(rows, wanted):
            named = {_plain(word) for row in cluster for word in _WORD.findall(row.text)}
            if len(named & wanted) >= max(_MIN_PEERS, _SHARE_OF_PEERS * len(wanted)):
                found.append(Place(listing, cluster[len(cluster) // 2]))
                break
    return found


def _clusters(rows: list[Row], words: set[str]) -> list[list[Row]]:
    clusters: list[list[Row]] = []
    last = 0
    for at, row in enumerate(rows):
        if not is_import(row.text) and not words.isdisjoint(map(_plain, _WORD.findall(row.text[:400]))):
            if not clusters or at - last > (
                _ROWS_BETWEEN_CASES if _CASE.match(row.text) else _ROWS_BETWEEN_PEERS
            ):
                clusters.append([])
            clusters[-1].append(row)
            last = at
    return clusters


@lru_cache(maxsize=65_536)
def _plain(name: str) -> str:
    """Equal for `user_name`, `userName` and `getUserName`."""
    parts = parts_of(name)
    return "".join(parts[1:] if len(parts) > 1 and parts[0] in _ACCESSOR else parts)
