import pkgutil
import re
from importlib import import_module

import pytest

import redline
from redline.regexes import lazy_regex


def test_a_regex_is_compiled_with_its_flags_at_first_use():
    broken = lazy_regex("(")
    with pytest.raises(re.error):
        broken.search("")
    assert lazy_regex("a+", re.IGNORECASE).findall("Aa b a") == ["Aa", "a"]


@pytest.mark.slow
def test_the_regexes_of_all_modules_compile():
    names = [each.name for each in pkgutil.walk_packages(redline.__path__, "redline.")]
    modules = [import_module(name) for name in names if not name.endswith(("__main__", "migrations.env"))]
    lazy = [
        each for module in modules for each in vars(module).values() if type(each) is type(lazy_regex(""))
    ]
    assert lazy
    assert all(each.pattern for each in lazy)
