"""A handler that does nothing about its exception, and does not say why.

Options: `broad` names the types that stand for any failure; with `only_broad`, others may be ignored.
`unlikely` names those that it is enough to print.
`declining` is a regex for the calls that fail when the user says no. With `effects`, a regex for the calls
that change something for good, a handler around none of them, or with any comment, is only a note.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.fallbacks import has_fallback
from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.walking import called_name, calls_in, last_name, spelling, walk
from redline.regexes import lazy_regex
from redline.rules.rule import Rule

# Comments are no part of the intermediate form, so a handler's are read from its text.
_HANDLER = (
    r"catch\s*+(?:\([^()]{0,300}+\))?\s*+\{"
    r"(?:\s|;|//[^\n]*+|/\*(?:[^*]|\*(?!/)){0,2000}+\*/|\w++\.printStackTrace\(\)|return null)*+"
    r"\}(?:[ \t]*+//[^\n]*+)?"
    r"|except\b[^:\n]{0,300}+:(?:\s|#[^\n]*+)*+(?:pass|continue|\.\.\.)[^\n]*"
)
_COMMENT = lazy_regex(r"(?://|#)([^\n]*)|/\*(.*?)\*/", re.DOTALL)
_UNFINISHED = lazy_regex(r"\W*(todo|fixme|xxx)\b", re.IGNORECASE)
_NO_REASON = lazy_regex(
    r"\W*(ignored?|ignore (it|errors?|exceptions?)|swallow(ed)?|(do )?nothing|no-?op|empty|忽略(异常)?)?\W*",
    re.IGNORECASE,
)
_DELIBERATE_NAME = lazy_regex(r"_.*|ignored?\w*|expected\w*|unused\w*")
_PROMISES_NULL = lazy_regex(r"^(try|safe)|OrNull|Quiet|Safe|Silent")
_CONVERTS = lazy_regex(r"parse|convert|decode|format|(to|as|from|str2?)[A-Z]|valueOf")
_CLEANUP = lazy_regex(
    r"(a?close|disconnect|shutdown|stop|unlink|rm|unsubscribe)\w*"
    r"|detach|dispose|destroy|release|cancel|abort|kill|terminate",
    re.IGNORECASE,
)
_STORES = lazy_regex(r"save|insert|update|delete|remove|send|write|commit|execute|put|upload|pay|refund")
_BEST_EFFORT = lazy_regex(
    r"(?i:cache|telemetry|metric|analytics|storage|std(out|err))|Session|_task|Temp\b|\blog"
)
_SHOWS_FAILURE = lazy_regex(r"(?i)(message|notification|toast|notify)\w*[.(]")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for body in bodies_with(program, rule, _HANDLER, with_tests=False):
        for node in walk(body.block):
            if isinstance(node, ir.Try):
                yield from filter(None, (_judge(program, body, rule, node, catch) for catch in node.catches))


def _judge(program: Program, body: Body, rule: Rule, attempt: ir.Try, catch: ir.Catch) -> Hit | None:
    cue = body.cues.get(catch.line)
    if cue is None or _DELIBERATE_NAME.fullmatch(catch.variable.name) or len(catch.body) > 1:
        return None
    caught = _caught_types(catch)
    is_broad = not caught or not set(caught).isdisjoint(rule.options.get("broad", ()))
    if (rule.options.get("only_broad") and not is_broad) or _is_explained(cue[0], is_broad):
        return None
    called = [called_name(call) for call in calls_in(attempt.body)]
    if called and all(_CLEANUP.fullmatch(name) for name in called):
        return None
    if "declining" in rule.options and any(re.fullmatch(rule.options["declining"], each) for each in called):
        return None
    what = Message.of("named" if caught else "any", type=" | ".join(caught))
    hit = Hit(path=body.path, line=catch.line, message=Message.of(what=what))
    is_stored = any(map(_STORES.match, called))
    if any(isinstance(each, ir.Jump) and each.kind == "return" for each in catch.body):
        is_hidden = caught and is_broad and not _PROMISES_NULL.search(body.declared.name)
        # Where nothing is written, null is mostly the answer that the callers expect.
        hit = replace(hit, message=Message.of("hidden", what=what), is_minor_if_old=not is_stored)
        is_converting = _CONVERTS.match(body.declared.name)
        return replace(hit, severity="info" if is_converting else None) if is_hidden else None
    if calls_in(catch.body):
        if _reports_failure_after(body, attempt):
            return None
        if body.declared.name == "main":
            return None
        is_remote = bool(caught) and set(caught) <= set(rule.options.get("unlikely", ()))
        # Nothing goes on, and nothing that was to be stored or sent is lost.
        is_end = body.block[-1] is attempt and not is_stored
        is_minor = (
            is_remote or is_end or has_fallback(body.scope, attempt) or _is_unused_helper(program, body)
        )
        hit = replace(hit, message=Message.of("printed", what=what), is_minor_if_old=not is_stored)
        return replace(hit, severity="info") if is_minor else hit
    if has_fallback(body.scope, attempt):
        return None
    is_minor = "effects" in rule.options and (
        _is_explained(cue[0], is_broad=False) or not _hides_an_effect(body, attempt, rule.options["effects"])
    )
    # Who names one failure has mostly thought about it.
    return replace(hit, severity="info" if is_minor else None, is_minor_if_old=not (is_broad or is_stored))


def _is_unused_helper(program: Program, body: Body) -> bool:
    """One that tests alone call."""
    resolver, declared = program.index.resolver, body.declared
    is_static = "static" in declared.function.modifiers
    return (
        is_static and bool(resolver.callers(declared, with_tests=True)) and not resolver.is_called(declared)
    )


def _hides_an_effect(body: Body, attempt: ir.Try, effects: str) -> bool:
    """A failed write, of which nobody is told. A page's HTTP client often shows every failure by itself."""
    made = [
        spelling(call.callee) for call in calls_in(attempt.body) if re.fullmatch(effects, called_name(call))
    ]
    if all(_BEST_EFFORT.search(each) for each in made):
        return False
    index = body.scope.resolver.index
    clients = index.mentioning("interceptors", "response") if body.path.endswith(".vue") else ()
    return not any(_SHOWS_FAILURE.search(index.text(each)) for each in clients)


def _reports_failure_after(body: Body, attempt: ir.Try) -> bool:
    """`try { return ok(); } catch (...) { print } return failed();` tells its caller."""
    match body.block[-2:]:
        case (before, ir.Jump(value=ir.Call() | ir.New() | ir.Constant(value=False))) if before is attempt:
            return bool(attempt.body) and isinstance(attempt.body[-1], ir.Jump)
    return False


def _caught_types(catch: ir.Catch) -> list[str]:
    written = catch.variable.type
    if written is None or written.name in ("any", "unknown"):
        return []
    return [last_name(each.name) for each in (written.arguments if written.name == "|" else (written,))]


def _is_explained(inside: str, is_broad: bool) -> bool:
    """Any comment will do for one kind of failure; dropping all kinds needs a reason."""
    comments = [line or block for line, block in _COMMENT.findall(inside)]
    return any(
        not _UNFINISHED.match(comment) and not (is_broad and _NO_REASON.fullmatch(comment[:200].strip()))
        for comment in comments
    )
