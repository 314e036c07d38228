"""What a rule about a whole file or the repository needs to see: imports, and the names of files."""

import posixpath
import re
from collections.abc import Sequence

from redline.review.model.excerpts import Excerpt, excerpt
from redline.review.model.listing import Listing
from redline.review.model.rendering import prompt
from redline.review.model.sources import Sources
from redline.review.model.words import is_import
from redline.text import some_of

_ABOUT_TOP_OF_FILE = re.compile(
    r"\b(?:import|depend|layer|package|header|licen[cs]e|copyright|librar)|导入|引入|依赖|引用|分层|包名|版权|文件头",
    re.IGNORECASE,
)
_ABOUT_FILES = re.compile(
    r"\b(?:tests?|files?|director(?:y|ies)|folders?|readme|changelog|migrations?|docs?|documentation)\b"
    r"|测试|文件|目录|文档|迁移",
    re.IGNORECASE,
)
_MAX_HEAD_LINES = 80
_LINES_WITHOUT_IMPORTS = 5
_MAX_NAMES = 12


def is_about_top_of_file(rule_text: str) -> bool:
    return _ABOUT_TOP_OF_FILE.search(rule_text) is not None


def is_about_files(rule_text: str) -> bool:
    return _ABOUT_FILES.search(rule_text) is not None


def top_of(listing: Listing) -> Excerpt:
    """Its header and imports."""
    head = listing.between(1, _MAX_HEAD_LINES)
    lines = [each.line for each in listing.facts.imports if not each.is_exported] if listing.facts else []
    lines += [row.line for row in head if is_import(row.text)]
    last = max((line for line in lines if line <= _MAX_HEAD_LINES), default=_LINES_WITHOUT_IMPORTS)
    return excerpt(listing, head[:last], 20)


def file_names(listings: Sequence[Listing], sources: Sources) -> list[str]:
    """The files that are named after these, such as their tests, and those that lie beside them."""
    entries = sources.index.snapshot.entries
    lines = []
    listings = [each for each in listings if each.facts and each.facts.language != "xml"][:_MAX_NAMES]
    for listing in listings:
        stem = listing.name.partition(".")[0]
        named = re.compile(
            rf"(?:^|/)(?:test_?)?{re.escape(stem)}(?:[._-]|Tests?\.|IT\.)[^/]*$", re.IGNORECASE
        )
        paths = [
            path
            for path in entries
            if stem in path
            and not path.endswith(f"/{listing.name}")
            and path != listing.path
            and named.search(path)
        ]
        related = some_of(sources.nearest(paths, listing.path), 4) if stem else ""
        lines.append(prompt("named_after", name=listing.name, paths=related or "-"))
    for directory in dict.fromkeys(posixpath.dirname(listing.path) for listing in listings):
        inside = (path for path in entries if path.rpartition("/")[0] == directory)
        names = [posixpath.basename(path) for path in sorted(filter(sources.is_readable, inside))]
        lines.append(f"{directory or '.'}/: {some_of(names, _MAX_NAMES)}")
    return [sources.mask(line) for line in lines]
