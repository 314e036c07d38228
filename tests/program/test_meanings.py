"""What a name that is not local stands for, asked in the same way in every language."""

import pytest

from redline.git.snapshot import Snapshot
from redline.program import ir
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable, LibraryName, Module
from redline.program.walking import walk

FILES = {
    "A.java": "import static x.Y.Z; import x.Jdbc; class A { int n; void f() {} }",
    "a.py": "import b, os.path\nfrom os import system\nn = 1\ndef f(): pass",
    "b.py": "class B: pass",
    "a.ts": "import * as b from './b'; import { exec } from 'node:child_process'; function f() {}",
    "b.ts": "export const n = 1; export class B {}",
}


def scope_in(path, files=FILES):
    resolver = Index(Snapshot.of(files)).resolver
    return resolver.scope(next(each for each in resolver.functions_in(path) if each.name == "f"))


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("A.java", "n", DeclaredVariable),
        ("A.java", "A", DeclaredType),
        ("A.java", "Z", LibraryName("x.Y.Z")),
        ("A.java", "Jdbc", LibraryName("x.Jdbc")),
        ("A.java", "java.io", LibraryName("java.io", is_package=True)),
        ("a.py", "n", DeclaredVariable),
        ("a.py", "f", DeclaredFunction),
        ("a.py", "b", Module("b.py")),
        ("a.py", "system", LibraryName("os.system")),
        ("a.py", "os", LibraryName("os", is_package=True)),
        ("a.py", "open", None),
        ("a.ts", "b", Module("b.ts")),
        ("a.ts", "exec", LibraryName("child_process.exec")),
        ("a.ts", "fetch", None),
    ],
)
def test_a_name_has_its_meaning(path, name, expected):
    found = scope_in(path).meaning(name)
    assert (type(found) if isinstance(expected, type) else found) == expected


@pytest.mark.parametrize(("path", "module"), [("a.py", "b"), ("a.ts", "./b")])
def test_a_module_that_is_loaded_by_name_has_members(path, module):
    scope = scope_in(path)
    assert scope.module_member(scope.module_named(module), "B").name == "B"


@pytest.mark.parametrize(("line", "count"), [("pass", 2), ("nonlocal a", 1)])
def test_a_nested_python_function_assigns_its_own_variable_unless_it_is_nonlocal(line, count):
    scope = scope_in("a.py", {"a.py": f"def f():\n a = 1\n def g():\n  {line}\n  a = 2\n return a"})
    names = [node for node in walk(scope.function.function.body) if isinstance(node, ir.Name)]
    assert len({id(scope.local(name)) for name in names}) == count
