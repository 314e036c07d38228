"""Where a name is declared and used: by the resolver where it can tell, and else by the word."""

import posixpath
import re
from collections.abc import Sequence

from redline.program.facts import MODULE_CODE, FileFacts, Import
from redline.program.navigation import outline
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable, Location
from redline.program.walking import last_name
from redline.review.model.listing import Listing, Place
from redline.review.model.passages import Passage
from redline.review.model.sources import Sources
from redline.review.model.words import (
    code_of,
    is_comment,
    is_distinctive,
    is_import,
    is_keyword,
    references_in,
    whole_word,
)
from redline.syntax.languages import language_of

# These bound the files that one name costs, however common it is.
_MAX_FILES_PARSED = 12
_MAX_FILES_RESOLVED = 40
_MAX_FILES_SEARCHED = 16
_MAX_NAMESAKES = 2
_LISTED = re.compile(r"""[\w$\s,"']+""")
_OWN_OBJECT = ("this", "self", "cls")


class Names:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._index = sources.index
        self._outlines: dict[str, dict[str, list[Location]]] = {}
        self._declarations: dict[tuple[str, str | None, Listing], list[Location]] = {}
        self._functions: dict[str, dict[int, DeclaredFunction]] = {}
        self._callers: dict[DeclaredFunction, list[Place]] = {}

    def declared_in(self, path: str, name: str) -> list[Location]:
        if path not in self._outlines:
            self._outlines[path] = {}
            for each in outline(self._index, path) if self._sources.is_small_source(path) else ():
                if each.kind != "constructor":
                    self._outlines[path].setdefault(last_name(each.name), []).append(each)
        return self._outlines[path].get(name, [])

    def function_of(self, passage: Passage) -> DeclaredFunction | None:
        if passage.path not in self._functions:
            functions = self._index.resolver.functions_in(passage.path)
            self._functions[passage.path] = {
                each.function.line: each for each in functions if each.name != MODULE_CODE
            }
        return (
            self._functions[passage.path].get(passage.block.heading_line)
            if passage.block.is_function
            else None
        )

    def declarations(self, name: str, qualifier: str | None, listing: Listing) -> list[Location]:
        """What `qualifier.name` probably means in a file. Nothing, where that would be a guess."""
        key = (name, qualifier, listing)
        if key not in self._declarations:
            self._declarations[key] = [] if is_keyword(name) and qualifier is None else self._meant(*key)
        return self._declarations[key]

    def _meant(self, name: str, qualifier: str | None, listing: Listing) -> list[Location]:
        facts = listing.facts
        own = self.declared_in(listing.path, name)
        if facts is None or (own and qualifier in (None, *_OWN_OBJECT)):
            return own
        if qualifier != "" and (resolved := self._resolved(name, qualifier, listing.path)):
            return resolved
        imported = next((each for each in facts.imports if each.alias == (qualifier or name)), None)
        if imported:
            original = name if qualifier or imported.name in ("", "default") else imported.name
            found = self._among(original, self._imported_with(original, [imported], listing.path))
            return _of_owner(found, qualifier) or [each for each in found if "." not in each.name]
        if qualifier is None:
            return self._without_import(name, listing, facts)
        return self._member(name, qualifier, listing, facts, own)

    def _resolved(self, name: str, qualifier: str | None, path: str) -> list[Location]:
        match self._index.resolver.meaning(f"{qualifier}.{name}" if qualifier else name, path):
            case DeclaredType() | DeclaredFunction() as found:
                own_name = found.name
            case DeclaredVariable() as found:
                own_name = found.variable.name
            case _:
                return []
        namesakes = self.declared_in(found.path, own_name) if self._sources.is_readable(found.path) else []
        return _of_owner(namesakes, qualifier) or namesakes

    def named(self, written: str, near: str) -> list[Location]:
        """The declarations that a name such as `total` or `Order.total` may mean, the nearest first."""
        *qualifiers, name = re.split(r"[.#]|::", written)
        owner = qualifiers[-1] if qualifiers else None
        narrowed = self._sources.containing([name, owner], near) if owner else []
        found = self._among(name, narrowed, _MAX_FILES_RESOLVED)
        in_module = [each for each in found if owner in re.split(r"[/.]", each.path)]
        everywhere = [
            *self._sources.containing([name], near),
            *self._sources.nearest(self._index.declaring(name), near),
        ]
        return _of_owner(found, owner) or in_module or self._among(name, everywhere, _MAX_FILES_RESOLVED)

    def callers(self, function: DeclaredFunction) -> list[Place]:
        """The lines that call or hand on a function, the nearest first."""
        if function not in self._callers:
            places = self._resolved_callers(function)
            name = function.called_as
            if name.isidentifier() and (is_distinctive(name) or not places):
                owner = last_name(function.function.owner or "")
                mentions = self.uses(name, function.path, owner if owner != name else "")
                is_call = re.compile(rf"(?<![\w$]){re.escape(name)}\s*(?:<[^()]*>)?\(")
                may_be_passed = is_distinctive(name) and owner != name
                places += [
                    each
                    for each in mentions
                    if (may_be_passed or is_call.search(each.row.text))
                    and not self._calls_another(each, function)
                ]
            order = {path: rank for rank, path in enumerate(self._nearest(places, function.path))}
            lines = range(function.function.start_line, function.function.end_line + 1)
            outside = (each for each in places if each.path != function.path or each.row.line not in lines)
            self._callers[function] = sorted(
                dict.fromkeys(outside), key=lambda place: (order[place.path], place.row.line)
            )
        return self._callers[function]

    def uses(self, name: str, home: str, owner: str = "") -> list[Place]:
        """The lines that probably mean the `name` that the file `home` declares, the nearest first."""
        paths = self._sources.containing([name], home)
        if not is_distinctive(name) or len(paths) > _MAX_FILES_SEARCHED:
            anchors = [owner] if owner else _module_words(home)
            linked = {path for word in anchors for path in self._sources.containing([name, word], home)}
            paths = self._sources.nearest({home, *linked}, home)
        paths = list(filter(self._sources.is_small_source, paths[:_MAX_FILES_SEARCHED]))
        self._index.prefetch(paths)
        mentions = self._sources.mentions(name, paths)
        return [
            each for each in mentions if self.is_use(name, each) and self._may_mean(name, each, home, owner)
        ]

    def is_use(self, name: str, place: Place) -> bool:
        """Not its declaration, an import or a comment."""
        text = place.row.text
        if not is_plain_code(place):
            return False
        facts = place.listing.facts
        if facts and facts.language != "xml" and not whole_word(name).search(code_of(text)):
            return False
        return name not in place.listing.declared_at(place.row.line) or language_of(place.path) == "xml"

    def _may_mean(self, name: str, place: Place, home: str, owner: str) -> bool:
        """Not where the line means a namesake, or something of a library."""
        facts = place.listing.facts
        if facts is None or facts.language == "xml":
            return True
        for qualifier in {each for each, used in references_in(place.row.text) if used == name}:
            found = self.declarations(name, qualifier, place.listing)
            # A method of one line may be the interface through which the call goes.
            if any(
                each.path == home or (owner and each.kind == "method" and each.line == each.end_line)
                for each in found
            ):
                return True
            imported = [each for each in facts.imports if each.alias == (qualifier or name)]
            if imported and _loaded_by(imported[0], place.path, [home]):
                return True
            is_like_the_use = (qualifier is not None) == bool(owner) or place.path == home
            if not found and not imported and (is_like_the_use or is_distinctive(name)):
                return True
        return False

    def _calls_another(self, place: Place, function: DeclaredFunction) -> bool:
        """Whether the resolver knows that the call of this name on the line goes elsewhere."""
        resolver = self._index.resolver
        sites = resolver.file(place.path).call_sites.get(function.called_as, ())
        calls = [site for site in sites if site.call.line == place.row.line]
        targets = {each for site in calls for each in resolver.scope(site.caller).declared_targets(site.call)}
        return bool(targets) and targets.isdisjoint([function, *resolver.overridden(function)])

    def _resolved_callers(self, function: DeclaredFunction) -> list[Place]:
        owner = [function.owner.name] if function.owner else []
        if len(self._index.mentioning(function.called_as, *owner)) > _MAX_FILES_RESOLVED:
            return []
        sites = self._index.resolver.callers(function, with_tests=True)
        return list(filter(None, (self._sources.place(site.caller.path, site.call.line) for site in sites)))

    def _nearest(self, places: list[Place], near: str) -> list[str]:
        return self._sources.nearest({place.path for place in places}, near)

    def _without_import(self, name: str, listing: Listing, facts: FileFacts) -> list[Location]:
        """From the file's own package, or a bundler's automatic imports."""
        if facts.package:
            paths = self._beside_with(name, listing.path)
        elif facts.language == "vue" and is_distinctive(name):
            paths = [
                each for each in self._sources.containing([name], listing.path) if language_of(each) != "vue"
            ]
        else:
            return []
        return _if_few([each for each in self._among(name, paths) if "." not in each.name])

    def _member(
        self, name: str, qualifier: str, listing: Listing, facts: FileFacts, own: list[Location]
    ) -> list[Location]:
        if qualifier[:1].isupper():
            homes = [each.path for each in self.declarations(qualifier, None, listing)]
            return _of_owner(self._among(name, homes), qualifier)
        if not is_distinctive(name):
            return _if_few([each for each in own if each.kind == "method"])
        if len(self._sources.all_containing([name], listing.path)) <= _MAX_FILES_PARSED:
            paths = self._sources.containing([name], listing.path)
        else:
            paths = [
                *self._imported_with(name, facts.imports, listing.path),
                *self._beside_with(name, listing.path),
            ]
        found = [each for each in self._among(name, paths) if "." in each.name]
        named_alike = [each for each in found if qualifier.strip("_").lower() in each.name.lower()]
        return _if_few(found) or _if_few(named_alike if qualifier else [])

    def _imported_with(self, name: str, imports: Sequence[Import], importer: str) -> list[str]:
        """The files with this word that the imports may load."""
        paths = self._sources.all_containing([name], importer) if imports else []
        return self._sources.nearest(
            {path for each in imports for path in _loaded_by(each, importer, paths)}, importer
        )

    def _beside_with(self, name: str, path: str) -> list[str]:
        directory = path[: path.rfind("/") + 1]
        paths = self._sources.all_containing([name], path)
        beside = (each for each in paths if each.startswith(directory) and "/" not in each[len(directory) :])
        return self._sources.nearest(beside, path)

    def _among(self, name: str, paths: list[str], most: int = _MAX_FILES_PARSED) -> list[Location]:
        if len(paths) > most:
            declaring = set(self._index.declaring(name))
            paths = sorted(paths, key=lambda path: path not in declaring)[:most]
        return [each for path in dict.fromkeys(paths) for each in self.declared_in(path, name)]


def is_plain_code(place: Place) -> bool:
    """Neither a comment nor a part of a list of imports or exports."""
    text = place.row.text
    if is_comment(text) or is_import(text):
        return False
    heading = place.listing.headings_of(place.row)[:1] if _LISTED.fullmatch(text) else []
    return not any(is_import(row.text) for row in heading)


def _loaded_by(imported: Import, importer: str, paths: list[str]) -> list[str]:
    """Those whose file or directory the import names, the file first."""
    words = re.findall(r"[\w-]+", re.sub(r"\.(?:[cm]?[jt]sx?|vue)$", "", imported.module))
    wanted = words[-1] if words else posixpath.basename(posixpath.dirname(importer))
    paths = [path for path in paths if wanted in path]
    files = [path for path in paths if _stem(path) == wanted]
    inside = [path for path in paths if wanted in path.split("/")[:-1]]
    return files or [path for path in inside if _stem(path) == imported.name] or inside


def _module_words(path: str) -> list[str]:
    """What an importer of the file writes."""
    return [word for word in (_stem(path), posixpath.basename(posixpath.dirname(path))) if word]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _of_owner(locations: list[Location], owner: str | None) -> list[Location]:
    return [each for each in locations if owner and last_name(each.name.rpartition(".")[0]) == owner]


def _if_few(locations: list[Location]) -> list[Location]:
    return locations if len({each.path for each in locations}) <= _MAX_NAMESAKES else []
