"""Valid TypeScript that the grammar lacks is read all the same."""

import pytest

from redline.program.script.frontend import read_script


@pytest.mark.parametrize(
    "code",
    [
        "const Box = styled.div<{\nwide: boolean }>`color: red`",
        'const actual = await original<typeof import("./client")>()\n',
        'const all = reply as import("llms").Message[]\n',
        "const title = <h3>Größe & Support,\nQ & A</h3>",
    ],
)
def test_the_code_after_it_keeps_its_line(code):
    facts = read_script(f"{code}\nfunction after() {{}}\n", "tsx")

    assert facts.damaged_lines == ()
    assert [each.line for each in facts.functions if each.name == "after"] == [3]


def test_a_real_error_is_still_reported():
    assert read_script("const a = import('x').B\nconst b = (1 +\n", "tsx").damaged_lines
