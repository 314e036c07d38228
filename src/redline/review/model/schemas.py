"""The shapes that answers are asked to have. Reasons come first, so that verdicts follow from them."""

from collections.abc import Sequence

from redline.findings import SEVERITIES
from redline.llm.messages import Schema

LOOK_UP_KINDS = ("definition", "callers", "implementations", "lines", "before", "search")

TEXT: Schema = {"type": "string"}
TRUTH: Schema = {"type": "boolean"}
_NUMBER: Schema = {"type": "integer"}
_SEVERITY: Schema = {"type": "string", "enum": list(SEVERITIES)}
_DECIDING = (("verdicts",), ("findings",), ("valid",), ("quote", "rule", "message"), ("kind", "target"))


def answer_schema(is_strict: bool, **fields: Schema | None) -> Schema:
    """A server's strict mode wants every field required. A caller needs to give only what decides."""
    schema = _object(**fields)
    return schema if is_strict else _relaxed(schema)


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def findings(labels: Sequence[str], has_cause: bool) -> Schema:
    finding = _object(
        path=TEXT,
        line=_NUMBER,
        quote=TEXT,
        cause=TEXT if has_cause else None,
        rule={"type": "string", "enum": list(labels)},
        severity=_SEVERITY,
        message=TEXT,
        suggestion=TEXT,
        replacement=TEXT,
    )
    return list_of(finding)


def leads(count: int) -> Schema:
    return _slots("lead", count, _object(reason=TEXT, valid=TRUTH))


def verdict_slots(count: int) -> Schema:
    return _slots("claim", count, _object(reason=TEXT, valid=TRUTH, severity=_SEVERITY))


def verdicts() -> Schema:
    return list_of(_object(number=_NUMBER, reason=TEXT, valid=TRUTH, severity=_SEVERITY, message=TEXT))


def look_ups() -> Schema:
    return list_of(_object(kind={"type": "string", "enum": list(LOOK_UP_KINDS)}, target=TEXT))


def _slots(name: str, count: int, item: Schema) -> Schema:
    """One for each: given a list, a small model skips some and invents numbers."""
    return _object(**{f"{name}_{number}": item for number in range(1, count + 1)})


def _object(**fields: Schema | None) -> Schema:
    properties = {name: schema for name, schema in fields.items() if schema}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _relaxed(schema: Schema) -> Schema:
    if "items" in schema:
        return list_of(_relaxed(schema["items"]))
    if "properties" not in schema:
        return schema
    properties = {name: _relaxed(each) for name, each in schema["properties"].items()}
    deciding = next((names for names in _DECIDING if names[0] in properties), properties)
    return {"type": "object", "properties": properties, "required": list(deciding)}
