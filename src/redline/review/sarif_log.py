"""Reading a SARIF 2.1.0 file, as far as importing needs it."""

import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from redline.errors import RedlineError
from redline.text import decode, read_limited

MAX_SARIF_BYTES = 128 * 1024**2


class _Part(Struct, rename="camel"):
    pass


class Message(_Part):
    text: str = ""
    markdown: str = ""
    id: str = ""
    arguments: list[str] = []


class ArtifactLocation(_Part):
    uri: str = ""
    uri_base_id: str = ""
    index: int = -1


class Region(_Part):
    start_line: int = 0
    end_line: int = 0


class PhysicalLocation(_Part):
    artifact_location: ArtifactLocation = field(default_factory=ArtifactLocation)
    region: Region = field(default_factory=Region)


class Location(_Part):
    physical_location: PhysicalLocation = field(default_factory=PhysicalLocation)
    message: Message = field(default_factory=Message)


class FlowStep(_Part):
    location: Location = field(default_factory=Location)


class ThreadFlow(_Part):
    locations: list[FlowStep] = []


class CodeFlow(_Part):
    thread_flows: list[ThreadFlow] = []


class Configuration(_Part):
    level: str = "warning"


class Descriptor(_Part):
    """A rule."""

    id: str = ""
    short_description: Message = field(default_factory=Message)
    help_uri: str = ""
    message_strings: dict[str, Message] = {}
    default_configuration: Configuration = field(default_factory=Configuration)
    properties: dict[str, Any] = {}


class Component(_Part):
    name: str = ""
    rules: list[Descriptor] = []


class Tool(_Part):
    driver: Component
    extensions: list[Component] = []


class Reference(_Part):
    id: str = ""
    index: int = -1


class Suppression(_Part):
    status: str = "accepted"


class Result(_Part):
    rule_id: str = ""
    rule_index: int = -1
    rule: Reference = field(default_factory=Reference)
    kind: str = "fail"
    level: str = ""
    baseline_state: str = ""
    message: Message = field(default_factory=Message)
    locations: list[Location] = []
    code_flows: list[CodeFlow] = []
    suppressions: list[Suppression] = []
    properties: dict[str, Any] = {}


class Artifact(_Part):
    location: ArtifactLocation = field(default_factory=ArtifactLocation)


class Invocation(_Part):
    execution_successful: bool = True


class Run(_Part):
    tool: Tool
    results: list[Result] | None = None
    """None means that the tool did not get as far as looking."""
    artifacts: list[Artifact] = []
    invocations: list[Invocation] = []
    original_uri_base_ids: dict[str, ArtifactLocation] = {}
    properties: dict[str, Any] = {}
    """Redline's own logs give the review's `status` here."""

    @property
    def is_complete(self) -> bool:
        has_run = self.results is not None and all(each.execution_successful for each in self.invocations)
        return has_run and self.properties.get("status") != "incomplete"


class _Log(_Part):
    runs: list[Run]
    version: str = "2.1.0"


def read_runs(file: Path) -> list[Run]:
    document = decode(read_limited(file, MAX_SARIF_BYTES))
    if document is None or not document.text.strip():
        raise RedlineError("is empty or not text; did the tool that writes it fail?", str(file))
    try:
        value = json.loads(document.text, object_hook=_without_nulls)
        if isinstance(value, dict) and not str(value.get("version", "2")).startswith("2"):
            raise RedlineError("is not SARIF 2.1.0, the only version that Redline reads", str(file))
        return msgspec.convert(value, _Log, strict=False).runs
    except json.JSONDecodeError as error:
        raise RedlineError(f"not valid JSON: {error.msg}", str(file), error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise RedlineError(f"is not SARIF 2.1.0: {error}", str(file)) from error


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    """Many tools write null for what the format would have them leave out."""
    return {name: value for name, value in fields.items() if value is not None}
