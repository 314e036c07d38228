"""Telling a copy of a JavaScript or CSS library, and a bundler's output, by its text."""

import re

from redline.errors import AnalysisError
from redline.git.snapshot import Snapshot
from redline.regexes import lazy_regex
from redline.syntax.bundles import UNIVERSAL_MODULE

_SUFFIXES = (".js", ".mjs", ".cjs", ".css")
_LIBRARY_FOLDER = lazy_regex(r"(?:^|/)(?:libs?|plugins|js_sdk)/")
_ASSET_FOLDER = lazy_regex(r"(?:^|/)(?:static|assets|public|webapp)/")
_NAMED_RELEASE = lazy_regex(r"[A-Za-z][-@_]?v?\d+\.\d+\.\d+(?:/|[\w.-]*$)")
_INSTALLED_FOLDER = lazy_regex(r"(?:^|/)(?:miniprogram_npm|uni_modules|uview-ui|\.mvn/wrapper)/")
_BANNER = lazy_regex(r"(?:\s|;|/\*.*?\*/|//[^\n]*)*+", re.DOTALL)
_CREDIT = lazy_regex(r"(?i)/\*!|licen[sc]e|copyright|\(c\)|©|author")
# Licences have versions too, of two numbers.
_RELEASE = lazy_regex(r"(?<![\d.])\d{1,3}\.\d{1,3}\.\d+(?![\d.]*\d)|/\*![\s*]*[\w.-]+ v?\d+\.\d")
_HOME = lazy_regex(r"(?:github|gitee|gitlab)\.com/([\w-]+/[\w-]+)")
_BUILT = lazy_regex(
    r"""^(?:Object\.defineProperty\(exports, ["']__esModule|//# sourceMappingURL=|/\*{6}/ )""", re.MULTILINE
)
# The second form is a hash of the content, and not a date.
_BUILT_NAME = lazy_regex(r"\.(?:umd|iife)\.c?js$|\.(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{8,32}\.(?:js|css)$")
_DESCRIPTIONS = ("package.json", "pom.xml", "README.md")
_BANNER_LENGTH = 3000


def is_built_script(path: str, text: str) -> bool:
    """Whether a compiler or a bundler wrote it."""
    return path.endswith(("js", ".css")) and bool(_BUILT_NAME.search(path) or _BUILT.search(text))


def is_copied_library(snapshot: Snapshot, path: str, text: str) -> bool:
    """A licence alone says nothing, since many teams put theirs into every file."""
    if _INSTALLED_FOLDER.search(path):
        return True
    if not path.endswith(_SUFFIXES):
        return False
    library, assets = _LIBRARY_FOLDER.search(path), _ASSET_FOLDER.search(path)
    # Beside its package.json, `lib` holds the package's own source.
    if library and f"{path[: library.start()]}/package.json".lstrip("/") in snapshot:
        return False
    folder = assets or library
    if folder and (_NAMED_RELEASE.search(path, folder.end()) or UNIVERSAL_MODULE.search(text)):
        return True
    found = _BANNER.match(text[:_BANNER_LENGTH])
    banner = found[0] if found else ""
    if not _CREDIT.search(banner):
        return False
    home = _HOME.search(banner)
    is_released = _RELEASE.search(banner) and (folder or "/*!" in banner)
    # An application has no reason to wrap its own code for every loader of modules.
    is_wrapped = UNIVERSAL_MODULE.search(text) and _is_in_application(snapshot, path)
    return bool(is_released or is_wrapped or (library and home)) and not (home and _is_own(snapshot, home[1]))


def _is_in_application(snapshot: Snapshot, path: str) -> bool:
    root, source, _ = f"/{path}".partition("/src/")
    entries = (f"{root}/src/App.{ending}".lstrip("/") for ending in ("vue", "tsx", "jsx"))
    return bool(source) and any(each in snapshot for each in entries)


def _is_own(snapshot: Snapshot, repository: str) -> bool:
    try:
        return any(repository in (snapshot.text(each) or "") for each in _DESCRIPTIONS)
    except AnalysisError:
        # In doubt the file is reviewed.
        return True
