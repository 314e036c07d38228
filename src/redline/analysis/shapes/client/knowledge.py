"""What is known about HTTP clients, state libraries and UI components, from the data files beside this."""

from functools import cache, cached_property

from msgspec import Struct

from redline.data_files import read_beside

Names = tuple[str, ...]


class ClientStyle(Struct, frozen=True, eq=False, kw_only=True, forbid_unknown_fields=True):
    """See clients.toml."""

    names: Names = ()
    generated: Names = ()
    factories: Names = ()
    body_members: Names = ()
    boxed_as: str = ""
    takes_data: Names = ()
    options_position: int = 0
    base: Names = ()
    url: Names = ("url",)
    method: Names = ("method",)
    query: Names = ()
    body: Names = ()
    callbacks: Names = ()
    steps: Names = ()
    default_method: str = "GET"
    is_guess: bool = False


class Tables(Struct, frozen=True, forbid_unknown_fields=True):
    """See components.toml."""

    rows: dict[str, Names]
    rows_beside_columns: Names
    loaders: dict[str, Names]
    columns: Names
    column_components: Names
    field_keys: Names
    possible_field_keys: Names
    field_properties: Names
    field_tables: Names
    slot_rows: Names
    callbacks: dict[str, Names]


class Loaders(Struct, frozen=True, forbid_unknown_fields=True):
    """See libraries.toml."""

    route: str
    props: Names
    data: Names
    fetchers: Names


class State(Struct, frozen=True, forbid_unknown_fields=True):
    """See libraries.toml."""

    holders: Names
    inputs: Names
    store_readers: Names
    redux_definers: Names


class Responses(Struct, frozen=True, forbid_unknown_fields=True):
    """See clients.toml."""

    members: Names
    ways: Names
    settings_words: tuple[Names, ...]
    response_interceptor: str
    request_interceptor: str


class Knowledge(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    clients: dict[str, ClientStyle]
    responses: Responses
    loaders: Loaders
    state: State
    functions: dict[str, Names]
    methods: dict[str, Names]
    method_kinds: dict[str, Names]
    tables: Tables

    @cached_property
    def function_behaviours(self) -> dict[str, str]:
        return _inverted(self.functions)

    @cached_property
    def method_behaviours(self) -> dict[str, str]:
        return _inverted(self.methods)

    @cached_property
    def kinds_by_method(self) -> dict[str, str]:
        return _inverted(self.method_kinds)

    @cached_property
    def generated(self) -> dict[str, list[tuple[ClientStyle, str]]]:
        """By the name of the function: its style, and how its file's path ends."""
        functions: dict[str, list[tuple[ClientStyle, str]]] = {}
        for style in self.clients.values():
            for file, _, name in (entry.partition(":") for entry in style.generated):
                functions.setdefault(name, []).append((style, file))
        return functions

    @cached_property
    def words(self) -> set[str]:
        """Each part of a name that means something."""
        names = [*self.function_behaviours, *self.styles, *self.state.holders, *self.responses.ways]
        return {word for name in names for word in name.split(".")}

    @cached_property
    def styles(self) -> dict[str, ClientStyle]:
        return {name: style for style in self.clients.values() for name in style.names}


@cache
def knowledge() -> Knowledge:
    return read_beside(__file__, Knowledge, "clients.toml", "libraries.toml", "components.toml")


def _inverted(table: dict[str, Names]) -> dict[str, str]:
    return {name: meaning for meaning, names in table.items() for name in names}
