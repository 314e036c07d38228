"""What the routes of the handler where a flow starts say about who sends its data, and how."""

import re
from functools import cached_property

from redline.analysis.taint.endpoints import endpoint
from redline.analysis.taint.project import Project
from redline.analysis.taint.taints import Source
from redline.program import ir
from redline.program.routes import Route
from redline.program.walking import called_name, calls_in, items_of, names_in, strings_of

_SIGN_IN = r"(?i)auth(?!or\b)|jwt"
_RIGHTS = "(?i)admin|superuser|casbin|rbac|permission"
_DEPENDENCIES = ("Depends", "Security")
_SEGMENT_CALLS = ("Param", "URLParam", "PathValue")
_OPERATIONS_OF_A_TOOL = 3


class Handler:
    def __init__(self, project: Project, source: Source) -> None:
        self._project = project
        self._source = source
        self._declared = project.function(source.routine)
        self.name = self._declared.name if self._declared else ""

    @property
    def type_name(self) -> str:
        """Of the parameter that takes the data, if one does."""
        parameters = self._declared.function.parameters if self._declared else ()
        return "".join(each.type.name for each in parameters if each.name == self._source.label and each.type)

    @cached_property
    def needs_permission(self) -> bool:
        found = endpoint(self._project, self._source.routine) if self._declared else None
        if found and (found.needs_permission or _is_any_named(self._dependencies(), _RIGHTS)):
            return True
        return self._is_behind(_RIGHTS)

    @property
    def needs_sign_in(self) -> bool:
        return self.needs_permission or self._is_behind(_SIGN_IN)

    @property
    def can_be_linked(self) -> bool:
        """Whether a link or a form on another site can send the data."""
        label = self._source.label
        in_body = (each.place == "body" for route in self._routes for each in route.parameters)
        methods = {route.method for route in self._routes}
        return not (label.endswith(".body") or any(in_body) or set() < methods <= {"PUT", "DELETE", "PATCH"})

    @property
    def takes_one_segment(self) -> bool:
        """Whether the data is a variable of the address that can hold no slash."""
        label = self._source.label
        names = {label}
        if self._declared and label in _SEGMENT_CALLS:
            line = self._project.line_of(self._source.routine, self._source.line)
            calls = calls_in(self._declared.function.body)
            read = (each for each in calls if each.line == line and called_name(each) == label)
            names = {name for call in read for each in call.arguments for name in strings_of(each)}

        def is_segment(route: Route) -> bool:
            spelt = {each.name for each in route.parameters if each.variable.name == label}
            return set() < (spelt or names) <= route.segments

        return bool(self._routes) and all(map(is_segment, self._routes))

    def is_in_tool(self, operations: tuple[str, ...]) -> bool:
        """Whether the handlers beside it are those of, say, a file manager."""
        beside = self._project.resolver.functions_in(self._declared.path) if self._declared else ()
        names = "\n".join(each.name for each in beside)
        return sum(re.search(each, names) is not None for each in operations) >= _OPERATIONS_OF_A_TOOL

    @cached_property
    def _routes(self) -> list[Route]:
        declared, routes = self._declared, self._project.index.routes
        if declared is None or declared.function.annotations:
            return routes.of(declared) if declared else []
        paths = filter(routes.may_serve, self._project.files_with(declared.name))
        return [each for path in paths for each in routes.in_file(path) if each.function == declared]

    def _is_behind(self, words: str) -> bool:
        given = [[*each.middleware, *each.router_middleware] for each in self._routes]
        return bool(given) and all(_is_any_named(each, words) for each in given)

    def _dependencies(self) -> list[ir.Expression]:
        """What FastAPI runs first, and the classes by which Django's REST framework decides."""
        assert self._declared
        function = self._declared.function
        marks = [*function.annotations, *(mark for each in function.parameters for mark in each.annotations)]
        written = [each.value for each in function.parameters if each.value]
        written += [value for mark in marks for each in mark.arguments.values() for value in items_of(each)]
        found = [
            each
            for call in calls_in(written)
            if called_name(call) in _DEPENDENCIES
            for each in call.arguments
        ]
        named = (mark for mark in marks if mark.name in (*_DEPENDENCIES, "permission_classes"))
        return found + [each for mark in named for each in mark.arguments.values()]


def _is_any_named(values: list[ir.Expression], words: str) -> bool:
    names = names_in([each for each in values if type(each) is not ir.Lambda])
    return any(re.search(words, name) for name in names)
