"""How grave a finding is, where a library file has a say in that."""

import pytest

from tests.data_flow.programs import run


@pytest.mark.parametrize(
    ("function", "parameter", "severity"),
    [
        ("store", "password", None),
        ("sign_in", "password", None),
        ("md5_of", "text", None),
        ("fingerprint", "content", "info"),
        ("make_signature", "secret", "info"),
    ],
)
def test_a_weak_hash_is_an_info_unless_it_may_guard_a_secret(function, parameter, severity):
    code = f"import hashlib\ndef {function}({parameter}):\n    return hashlib.md5({parameter}).hexdigest()\n"
    assert [hit.severity for hit in run({"a.py": code})[0]["weak-hash"]] == [severity]


@pytest.mark.parametrize(("method", "severity"), [("delete", "critical"), ("exists", "warning")])
def test_deleting_a_file_is_graver_than_testing_for_it(method, severity):
    code = f'@RestController class A {{ @GetMapping("/") void a(String p) {{ new File(p).{method}(); }} }}'
    assert [hit.severity for hit in run({"A.java": code})[0]["path"]] == [severity]
