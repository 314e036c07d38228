"""The shape of a library file, built in or a team's own. docs/data-flow.md explains each key."""

from typing import Literal

from msgspec import field

from redline.config.parsing import Section
from redline.findings import Severity

Selector = int | str
"""A position, a keyword, `this`, `*`, `1..`, or one of the first two with a path such as `0.url`."""


class Origin(Section, frozen=True):
    phrase: str
    severity: Severity | None = None
    """The most that a flow from here can be."""
    doubtful_without: str | None = None
    """A flow is at most a warning unless this matches the text of the file where it starts."""
    verbatim: bool = False
    """Only the value itself matters, not what is computed from it."""
    any_type: bool = False
    """It survives in numbers too."""
    is_setting: bool = False
    """The operator chooses it. Once a function's callers hand it on, it is the program's configuration."""


class Kind(Section, frozen=True):
    phrase: str = ""
    origins: tuple[str, ...] = ("request", "network")
    dangerous: str = ""
    """A value that can hold none of these characters is harmless."""
    harmless_without: tuple[str, ...] = ()
    harmless_without_prefix: tuple[str, ...] = ()
    confined_if_free_of: str | None = None
    """Checking a prefix helps once this kind has been removed."""
    decided_by: tuple[str, ...] = ()
    """Checking one of these parts of a value checks the whole."""
    harmless_inside: str | None = None
    """A misuse does no harm in a class or function whose name matches this."""
    harmful_beside: str | None = None
    """It is only an info unless this matches its function's name, a line break and its text."""
    harmful_for: str | None = None
    """A misuse in a helper is an info unless this matches its text, or that around one of its calls."""
    harmless_from: str | None = None
    """No attacker chooses the data whose source and fields match this, with spaces between them."""
    minor_from: str | None = None
    """The same for data of which an attacker can make little: an info."""
    doubtful_if_free_of: str | None = None
    """A flow is at most a warning once this kind has been removed."""
    checked_by: str | None = None
    """Or once the data was given to a call that matches this: a defence that may not be understood."""
    doubtful_from: str | None = None
    """Or if this matches its handler's name, a line break, what the request calls it, and its type."""
    doubtful_in: str | None = None
    """Or if this matches the name of its sink."""
    doubtful_after_files: int | None = None
    """Or if it passes more files than this: far below a handler, much is checked or chosen on purpose."""
    doubtful_with_own: str | None = None
    """Or if the sink's client is given code of the project under an option whose whole name matches this."""
    doubtful_if_validated: bool = False
    """A field for which its model has a validator loses the kind `doubtful_if_free_of`."""
    segment_harms_with: str | None = None
    """One segment of a route is an info, or a warning if this matches the text along its way."""
    segment_decoded_by: tuple[str, ...] = ()
    """Or if the project names one of these settings."""
    needs_link: bool = False
    """A victim must be made to send it. Data that no link can send, and that meets no markup, is an info."""
    behind_permission: Severity | None = None
    """Administrators often choose this, so a flow from an endpoint with a permission is at most so grave."""
    asked_for_as: str | None = None
    """Behind a permission, whole text under such a name is what the endpoint is for: at most a warning."""
    purpose_of: str | None = None
    """Behind a permission, a handler with such a name is there to take the whole value: an info."""
    tool_operations: tuple[str, ...] = ()
    """Handlers with several of these names make a tool, to which a signed-in user gives whole values."""
    excused_by: str | None = None
    """A misuse does no harm if its result reaches a sink of this kind."""
    consumes: bool = False
    """What the sink returns is not made of its argument."""
    stands_at_source: bool = False
    lost_in_text: bool = False
    """Only a list or a record can harm it."""
    reported_as: str | None = None
    """The kind whose rule reports it."""


class Entry(Section, frozen=True, kw_only=True):
    calls: tuple[str, ...] = ()
    when: dict[str, str] = {}
    unless: dict[str, str] = {}
    if_marked: str | None = None
    unless_marked: str | None = None
    unless_function_has: str | None = None
    """Not if the text of the calling function matches this, as when a later line sets the content type."""
    unless_overridden: str | None = None
    """Not if the receiver is of a class of the project that has this method."""


class Source(Entry, frozen=True, kw_only=True):
    origin: str = "request"
    named: str | None = None
    kinds: tuple[str, ...] = ()
    except_kinds: tuple[str, ...] = ()
    unless_fixed_route: bool = False
    to: Selector = "result"
    mentions: tuple[str, ...] = ()


class Sink(Entry, frozen=True, kw_only=True):
    kind: str | tuple[str, ...]
    assigns: tuple[str, ...] = ()
    named: str | None = None
    arguments: tuple[Selector, ...] = (0,)
    only_types: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    severity: Severity | None = None
    minor: bool = False
    runs_program: bool = False
    after_condition: bool = False

    @property
    def kinds(self) -> tuple[str, ...]:
        return (self.kind,) if isinstance(self.kind, str) else self.kind


class RecordSink(Section, frozen=True):
    kind: str
    field: str
    when: dict[str, str] = {}


class Sanitiser(Entry, frozen=True, kw_only=True):
    kinds: tuple[str, ...] = ()
    """All when empty."""
    arguments: tuple[Selector, ...] = ()
    after: str | None = None
    if_free_of: str | None = None
    doubts_others: bool = False
    """Flows of the other kinds are then at most warnings."""


class Validator(Entry, frozen=True, kw_only=True):
    kinds: tuple[str, ...] = ()
    arguments: tuple[Selector, ...] = (0,)
    passes: Literal["true", "false", "returning"] = "true"


class Propagator(Entry, frozen=True, kw_only=True):
    inputs: tuple[Selector, ...] = field(name="from", default=("this", "*"))
    to: Selector = "result"
    whole: bool = False
    restores: tuple[str, ...] = ()


class Mark(Entry, frozen=True, kw_only=True):
    name: str
    value: bool = True
    on: Literal["this", "result"] = "this"


class Misuse(Entry, frozen=True, kw_only=True):
    kind: str
    severity: Severity | None = None
    mentions: tuple[str, ...] = ()


class Callback(Entry, frozen=True, kw_only=True):
    parameters: tuple[str, ...]
    origin: str | None = None
    """Where the arguments come from, if they are tainted."""
    arguments: tuple[Selector, ...] = ()
    """Further places of a function, such as `0.handler`."""


class Page(Entry, frozen=True, kw_only=True):
    name: Selector = 0
    variables: tuple[Selector, ...] = (1,)
    models: tuple[str, ...] = ()


class Output(Section, frozen=True):
    pattern: str
    """Its group is a variable that a page template prints as it is."""
    inside: str | None = None
    extensions: tuple[str, ...] = ()


class Handler(Section, frozen=True):
    annotations: tuple[str, ...] = ()
    parameter_annotations: tuple[str, ...] = ()
    also_annotated: tuple[str, ...] = ()
    first_parameter: str | None = None
    methods: tuple[str, ...] = ()
    supertypes: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    origin: str = "request"
    returns: str | None = None
    parameters: tuple[str, ...] = ()
    """The types of its first parameters."""
    binds: bool = True
    """Its parameters hold the request's data."""


class Parameters(Section, frozen=True):
    trusted_annotations: tuple[str, ...] = ()
    trusted_types: tuple[str, ...] = ()
    pattern_annotations: tuple[str, ...] = ()
    plain_annotations: tuple[str, ...] = ()
    plain_tags: tuple[str, ...] = ()
    """Each matches `key:value` of a tag that limits a field to letters and digits, or to listed values."""
    validating_annotations: tuple[str, ...] = ()
    field_validators: tuple[str, ...] = ()
    """Each marks a method of a model that checks the fields which it names."""
    dependency_annotations: tuple[str, ...] = ()
    listener_annotations: tuple[str, ...] = ()
    permission_annotations: tuple[str, ...] = ()
    setting_annotations: tuple[str, ...] = ()
    route_constraints: tuple[str, ...] = ()
    """How a route limits the variable NAME: to the group `pattern`, or else to letters and digits."""
    route_tables: tuple[str, ...] = ()
    """The names of lists that pair routes with their handlers."""


class Conventions(Section, frozen=True):
    """What a language's built-in file says about the language's standard names."""

    also_called: tuple[str, ...] = ()
    """Other values of `language` that mean this one."""
    text_types: tuple[str, ...] = ("string",)
    """The first is the type of a string."""
    number_type: str = "int"
    vague_types: tuple[str, ...] = ("any",)
    """Types that say nothing about a value."""
    inert_types: tuple[str, ...] = ()
    """Types of parameters that are passed everywhere, and hold nothing that could do harm."""
    simple_names: bool = False
    """A pattern or a name may leave out a class's package."""
    defaults_annotate: bool = False
    """A default such as `Query(pattern=...)` is an annotation, and its constraints are always checked."""
    has_mappers: bool = False
    """A method without a body may be a MyBatis mapper's."""
    database_interfaces: tuple[str, ...] = ()
    """How the names of library types end whose `insert` or `add` writes to a database."""
    constraints: dict[str, str] = {}
    """What marks an annotation as a constraint, with the method of the class that it names for the check."""
    tasks: dict[str, str] = {}
    """The method that a library calls on an object of each of these types."""


class Aspect(Section, frozen=True):
    annotations: tuple[str, ...]
    """Each marks advice that runs before the methods which its pointcut names by their annotation."""
    pointcut_annotations: tuple[str, ...] = ()
    arguments: str = "args"
    """The property of the advice's first parameter that holds the method's arguments."""


class LibraryFile(Section, frozen=True):
    language: Literal["java", "python", "javascript", "typescript", "go"] | None = None
    """Every language when None."""
    conventions: Conventions | None = None
    origins: dict[str, Origin] = {}
    kinds: dict[str, Kind] = {}
    safe_types: tuple[str, ...] = ()
    transformers: str | None = None
    programs: str | None = None
    mappings: tuple[str, ...] = ()
    """Values that are no text, though their names do not show it."""
    page_loops: tuple[str, ...] = ()
    types: dict[str, str] = {}
    operations: dict[str, tuple[str, ...]] = {}
    parameters: Parameters = Parameters()
    handler: tuple[Handler, ...] = ()
    source: tuple[Source, ...] = ()
    sink: tuple[Sink, ...] = ()
    record: tuple[RecordSink, ...] = ()
    sanitiser: tuple[Sanitiser, ...] = ()
    validator: tuple[Validator, ...] = ()
    propagator: tuple[Propagator, ...] = ()
    mark: tuple[Mark, ...] = ()
    misuse: tuple[Misuse, ...] = ()
    callback: tuple[Callback, ...] = ()
    page: tuple[Page, ...] = ()
    output: tuple[Output, ...] = ()
    aspect: tuple[Aspect, ...] = ()

    @property
    def entries(self) -> tuple[Entry, ...]:
        ends = (*self.source, *self.sink, *self.page, *self.misuse)
        return (*ends, *self.sanitiser, *self.validator, *self.propagator, *self.mark, *self.callback)
