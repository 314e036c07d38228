import random

import pytest

from redline.analysis.prompts.template_syntax import parse_template
from redline.errors import AnalysisError

# What StringTemplate 4.3 accepts and refuses.
VALID = {
    "Hello {name}, {name}!": ["name"],
    "{ spaced } {step-back} {a_1} ${price} {0}": ["spaced", "step-back", "a_1", "price", "0"],
    r"\{kept} } \\{used}": ["used"],
    "{order.customer.name} {order.(field)}": ["order", "field"],
    '{items; separator=", "} {first(items)} {length(rest)}': ["items", "rest"],
    "{items:{item | {i}. {item.name} in {currency}}}": ["items", "currency"],
    "{if(!vip && (a || b))}{x}{elseif(c)}-{else}{y}{endif}": ["vip", "a", "b", "x", "c", "y"],
    "{! a comment with {braces} !}{\\n}{true}": [],
    '{{name}} {{"a": 1}} {"text"}': [],
    "你好{名字name}": ["name"],
}
INVALID = [
    '{"mood": "good"}',
    '{\n"a": 1\n}',
    "{}",
    "{用户}",
    "{first name}",
    "{open",
    "{a, b}",
    "{if(a)} x",
    "{endif}",
]


@pytest.mark.parametrize(("text", "names"), VALID.items())
def test_variables(text, names):
    template = parse_template(text)
    assert template.error_offset is None
    assert [mention.name for mention in template.variables] == names


@pytest.mark.parametrize("text", INVALID)
def test_an_error_is_placed_at_its_expression(text):
    assert parse_template("{fine} " + text).error_offset == len("{fine} ")


def test_other_delimiters_leave_braces_alone():
    template = parse_template('<review> as {"mood": "<mood>"} <list:{each | <each>}>', "<", ">")
    assert [mention.name for mention in template.variables] == ["review", "mood", "list"]


def test_deep_nesting_is_refused():
    with pytest.raises(AnalysisError, match="nested deeper"):
        parse_template("{" + "(" * 100_000)


def _generate(choose, names, bound=(), depth=0):
    """A valid template; the names that it needs are added to `names`."""

    def variable():
        name = choose.choice([f"v{choose.randrange(30)}", *bound])
        if name not in bound:
            names.append(name)
        return name

    parts = []
    for _ in range(choose.randint(0, 5)):
        match choose.randrange(6 if depth < 3 else 4):
            case 0:
                parts.append(
                    choose.choice(["plain, text: ", "\n", "你好", r"\{no\}", '"quoted"', "{! {no} !}"])
                )
            case 1:
                parts.append(f"{{{variable()}}}")
            case 2:
                parts.append(f"{{ {variable()}.property }}")
            case 3:
                parts.append(f'{{{variable()}; separator="}}"}}')
            case 4:
                parts.append(f"{{if({variable()})}}{_generate(choose, names, bound, depth + 1)}{{endif}}")
            case 5:
                each = f"each{depth}"
                parts.append(
                    f"{{{variable()}:{{{each}|{_generate(choose, names, (*bound, each), depth + 1)}}}}}"
                )
    return "".join(parts)


@pytest.mark.parametrize("seed", range(10))
def test_a_generated_template_gives_back_its_variables_and_their_places(seed):
    choose = random.Random(seed)
    for _ in range(100):
        names = []
        text = _generate(choose, names)
        template = parse_template(text)
        assert template.error_offset is None, text
        assert [mention.name for mention in template.variables] == list(dict.fromkeys(names)), text
        assert all(text.startswith(mention.name, mention.offset) for mention in template.variables)
        assert parse_template(text + '{"key": 1}').error_offset == len(text)


@pytest.mark.parametrize("seed", range(5))
def test_any_text_is_readable_once_its_braces_are_escaped(seed):
    choose = random.Random(seed)
    for _ in range(500):
        text = "".join(choose.choices([*'{{}}\\"!|&:;,.()[]= \n', "if", "else", "endif", "a", "用"], k=12))
        offset = parse_template(text).error_offset
        assert offset is None or text[offset] == "{"
        escaped = parse_template(text.replace("\\", "\\\\").replace("{", "\\{"))
        assert (escaped.error_offset, escaped.variables) == (None, ())
