"""A rule's `layers` and `forbid`: which packages and directories may not depend on which."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from redline.errors import did_you_mean
from redline.git.snapshot import Snapshot
from redline.program.dependencies import module_of
from redline.program.files import LANGUAGES
from redline.syntax.languages import language_of

_LIBRARY = re.compile(r"library\s*[:： ]\s*(\S+)")
_ARROW = re.compile(r"\s*(?:-+>|=>|→|:\s)\s*")
_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)\s*;", re.MULTILINE)


class LayerError(ValueError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Layer(Struct, frozen=True):
    name: str
    places: tuple[str, ...]
    """Packages and directories; `!` excludes one."""
    is_library: bool = False

    def fit(self, module: Sequence[str]) -> tuple[int, int] | None:
        """How deep in the module's name a place ends, and how long that place is. None outside the layer."""
        name = "".join(f"/{step}" for step in module) + "/"
        if any(_form(place[1:]).match(name) for place in self.places if place.startswith("!")):
            return None
        matches = (_form(place).match(name) for place in self.places if not place.startswith("!"))
        return max(((each.end(1), len(each[1])) for each in matches if each), default=None)

    def holds_library(self, name: str) -> bool:
        start = re.escape(re.sub(r"[./][.*]*$", "", self.name)).replace(r"\*", "[^./]*")
        return re.match(rf"{start}(?:[./]|$)", name) is not None


class Architecture(Struct, frozen=True):
    layers: tuple[Layer, ...]
    """From the top down."""
    forbidden: tuple[tuple[Layer, Layer], ...]

    def layer_of(self, module: Sequence[str]) -> Layer | None:
        """Of several, the one that is named nearest to the file."""
        fits = [(fit, -at) for at, layer in enumerate(self.layers) if (fit := layer.fit(module))]
        return self.layers[-max(fits)[1]] if fits else None

    def holds(self, layer: Layer, module: Sequence[str]) -> bool:
        return self.layer_of(module) is layer if layer in self.layers else layer.fit(module) is not None

    def barred_for(self, module: Sequence[str]) -> list[tuple[Layer, Layer]]:
        """Each layer that this module may not use, after the module's own layer for which that holds."""
        pairs = [
            (source, target)
            for source, target in self.forbidden
            if self.holds(source, module)
            and (target.is_library or not self._is_within(module, source, target))
        ]
        own = self.layer_of(module)
        return pairs + [(own, above) for above in self.layers[: self.layers.index(own)]] if own else pairs

    def _is_within(self, module: Sequence[str], source: Layer, target: Layer) -> bool:
        """With `shop: shop.internal`, the inner package may use itself."""
        return self.holds(target, module) and (target.fit(module) or ()) >= (source.fit(module) or ())


def read_architecture(options: dict[str, Any]) -> Architecture:
    """Raises LayerError."""
    stated = options.get("layers") or {}
    if isinstance(stated, str):
        stated = list(_texts("layers", re.split(r"[,，]|-*>|→", stated.strip("[]"))))
    layers = {}
    for entry in stated if isinstance(stated, list) else [stated]:
        places = () if isinstance(entry, dict) else _texts("layers", entry)
        for name, value in entry.items() if isinstance(entry, dict) else [(", ".join(places), list(places))]:
            layers[name] = Layer(name, _texts("layers", value))

    def layer(name: str) -> Layer:
        library = _LIBRARY.fullmatch(name)
        return Layer(library[1], (), is_library=True) if library else layers.get(name) or Layer(name, (name,))

    forbidden = [(layer(source), layer(target)) for source, target in _pairs(options.get("forbid") or [])]
    for source, target in forbidden:
        if source.is_library or source == target:
            raise LayerError("forbid", f"`{source.name}` cannot be kept from using `{target.name}`")
    if any(_LIBRARY.fullmatch(place) for each in layers.values() for place in each.places):
        raise LayerError("layers", "a library is no layer. Name it in `forbid`.")
    if not forbidden and len(layers) < 2:
        raise LayerError(
            "layers", "it forbids nothing. Give two layers or more, the top one first, or `forbid`."
        )
    return Architecture(tuple(layers.values()), tuple(forbidden))


def check_places(architecture: Architecture, snapshot: Snapshot) -> None:
    """Raises LayerError for a package or a directory that has no source file."""
    paths = [
        path for path in snapshot.entries if language_of(path) in LANGUAGES and language_of(path) != "xml"
    ]
    named = [("layers", layer) for layer in architecture.layers]
    named += [("forbid", layer) for pair in architecture.forbidden for layer in pair]
    for key, layer in named:
        for place in (place for place in layer.places if not place.startswith("!")):
            if not any(map(Layer(place, (place,)).fit, _modules(paths, snapshot))):
                raise LayerError(
                    key, f"`{place}` matches no source file.{_hint(key, place, architecture, paths)}"
                )


def _modules(paths: list[str], snapshot: Snapshot) -> Iterator[tuple[str, ...]]:
    """First by their paths, which needs no reading."""
    yield from map(module_of, paths)
    for path in paths:
        if language_of(path) == "java" and (package := _PACKAGE.search(snapshot.start_of(path))):
            yield module_of(path, package[1])


def _hint(key: str, place: str, architecture: Architecture, paths: list[str]) -> str:
    separator = "/" if "/" in place else "."
    size = place.count(separator) + 1
    directories = {tuple(path.split("/")[:-1]) for path in paths}
    known = {separator.join(steps[at : at + size]) for steps in directories for at in range(len(steps))}
    hint = did_you_mean(place, {*known, *(layer.name for layer in architecture.layers)} - {place})
    return hint + (f" If it is a library, write `library:{place}`." if key == "forbid" else "")


def _pairs(stated: Any) -> Iterator[tuple[str, str]]:
    for entry in stated if isinstance(stated, list) else [stated]:
        if isinstance(entry, dict) and set(entry) == {"from", "to"}:
            sides: Iterable[Sequence[Any]] = [(entry["from"], entry["to"])]
        elif isinstance(entry, dict):
            sides = entry.items()
        elif len(parts := _ARROW.split(str(entry))) == 2:
            sides = [parts]
        else:
            raise LayerError("forbid", "write each as `controller: mapper`, with a list for several")
        for sources, targets in sides:
            yield from (
                (one, other) for one in _texts("forbid", sources) for other in _texts("forbid", targets)
            )


def _texts(key: str, value: Any) -> tuple[str, ...]:
    texts = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and list(item) == ["library"]:
            texts += [f"library:{name}" for name in _texts(key, item["library"])]
        elif isinstance(item, str):
            texts += [
                text.strip() for text in re.split(r"[,，](?![^{]*\})", item.strip("[]")) if text.strip()
            ]
        else:
            raise LayerError(key, "each must be a package or a directory, or a list of them")
    if not texts:
        raise LayerError(key, "each must name a package or a directory")
    return tuple(texts)


@lru_cache(maxsize=1024)
def _form(place: str) -> re.Pattern[str]:
    """Its group is the last run of steps that the place names, in a name such as `/src/shop/web/Order/`."""
    place = re.sub(r"^@/", "src/", place.replace("\\", "/"))
    start = "" if place.startswith(("/", "./")) else ".*"
    if "/" not in place and language_of(place) not in LANGUAGES:
        place = place.replace("..", ".**.").replace(".", "/")
    elif language_of(place) in LANGUAGES:
        place = "/".join(module_of(place))
    steps = [step for step in place.split("/") if step not in ("", ".")]
    while len(steps) > 1 and steps[-1] in ("*", "**"):
        steps.pop()
    while len(steps) > 1 and steps[0] == "**":
        steps.pop(0)
        start = ".*"

    def form(step: str) -> str:
        text = re.sub(r"(?:\\\*)+", "[^/]*", re.escape(step))
        return "/" + re.sub(r"\\\{(.*?)\\\}", lambda found: f"(?:{found[1].replace(',', '|')})", text)

    body = "".join("(?:/[^/]+)*" if step == "**" else form(step) for step in steps)
    return re.compile(f"{start}({body})/")
