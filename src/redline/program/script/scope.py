"""Types and calls in a TypeScript or JavaScript function."""

from functools import cached_property

from msgspec.structs import replace

from redline.program import ir
from redline.program.facts import MODULE_CODE, TEMPLATE_CODE
from redline.program.inference import InferringScope
from redline.program.locals import Local
from redline.program.members import Known
from redline.program.script.members import GLOBAL
from redline.program.script.modules import External
from redline.program.script.names import ScriptNames
from redline.program.script.vue_tags import tags_in
from redline.program.symbols import Literal, ResolvedType
from redline.program.types import generic, union
from redline.program.walking import TESTS, strings_of

_STRING, _NUMBER, _BOOLEAN = ResolvedType("string"), ResolvedType("number"), ResolvedType("boolean")
_OPEN = ResolvedType("Record")
_CONSTANTS = {str: _STRING, int: _NUMBER, float: _NUMBER, bool: _BOOLEAN}
_ARITHMETIC = frozenset({"-", "*", "/", "%", "**", "&", "|", "^", "<<", ">>", ">>>", "~"})


class ScriptScope(InferringScope):
    names: ScriptNames

    def _qualify(self, dotted: str) -> str:
        first, *rest = dotted.split(".")
        found = self.names.modules.lookup(first, self.path)
        return ".".join([found.dotted, *rest]) if isinstance(found, External) else dotted

    def _of_name(self, name: ir.Name) -> Known:
        if name.name not in ("this", "super"):
            return None if name.name.startswith("<") else self._of_global(name.name)
        if id(name) in self.locals.receivers:
            return self.inferred_type(self.locals.receivers[id(name)])
        owner = self.function.owner
        if owner is None or name.name == "this":
            return owner.as_type() if owner else None
        parent = next(iter(self.members.lineage(owner.as_type())[1:]), None)
        return parent and replace(parent, origin=parent.declared)

    def _of_global(self, name: str) -> Known:
        if meaning := self.meaning(name):
            return self.members.of_meaning(meaning)
        return self.members.member(GLOBAL, name) if self.names.is_global(name) else None

    def _of_local(self, local: Local) -> Known:
        if data := self.table_data.get(id(local)):
            return generic(
                "&", generic("{}", generic("row", self.members.element(self.inferred_type(data)))), _OPEN
            )
        found = super()._of_local(local)
        is_at_top = self.function.name == MODULE_CODE and self.locals.outermost.get(local.name) is local
        tag = self._template_refs.get(local.name) if is_at_top else None
        if tag is None or self.members.options(self.members.member(found, "value")):
            return found
        return generic("vue.Ref", self._component(tag))

    @cached_property
    def table_data(self) -> dict[int, ir.Expression]:
        """In a Vue template, for the parameter of a column's slot: the rows of its table."""
        found: dict[int, ir.Expression] = {}
        for tag in tags_in(self.function.function.body or ()) if self.function.name == TEMPLATE_CODE else ():
            slot = (
                tag.slots["default"].value if tag.name == "ElTableColumn" and "default" in tag.slots else None
            )
            table = next((each for each in tag.ancestors() if each.name != tag.name), None) if slot else None
            if type(slot) is ir.Lambda and slot.parameters and table and "data" in table.attributes:
                found[id(slot.parameters[0])] = table.attributes["data"].value
        return found

    @cached_property
    def _template_refs(self) -> dict[str, ir.Name]:
        """The tag that each `ref="name"` of a Vue template stands on."""
        found: dict[str, ir.Name] = {}
        file = self.resolver.file(self.path)
        for template in file.methods.get(None, {}).get(TEMPLATE_CODE, ()):
            for site in file.sites_in(template):
                match site.call:
                    case ir.Call(callee=ir.Name() as tag, arguments=(ir.Record() as given,)):
                        for pair in file.pairs_for(given, "ref"):
                            found |= dict.fromkeys(strings_of(pair.value) if pair.key else (), tag)
        return found

    def _component(self, tag: ir.Name) -> Known:
        if tag.name.startswith("<"):
            return ResolvedType("HTMLElement")
        found = self._of_global(tag.name)
        return replace(found, origin=None) if found and found.declared else found

    def _as_written(self, local: Local, written: ResolvedType) -> Known:
        # The functions of an object are known from its literal, whatever interface it is declared with.
        if isinstance(local.value, ir.Record) and written.name != "|":
            return replace(written, origin=Literal(self.function, local.value))
        is_fixed = isinstance(local, ir.Declare) and local.keyword == "const"
        return self.inferred_type(local.value) if is_fixed and type(local.value) is ir.Lambda else written

    def _result(self, call: ir.Call | ir.New) -> Known:
        match call:
            case ir.Call(callee=ir.Name(name="require" | "import" as name), arguments=(module, *_)):
                named = self.constant(module)
                found = self.members.of_meaning(self.module_named(named)) if isinstance(named, str) else None
                return generic("Promise", found) if name == "import" else found
            case ir.Call(
                callee=ir.Member(owner=ir.Name(name="Object"), name="assign"),
                arguments=(ir.Record(pairs=()), source),
            ):
                return self.inferred_type(source)
            case ir.New(type=written):
                return super()._result(call) or self.resolve(written)
        return super()._result(call)

    def _of_literal(self, expression: ir.Expression) -> Known:
        infer = self.inferred_type
        match expression:
            case ir.Constant(value=value, kind=kind):
                return _CONSTANTS.get(type(value)) or ResolvedType(kind or "null")
            case ir.Record(pairs=(ir.Pair(key=None, value=source),)) if (
                copied := infer(source)
            ) and copied.declared:
                return copied
            case ir.Record():
                return ResolvedType("{}", origin=Literal(self.function, expression))
            case ir.Items(items=items):
                return self.members.list_of(union(map(infer, items)))
            case ir.Operation(operator="...", operands=(spread,)):
                return self.members.element(infer(spread))
            case ir.Operation(operator="template" | "typeof"):
                return _STRING
            case ir.Operation(operator="+", operands=operands):
                types = [self.type_of(each) for each in operands]
                if len(operands) == 1 or all(each == _NUMBER for each in types):
                    return _NUMBER
                return _STRING if _STRING in types else None
            case ir.Operation(operator=operator):
                return _BOOLEAN if operator in TESTS else _NUMBER if operator in _ARITHMETIC else None
        return None
