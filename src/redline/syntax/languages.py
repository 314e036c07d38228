"""What kind of file a path names."""

from functools import lru_cache

from redline.regexes import lazy_regex

_EXTENSIONS = {
    "java": "java",
    "python": "py pyi",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "javascript": "js mjs cjs jsx",
    "vue": "vue",
    "go": "go",
    "xml": "xml",
    "html": "html htm",
    "css": "css",
    "json": "json",
    "yaml": "yml yaml",
    "properties": "properties",
    "toml": "toml",
    "markdown": "md mdx mdc",
    "sql": "sql",
    "kotlin": "kt kts",
    "scala": "scala",
    "rust": "rs",
    "ruby": "rb",
    "php": "php",
    "swift": "swift",
    "csharp": "cs",
    "c": "c h",
    "cpp": "cpp cc cxx hpp",
    "lua": "lua",
    "bash": "sh bash",
}
_LANGUAGES = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_ALIASES = {"golang": "go", "c++": "cpp", "c#": "csharp", "shell": "bash", "python3": "python"}

SCRIPT_LANGUAGES = frozenset({"typescript", "tsx", "javascript", "vue"})

_TEST_SOURCES = (
    r"^(?!(.*/)?src/main/(java|kotlin)/.*src/)(.*/)?src/"
    r"(test|it|testFixtures|integration(Test|-test)|test(I|-i)ntegration)/"
)
_NEVER_BUILT = lazy_regex(rf"{_TEST_SOURCES}(java|kotlin|groovy|resources)/|_test\.go$")
_TEST_PATH = lazy_regex(
    rf"{_TEST_SOURCES}"
    r"|^(?!(.*/)?src/main/)(.*/)?(tests?|__tests__|__mocks__|e2e|testdata|testutils?)/"
    r"|(^|/)(test_[^/]*|conftest|tests)\.py$|_test\.(py|go)$|\.(test|spec|cy)\.[cm]?[jt]sx?$"
)
# Inside an application, `samples`, `scripts` and `tools` are as likely to be its subject.
_AUXILIARY_PATH = lazy_regex(
    r"^(?!(.*/)?(src|app|static|public|assets|internal|pkg)/(.*/)?(examples?|samples?|demos?|scripts|playground)/)"
    r"(.*/)?(examples?|samples?|demos?|scripts|playground)/"
    r"|^((sql|db|build)/)?(tools|hack|docs?|benchmarks?|evals?)/|^\.(github|gitlab|circleci|devcontainer)/"
    r"|^(?!(.*/)?src/main/)((.*/)?(mocks?|fixtures)/|(.*/)?mock_[^/]*$)|_mock\.go$|\.(stories|mock)\.\w+$"
)


@lru_cache(maxsize=65_536)
def language_of(path: str) -> str | None:
    name, dot, extension = path.rpartition(".")
    return _LANGUAGES.get(extension.lower()) if name or dot else None


def language_named(name: str) -> str | None:
    """The language that a person means by `name`, such as `ts` or `Java`."""
    lowered = name.strip().lower()
    return lowered if lowered in _EXTENSIONS else _LANGUAGES.get(lowered) or _ALIASES.get(lowered)


def extension_of(language: str) -> str:
    return _EXTENSIONS[language].split()[0]


@lru_cache(maxsize=65_536)
def is_test_path(path: str) -> bool:
    """Whether it is named like a test. Whether it is one, `Index.is_test` says."""
    return _TEST_PATH.search(path) is not None


def is_auxiliary_path(path: str) -> bool:
    """Whether it is named like an example, a mock or a developer's script. See `Index.is_auxiliary`."""
    return _AUXILIARY_PATH.search(path) is not None


def is_built_for_tests_only(path: str) -> bool:
    """Whether Maven, Gradle or Go leaves the file out of the product."""
    return _NEVER_BUILT.search(path) is not None


def is_compiled_conditionally(text: str) -> bool:
    """Whether it has uni-app's comments, of whose alternatives each platform gets only one."""
    return "// #ifdef " in text or "// #ifndef " in text
