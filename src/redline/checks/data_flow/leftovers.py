"""Tainted data that one request leaves in a field or a static, for another to find."""

from collections.abc import Hashable

from redline.checks.data_flow import members
from redline.checks.data_flow.frame import Frame
from redline.checks.data_flow.project import Project
from redline.checks.data_flow.state import NO_FIELDS, STATICS, is_static
from redline.checks.data_flow.taints import PROBE, Taint
from redline.checks.data_flow.values import NOTHING_KNOWN, ObjectId, Value, join
from redline.program.symbols import DeclaredType


class Leftovers:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._left: dict[Hashable, dict[Hashable, Value]] = {}
        """By the class or the static object that holds them."""

    def clear(self) -> None:
        self._left.clear()

    def restore(self, frame: Frame, this: Value) -> None:
        for holder, left in self._left.items():
            if is_static(holder):
                frame.state.store(holder, {**frame.state.fields(holder), **left})
            elif holder is frame.function.owner and this.objects:
                frame.state.heap[this.objects[0]] = dict(left)

    def keep(self, frame: Frame, this: Value | None = None) -> None:
        heap = frame.state.heap
        this = this or frame.state.variables.get(members.THIS, NOTHING_KNOWN)
        holders: dict[ObjectId, Hashable] = (
            {each: each for each in heap if is_static(each)} if STATICS in heap else {}
        )
        holders |= {each: frame.function.owner for each in this.objects if frame.function.owner}
        for object_id, holder in holders.items():
            for key, value in heap.get(object_id, NO_FIELDS).items():
                is_link = any(map(is_static, value.objects))
                taints = tuple(
                    filter(self.is_from_outside, value.taints if is_link else frame.state.contents(value))
                )
                if taints and not self._is_service(holder, key):
                    left = self._left.setdefault(holder, {})
                    found = Value(taints, text=value.text, inherits=True)
                    left[key] = join(left[key], found) if key in left else found

    def own_data(self, frame: Frame, this: Value) -> list[Value]:
        fields = [each for object_id in this.objects for each in frame.state.fields(object_id).items()]
        return [value for key, value in fields if not self._is_service(frame.function.owner, key)]

    def _is_service(self, holder: Hashable, key: Hashable) -> bool:
        """What a request leaves deep inside another of the project's objects is not kept track of."""
        field = self._project.field(holder, str(key)) if isinstance(holder, DeclaredType) else None
        symbol = self._project.type_named(field.variable.type, field) if field else None
        return symbol is not None and symbol.declared is not None

    def is_from_outside(self, taint: Taint) -> bool:
        is_real = taint.source is not None and taint.source.origin != PROBE
        return is_real and bool(taint.kinds & ~self._project.library.kinds.verbatim)

    def are_in(self, path: str) -> bool:
        return any(
            holder.path == path
            if isinstance(holder, DeclaredType)
            else f"{path}:" in f"{holder} {list(left)}"
            for holder, left in self._left.items()
        )
