"""Reading answers. Harmless differences are forgiven; whatever could hide a fault is not."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from redline.findings import Severity

MAX_FINDINGS = 1000
_MAX_TEXT_CHARACTERS = 4000
_MAX_MESSAGE_CHARACTERS = 1500
_MAX_TARGET_CHARACTERS = 300
_SEVERITY_WORDS: dict[str, Severity] = {
    **dict.fromkeys(("critical", "blocker", "error", "high", "严重"), "critical"),
    **dict.fromkeys(("warning", "medium", "major", "警告"), "warning"),
    **dict.fromkeys(("info", "low", "minor", "nit", "note", "suggestion", "提示", "建议"), "info"),
}
_TRUTH_WORDS = {"true": True, "yes": True, "false": False, "no": False}


class Claim(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A finding as a model words it, before anything about it is believed."""

    path: str
    line: int | None
    quote: str
    cause: str = ""
    rule: str
    severity: Severity
    message: str
    suggestion: str = ""
    replacement: str = ""


class Verdict(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """On a claim or a lead, by its number."""

    number: int
    reason: str = ""
    valid: bool
    severity: Severity | None = None
    message: str = ""


class LookUp(Struct, frozen=True):
    kind: str
    target: str


class Answer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    notes: tuple[str, ...] = ()
    leads: tuple[Verdict, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    findings: tuple[Claim, ...] = ()
    look_ups: tuple[LookUp, ...] = ()
    summary: str = ""


def read_findings(answer: Any, may_look_up: bool = False) -> Answer:
    if not isinstance(answer, dict):
        return Answer(findings=_claims(answer))
    _refuse_an_error(answer)
    look_ups = _look_ups(answer) if may_look_up else ()
    absent = [answer] if "quote" in answer else [] if look_ups else None
    return Answer(
        notes=tuple(note for note in _list(answer.get("notes")) if isinstance(note, str)),
        leads=_verdicts(answer.get("leads")),
        findings=_claims(answer.get("findings", absent)),
        look_ups=look_ups,
        summary=(_text(answer, "summary") or "").strip(),
    )


def read_verdicts(answer: Any, missing: set[int], may_look_up: bool, may_find: bool) -> Answer:
    """Without a look-up, it has to settle the claims that are `missing` a verdict."""
    if not isinstance(answer, dict):
        answer = {"verdicts": answer}
    _refuse_an_error(answer)
    look_ups = _look_ups(answer) if may_look_up else ()
    verdicts = _verdicts(answer.get("verdicts"))
    if "valid" in answer and len(missing) <= 1:
        verdicts = _verdicts([{"number": min(missing, default=1)} | answer])
    if not look_ups and (left := missing - {verdict.number for verdict in verdicts}):
        raise ValueError(f"it has no `valid` that is true or false for claim {min(left)}")
    findings = _claims(answer.get("findings") or []) if may_find else ()
    return Answer(verdicts=verdicts, findings=findings, look_ups=look_ups)


def masked(answer: Answer, mask: Callable[[str, str], str]) -> Answer:
    """Fit to be stored and shown: a caller's model may have read the files unmasked."""

    def prose(text: str) -> str:
        return mask(text, "")[:_MAX_MESSAGE_CHARACTERS]

    def of_claim(claim: Claim) -> Claim:
        is_plain = mask(claim.replacement, claim.path) == claim.replacement
        return replace(
            claim,
            path=prose(claim.path),
            quote=mask(claim.quote, claim.path),
            cause=mask(claim.cause, claim.path),
            rule=prose(claim.rule),
            message=prose(claim.message),
            suggestion=prose(claim.suggestion),
            replacement=claim.replacement if is_plain else "",
        )

    def of_verdict(verdict: Verdict) -> Verdict:
        return replace(verdict, reason=prose(verdict.reason), message=prose(verdict.message))

    return Answer(
        summary=prose(answer.summary),
        notes=tuple(map(prose, answer.notes)),
        leads=tuple(map(of_verdict, answer.leads)),
        verdicts=tuple(map(of_verdict, answer.verdicts)),
        findings=tuple(map(of_claim, answer.findings)),
        look_ups=tuple(
            LookUp(prose(each.kind)[:20], prose(each.target)[:_MAX_TARGET_CHARACTERS])
            for each in answer.look_ups
        ),
    )


def _refuse_an_error(answer: dict[str, Any]) -> None:
    if answer.get("error"):
        raise ValueError("it reports an error")


def _claims(items: Any) -> tuple[Claim, ...]:
    if not isinstance(items, list):
        raise ValueError("it has no list of `findings`")
    if len(items) > MAX_FINDINGS:
        raise ValueError(f"it has more than {MAX_FINDINGS:,} findings")
    return tuple(map(_claim, items))


def _claim(item: Any) -> Claim:
    if not isinstance(item, dict):
        raise ValueError("a finding is not an object")
    quote = _text(item, "quote", "code", "snippet")
    rule = _text(item, "rule", "rule_id", "category")
    message = _text(item, "message", "description", "title")
    if quote is None or rule is None or message is None:
        raise ValueError("a finding lacks its `quote`, `rule` or `message`")
    replacement = _text(item, "replacement") or ""
    return Claim(
        path=_text(item, "path", "file") or "",
        line=_number(item.get("line")),
        quote=quote,
        cause=_text(item, "cause") or "",
        rule=rule,
        severity=_severity(item) or "warning",
        message=message.strip(),
        suggestion=(_text(item, "suggestion") or "").strip(),
        replacement=replacement if len(replacement) <= _MAX_TEXT_CHARACTERS else "",
    )


def _verdicts(items: Any) -> tuple[Verdict, ...]:
    """Those that can be read. One without a number is about the claim at its place in the list."""
    if isinstance(items, dict) and "valid" not in items:
        items = [{"number": key} | item for key, item in items.items() if isinstance(item, dict)]
    verdicts = []
    for place, item in enumerate(_list(items), 1):
        valid = _TRUTH_WORDS.get(str(item.get("valid")).strip().lower()) if isinstance(item, dict) else None
        if valid is not None:
            verdict = Verdict(
                number=_number(item.get("number", item.get("claim"))) or place,
                reason=(_text(item, "reason") or "").strip(),
                valid=valid,
                severity=_severity(item),
                message=(_text(item, "message") or "").strip(),
            )
            verdicts.append(verdict)
    return tuple(verdicts)


def _look_ups(answer: dict[str, Any]) -> tuple[LookUp, ...]:
    wanted = []
    for item in _list(answer.get("look_ups", answer.get("lookups"))):
        if not isinstance(item, dict):
            raise ValueError("a look-up is not an object with `kind` and `target`")
        if target := (_text(item, "target", "name", "text", "path") or "").strip():
            wanted.append(LookUp((_text(item, "kind") or "").strip().lower(), target))
    return tuple(dict.fromkeys(wanted))


def _list(value: Any) -> list[Any]:
    return value[:MAX_FINDINGS] if isinstance(value, list) else [value] if value else []


def _severity(item: dict[str, Any]) -> Severity | None:
    return _SEVERITY_WORDS.get(str(item.get("severity")).strip().lower())


def _number(value: Any) -> int | None:
    found = re.match(r"\D{0,6}(\d{1,9})", str(value))
    return int(found[1]) if found else None


def _text(item: dict[str, Any], *names: str) -> str | None:
    return next((item[name] for name in names if isinstance(item.get(name), str)), None)
