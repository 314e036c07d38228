"""What is known about contents, whichever snapshots hold them."""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from msgspec import msgpack

from redline.cache import Cache
from redline.program.facts import FileFacts
from redline.program.words import WordTable
from redline.secrets import KnownSecrets


class Memory:
    """The indexes of one review share it. It may serve one review after another, but never two at once.

    The key of a file's facts or words ends with its content id.
    """

    def __init__(self, cache_directory: Path | None) -> None:
        self.directory = cache_directory
        self.secrets: KnownSecrets | None = None
        self.stored_facts = Cache(cache_directory, "facts")
        self.stored_words = Cache(cache_directory, "words")
        self.caches: dict[str, Cache] = {}
        self.facts: dict[str, FileFacts | str | bytes] = {}
        """By key; a string says why the file cannot be analysed. Bytes are decoded when first asked for."""
        self.decoded: dict[str, FileFacts | str] = {}
        self.provisional: set[str] = set()
        """The keys of facts that hold for one review only: they rest on its secrets, or on a failed read."""
        self.words: dict[str, bytes] = {}
        self.word_tables: dict[tuple[str, str], tuple[WordTable, dict[str, str]]] = {}
        """By version and language, a table and the content id of each of its files."""
        self.unsaved: Collection[str] = ()
        """The ids of contents that will soon be replaced, and would only crowd the cache."""

    def start(self, secrets: KnownSecrets | None) -> None:
        """Begins a review."""
        self.secrets = secrets
        for key in self.provisional:
            self.facts.pop(key, None)
            self.decoded.pop(key, None)
        self.provisional.clear()

    def outcome(self, key: str) -> FileFacts | str:
        known = self.facts[key]
        if not isinstance(known, bytes):
            return known
        if key not in self.decoded:
            self.decoded[key] = self.decoder.decode(known)
        return self.decoded[key]

    def store(self, cache: Cache, values: Mapping[str, bytes]) -> None:
        unsaved = tuple(self.unsaved)
        cache.put_many({key: value for key, value in values.items() if not key.endswith(unsaved)})

    def forget(self, content_ids: Collection[str]) -> None:
        endings = tuple(content_ids)
        for known in (self.facts, self.decoded, self.words) if endings else ():
            for key in [key for key in known if key.endswith(endings)]:
                del known[key]

    @cached_property
    def decoder(self) -> "msgpack.Decoder[FileFacts | str]":
        return msgpack.Decoder(FileFacts | str)
