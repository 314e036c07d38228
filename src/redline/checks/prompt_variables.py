"""A variable of a prompt template that gets no value."""

from collections.abc import Iterator
from difflib import get_close_matches

from redline.analysis.prompts.renderings import Rendering
from redline.analysis.prompts.template_syntax import Mention
from redline.analysis.prompts.texts import Text
from redline.checks.program import Program
from redline.checks.prompts import renderings_under_review
from redline.findings import Hit, Message, Note, Severity
from redline.rules.rule import Rule

# In a text that is not rendered, `/orders/{id}` and `${HOME}` are meant as they stand.
_LITERAL_AFTER = tuple("/$#`=\\")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for rendering in renderings_under_review(program):
        for text in rendering.texts:
            template = rendering.template(text)
            for mention in template.doubled:
                if mention.name in rendering.supplied:
                    yield _doubled(program, rendering, text, mention)
            if rendering.may_supply_more or rendering.validation == "NONE":
                continue
            for mention in template.variables:
                is_meant = rendering.is_rendered or _is_placeholder(text, mention)
                if is_meant and mention.name not in rendering.supplied:
                    unused = rendering.supplied.keys() - {each.name for each in template.variables}
                    yield _unsupplied(program, rendering, text, mention, sorted(unused))


def _is_placeholder(text: Text, mention: Mention) -> bool:
    before = text.content[max(0, mention.offset - 2) : mention.offset]
    is_plain = before.endswith("{") and text.content.startswith("}", mention.offset + len(mention.name))
    return is_plain and mention.name[0].isalpha() and not before[:-1].endswith(_LITERAL_AFTER)


def _unsupplied(
    program: Program, rendering: Rendering, text: Text, mention: Mention, unused: list[str]
) -> Hit:
    name = mention.name
    closest = get_close_matches(name, unused, n=1)
    place = rendering.supplied[closest[0]] if closest else rendering.site
    severity: Severity | None = "warning"
    if not rendering.is_rendered:
        outcome = "sent"
    elif rendering.validation == "THROW":
        outcome, severity = "throws", None
    else:
        outcome = "empty"
    message = Message.of(outcome, name=name, template=text.mention)
    evidence = [_use(program, text, mention, Message.of("need", name=name))]
    if rendering.supplied:
        supplied = Message.of("supplied", names=tuple(rendering.supplied))
        evidence.append(Note(rendering.site.path, rendering.site.line, supplied))
    return Hit(
        path=place.path,
        line=place.line,
        message=Message.of("misspelt", problem=message, name=name, meant=closest[0]) if closest else message,
        severity=severity,
        evidence=tuple(evidence),
        key=f"{rendering.site.frame.function.label} {text.label} {name}",
        causes=rendering.spans,
        subject=name,
    )


def _doubled(program: Program, rendering: Rendering, text: Text, mention: Mention) -> Hit:
    name = mention.name
    use = _use(program, text, mention, Message())
    key = rendering.supplied[name]
    return Hit(
        path=use.path,
        line=use.line,
        message=Message.of("doubled", name=name),
        suggestion=Message.of("single", name=name),
        evidence=(Note(key.path, key.line, Message.of("value")),),
        key=f"{text.label} doubled {name}",
        causes=rendering.spans,
        subject=name,
    )


def _use(program: Program, text: Text, mention: Mention, note: Message) -> Note:
    return Note(text.path, text.line_of(mention.offset - 1, program.index.snapshot), note)
