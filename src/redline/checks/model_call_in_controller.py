"""A controller that talks to a language model itself."""

from collections.abc import Iterator

from redline.checks.bodies import bodies_with
from redline.checks.program import Program
from redline.checks.prompts.model_calls import calls_model
from redline.findings import Hit
from redline.program.symbols import enclosing
from redline.program.walking import annotation_named, calls_in
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for body in bodies_with(program, rule, cue=r"\b(prompt|call|stream)\s*\(", with_tests=False):
        around = [each for owner in enclosing(body.declared.owner) for each in owner.declaration.annotations]
        if not annotation_named(around, "RestController", "Controller"):
            continue
        for call in calls_in(body.block):
            if calls_model(body.scope, call):
                message = "This controller calls the model itself."
                yield Hit(path=body.path, line=call.line, message=message, key=body.declared.label)
