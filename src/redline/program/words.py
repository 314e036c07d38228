"""Which files contain an identifier, answered from hashes: nothing is parsed and no word is stored."""

import re
import struct
import sys
from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from zlib import crc32

from redline.regexes import lazy_regex

_HASH = struct.Struct("<I")
_WORD_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
_SEPARATE_WORDS = bytes(byte if byte in _WORD_CHARACTERS else ord(" ") for byte in range(256))
_CLASS_KEYWORDS = frozenset({b"class", b"interface", b"enum", b"record"})
_DECLARING_KEYWORDS = _CLASS_KEYWORDS | {b"type", b"def", b"func", b"function"}
_CLASS_LITERAL = lazy_regex(r"\.class(?=\s*+[).,;}])")
# A pattern that starts with a letter is searched for far sooner than one that starts with a space.
_DECLARATIONS = {word: re.compile(rb"%b(?<= %b)(?= ++(\w++))" % (word, word)) for word in _DECLARING_KEYWORDS}
_CLASS_HEADER = lazy_regex(r"\w++\s++[\w$]++((?://.{0,200}+|[^{;]){0,1000}+)")
_BELOW_SURROGATES = bytes(byte % 0xD8 for byte in range(256))
_DECLARED = b"declared "
_EXTENDED = b"extended "
_RENAMED = b"renamed "
_PACKAGE = b"package "
_PACKAGE_LINE = lazy_regex(r"package\s([\w$.\s]{1,300}+);")
# What follows a Python class's colon is its body, and the arguments of a supertype are no supertypes.
_NO_SUPERTYPE = lazy_regex(r"(?s:\A\s*+:.*+|(?<=[)\]]):.*+)|<[^<>]*+>")
_AS = lazy_regex(rb" as ")
_REQUIRED = lazy_regex(r"\{[^{}]*+\}(?=\s*+=\s*+require\b)|require\([^()]*+\)\.\w++")
# Up to this many candidates, asking each file is quicker than searching all.
_FEW_FILES = 100


def words_in(text: str) -> list[bytes]:
    """The ASCII runs of each identifier. A query is cut the same way, so it finds more files, never fewer."""
    return _spaced(text).split()


def _spaced(text: str) -> bytes:
    return text.encode(errors="replace").translate(_SEPARATE_WORDS)


def hash_words(text: str) -> bytes:
    """The count and hashes of the names that a file declares, extends or renames, then those of its words."""
    # The word after `Order.class` is no declaration, so a filler takes its place.
    spaced = _spaced(" " + _CLASS_LITERAL.sub(".class 0", text))
    distinct = set(spaced.split())
    names = {_EXTENDED + word for word in words_in(" ".join(_class_headers(text, distinct)))}
    for keyword in distinct & _DECLARING_KEYWORDS:
        names.update([_DECLARED + name for name in _DECLARATIONS[keyword].findall(spaced)])
    if b"as" in distinct:
        ends = [found.start() for found in _AS.finditer(spaced)]
        names.update(
            [_RENAMED + word for end in ends for word in spaced[max(0, end - 200) : end].rsplit(None, 1)[-1:]]
        )
    if b"package" in distinct:
        # An empty name stands for a package that could not be read here.
        packages = _PACKAGE_LINE.findall(text) or [""]
        names.update([_PACKAGE + "".join(name.split()).encode() for name in packages])
    if b"require" in distinct:
        names.update([_RENAMED + word for word in words_in(" ".join(_REQUIRED.findall(text)))])
    hashes = [*map(crc32, names), *map(crc32, distinct)]
    return struct.pack(f"<{len(hashes) + 1}I", len(names), *hashes)


def _class_headers(text: str, words: set[bytes]) -> Iterator[str]:
    """What follows each keyword that may start a class, up to its body."""
    for keyword in words & _CLASS_KEYWORDS:
        position = text.find(keyword.decode())
        while position >= 0:
            if header := _CLASS_HEADER.match(text, position):
                yield _NO_SUPERTYPE.sub(" ", header[1])
            position = text.find(keyword.decode(), position + 1)


class _Hashes:
    """Those of many files, end to end, so that one look-up is one search."""

    def __init__(self, paths: list[str], hashes: Sequence[bytes]) -> None:
        self._paths = paths
        self._hashes = b"".join(hashes)
        self._initials = _initials(self._hashes)
        self._ends = list(accumulate(map(len, hashes)))
        self._found: dict[bytes, frozenset[str]] = {}

    def containing(self, word: bytes) -> frozenset[str]:
        if word not in self._found:
            needle = _HASH.pack(crc32(word))
            initial = _initials(needle)
            paths = []
            position = self._initials.find(initial)
            while position >= 0:
                offset = position * _HASH.size
                if self._hashes.startswith(needle, offset):
                    paths.append(self._paths[bisect_right(self._ends, offset)])
                position = self._initials.find(initial, position + 1)
            self._found[word] = frozenset(paths)
        return self._found[word]


class _UpdatedHashes(_Hashes):
    """Those of a few files, in place of the `outdated` ones among many that have been searched before."""

    def __init__(self, earlier: _Hashes, outdated: set[str], new: _Hashes) -> None:
        self._earlier, self._outdated, self._new = earlier, outdated, new
        self._found = {}

    def containing(self, word: bytes) -> frozenset[str]:
        if word not in self._found:
            found, new = self._earlier.containing(word), self._new.containing(word)
            self._found[word] = found if found & self._outdated == new else (found - self._outdated) | new
        return self._found[word]


def _initials(hashes: bytes) -> str:
    """A character made from the start of each hash. One character is found far sooner than four bytes."""
    units = bytearray(len(hashes) // 2)
    units[0::2] = hashes[0 :: _HASH.size]
    units[1::2] = hashes[1 :: _HASH.size].translate(_BELOW_SURROGATES)
    return units.decode("utf-16-le")


class WordTable:
    def __init__(self, hashes: Mapping[str, bytes]) -> None:
        self._by_path = hashes

    def updated(self, outdated: set[str], hashes: Mapping[str, bytes]) -> "WordTable":
        """A table without the `outdated` files and with those of `hashes`. It shares this one's searches."""
        return _UpdatedTable(self, outdated, WordTable(hashes)) if outdated else self

    def mentioning(self, words: list[bytes], among: Collection[str] | None = None) -> Collection[str]:
        is_few = among is not None and len(among) <= _FEW_FILES
        found: Collection[str] | None = self._by_path.keys() & (among or ()) if is_few else None
        # A longer word is a rarer one, and leaves few files to ask about the others.
        for word in sorted(words, key=len, reverse=True):
            if found is None:
                found = self._words.containing(word)
            elif len(found) > _FEW_FILES:
                found = self._words.containing(word).intersection(found)
            else:
                needle = _HASH.pack(crc32(word))
                found = [path for path in found if needle in self._by_path[path]]
        found = self._by_path.keys() if found is None else found
        return found if among is None or is_few else set(found).intersection(among)

    def words_among(self, words: Iterable[str]) -> set[str]:
        return {word for word in words if crc32(word.encode()) in self._vocabulary}

    def declaring(self, name: str) -> Iterable[str]:
        return self._naming(_DECLARED, name)

    def extending(self, name: str) -> Iterable[str]:
        return self._naming(_EXTENDED, name)

    def in_package(self, name: str) -> frozenset[str]:
        return self._names.containing(_PACKAGE + name.encode())

    def renaming(self, name: str) -> Iterable[str]:
        return self._naming(_RENAMED, name)

    def _naming(self, role: bytes, name: str) -> Iterable[str]:
        words = words_in(name)
        return self._names.containing(role + words[0]) if words and name.isascii() else self.mentioning(words)

    @cached_property
    def _vocabulary(self) -> set[int]:
        hashes = array("I", b"".join(self._by_path.values()))
        if sys.byteorder == "big":
            hashes.byteswap()
        return set(hashes)

    @cached_property
    def _words(self) -> _Hashes:
        return _Hashes(list(self._by_path), list(self._by_path.values()))

    @cached_property
    def _names(self) -> _Hashes:
        names = [each[: _HASH.size * (_HASH.unpack_from(each)[0] + 1)] for each in self._by_path.values()]
        return _Hashes(list(self._by_path), names)


class _UpdatedTable(WordTable):
    def __init__(self, earlier: WordTable, outdated: set[str], new: WordTable) -> None:
        hashes = dict(earlier._by_path)
        for path in outdated:
            hashes.pop(path, None)
        hashes.update(new._by_path)
        super().__init__(hashes)
        self._earlier, self._outdated, self._new = earlier, outdated, new

    @cached_property
    def _words(self) -> _Hashes:
        return _UpdatedHashes(self._earlier._words, self._outdated, self._new._words)

    @cached_property
    def _names(self) -> _Hashes:
        return _UpdatedHashes(self._earlier._names, self._outdated, self._new._names)
