"""The modules and the URLs that each script spells. They are found without parsing, and cached by content."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from zlib import crc32

from msgspec import Struct, msgpack

from redline.cache import Cache, code_version
from redline.program.index import Index
from redline.regexes import lazy_regex
from redline.syntax.bundles import is_bundle, may_be_bundle

_MODULE = lazy_regex(
    r"""(?:from|import|require)\s*+\(?\s*+(?:/\*[^*\n]*+\*/\s*+)?['"]([\w@~.$#][^'"\s:]*+)['"]"""
)
_EXPORTS_ALL = lazy_regex(r"export\s*+\*")
_EXPORTS_NAMES = lazy_regex(
    r"export(?:s\b|\s*+(?:type\s*+)?[{*=/]|\s++default\s++(?:/|[\w$]++(?![ \t]*+[\w$({<])))"
)
# The first two alternatives pass over imports and attributes.
_FRAGMENT = lazy_regex(r"""(?:from |import\()['"].*|="\w++"|['"`/}]([\w.-]++(?:/[\w.-]++)*+)(?=['"`/?#$])""")
_MOUNT_POINT = lazy_regex(r"(\w+-)?api|v\d+|rest|backend|proxy")


class Outline(Struct, frozen=True, array_like=True):
    modules: list[str]
    exports_all: bool
    """It has an `export *`."""
    exports_names: bool
    """It exports in a form that may pass on an import."""
    segments: frozenset[int]
    """See `segment_hash`. Only hashes, since any string may be a secret."""
    is_bundle: bool = False
    """It is a built library. The other fields are then empty."""


def is_mount_point(segment: str) -> bool:
    """Such as `api` and `v1`, which may be on one end only."""
    return _MOUNT_POINT.fullmatch(segment) is not None


def segment_hash(before: str | None, segment: str) -> int:
    """The hash of a segment after `before`: "" for the start or a mount point, None for any segment."""
    return crc32(f"{before}/{segment}".encode(errors="replace"))


class Outlines:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._known: dict[str, Outline] = {}

    def of(self, paths: Iterable[str]) -> dict[str, Outline]:
        paths, entries = list(paths), self._index.snapshot.entries
        keys = {
            path: f"{self._version} {may_be_bundle(path)} {entries[path].content_id}"
            for path in paths
            if path not in self._known
        }
        stored, built = self._cache.get_many(keys.values()), {}
        for path, key in keys.items():
            if key in stored:
                self._known[path] = msgpack.decode(stored[key], type=Outline)
            else:
                self._known[path] = _outline(path, self._index.text(path))
                if path not in self._index.failures:
                    built[key] = msgpack.encode(self._known[path])
        self._cache.put_many(built)
        return {path: self._known[path] for path in paths}

    @cached_property
    def _cache(self) -> Cache:
        return self._index.cache("outlines")

    @cached_property
    def _version(self) -> str:
        return " ".join([code_version("analysis/shapes", "syntax"), *self._index.snapshot.encodings])


def _outline(path: str, text: str) -> Outline:
    if is_bundle(path, text):
        return Outline([], False, False, frozenset(), is_bundle=True)
    segments = set()
    for fragment in set(_FRAGMENT.findall(text)):
        for before, segment in pairwise(["", *fragment.split("/")]):
            is_resource = not is_mount_point(before) and "." not in before
            segments |= {segment_hash(None, segment), segment_hash(before if is_resource else "", segment)}
    exports = bool(_EXPORTS_ALL.search(text)), bool(_EXPORTS_NAMES.search(text))
    return Outline(sorted(set(_MODULE.findall(text))), *exports, frozenset(segments))
