import pytest

from redline.git.snapshot import Snapshot
from redline.program.constants import Collection, EnumMember, Table
from redline.program.index import Index
from redline.program.walking import called_name

OTHERS = {
    "Limits.java": """enum Color { RED, BLUE }
        class Limits {
          static final int PAGE = 10 * 2;
          static final Set<String> SORTS = Set.of("id", "name");
          static final Map<Color, String> NAMES = Map.ofEntries(Map.entry(Color.RED, "red"));
          static final List<String> OPEN = new ArrayList<>(Arrays.asList("a"));
          static final String[] TYPES = {"png", "jpg"};
        }""",
    "Filler.java": "class Filler { void fill(String a) { Limits.OPEN.add(a); } }",
    "limits.ts": """export const ROOT = '/api'
        export const Paths = { user: `${ROOT}/user`, deep: { size: 2 ** 1, count: 7 } } as const
        export enum Level { Low, Middle = 5, High }
        export const open = ['a']
        export let moving = 1""",
    "filler.ts": "import { open } from './limits'\nopen.push(name)",
    "limits.py": """import enum
class Color(enum.Enum):
    RED = "red"
SORTS = frozenset({"id", "name"})
TABLE = {"a": 1, **{"b": 2}}
MOVING = 1
def move():
    global MOVING
    MOVING = 2
""",
}
FRAMES = {
    "A.java": "class A {{ void f(String given) {{ {} }} }}",
    "a.ts": "import * as limits from './limits'\nimport {{ Paths, Level, open, moving }} from './limits'\n{}",
    "a.py": "from limits import *\n{}",
}


def plain(value):
    if isinstance(value, Collection):
        return [plain(each) for each in value.items]
    if isinstance(value, Table):
        return {plain(key): plain(each) for key, each in value.entries.items()}
    return (value.name, value.value) if isinstance(value, EnumMember) else value


def value_of(path, code):
    index = Index(Snapshot.of(OTHERS | {path: FRAMES[path].format(code)}))
    sites = [site for each in index.resolver.functions_in(path) for site in index.calls.sites_in(each)]
    site = next(
        site for site in sites if getattr(site.call, "callee", None) and called_name(site.call) == "see"
    )
    return plain(index.resolver.scope(site.caller).value(site.call.arguments[0]))


@pytest.mark.parametrize(
    ("path", "code", "expected"),
    [
        ("A.java", 'see(1 + 2 + "a" + Limits.PAGE / 3 + true);', "3a6true"),
        ("A.java", "see(Limits.PAGE > 5 ? -1 : 1 << 3);", -1),
        ("A.java", "see(24 * 60 * 60 * 1000 * 365);", None),
        ("A.java", "see(24L * 60 * 60 * 1000 * 365);", 31_536_000_000),
        ("A.java", "see('a' + 1);", None),
        ("A.java", "see(1 / 0);", None),
        ("A.java", "see((double) 1 / 2);", 0.5),
        ("A.java", "see((int) 2.5 * 2);", 4),
        ("A.java", "see((byte) 200);", None),
        ("A.java", 'see("a" + (char) 65);', None),
        ("a.ts", "see(+'5')", None),
        ("A.java", "see(Limits.SORTS);", ["id", "name"]),
        ("A.java", "see(Limits.TYPES[1]);", "jpg"),
        ("A.java", "see(Limits.NAMES);", {("RED", None): "red"}),
        ("A.java", 'see(Map.of("a", given));', {"a": None}),
        ("A.java", 'see(Map.of(given, "a"));', None),
        ("A.java", "see(Limits.OPEN);", None),
        ("A.java", 'var own = Arrays.asList("a"); own.set(0, given); see(own);', None),
        ("a.ts", "see(Paths.user)", "/api/user"),
        ("a.ts", "see(limits.Paths['deep'].count)", 7),
        ("a.ts", "see(Level.High)", ("High", 6)),
        ("a.ts", "see(new Map([[Level.Low, 'x']]))", {("Low", 0): "x"}),
        ("a.ts", "const a = ['x']; see(new Set([...a, 'y']))", ["x", "y"]),
        ("a.ts", "see(open)", None),
        ("a.ts", "see(moving)", None),
        ("a.ts", "let own = 1; function f() { own = 2 }\nsee(own)", None),
        ("a.ts", "function f(x) { const own = { a: 1 }; own.a = x; see(own.a) }", None),
        ("a.py", "see(Color.RED.value + f'{True}')", "redTrue"),
        ("a.py", "see(sorted(SORTS))", None),
        ("a.py", "see(SORTS)", ["id", "name"]),
        ("a.py", "see(TABLE)", {"a": 1, "b": 2}),
        ("a.py", "see([1] + [2])", [1, 2]),
        ("a.py", "see(MOVING)", None),
        ("a.py", "see(0 or 'a')", "a"),
    ],
)
def test_values(path, code, expected):
    assert value_of(path, code) == expected


def test_a_constant_is_known_through_any_number_of_others():
    chain = "".join(f"C{number + 1} = C{number} + 1\n" for number in range(1000))

    assert value_of("a.py", f"C0 = 0\n{chain}see(C1000)") == 1000
