"""What a function does anywhere with its values, so that the analysis keeps only what can matter."""

from functools import cached_property

from redline.analysis.values.terms import Terms, is_null
from redline.program import ir
from redline.program.walking import spelling


class Cues:
    def __init__(self, terms: Terms) -> None:
        self.scope = terms.scope
        self.terms = terms

    @cached_property
    def last_calls(self) -> set[ir.Node]:
        """Those that end a branch, and may do so by throwing."""
        branches = [block for each in self.scope.nodes(ir.If) for block in (each.then, each.otherwise)]
        branches += [each.body for each in self.scope.nodes(ir.Catch)]
        branches += [case.body[:-1] for each in self.scope.nodes(ir.Switch) for case in each.cases]
        branches += [case.body for each in self.scope.nodes(ir.Switch) for case in each.cases]
        return {block[-1].value for block in branches if block and type(block[-1]) is ir.Evaluate}

    @cached_property
    def owners(self) -> set[str]:
        """What is read from, and its length. Most values that are tested for truth are neither."""
        reads: list[ir.Member | ir.Subscript] = [
            *self.scope.nodes(ir.Member),
            *self.scope.nodes(ir.Subscript),
        ]
        terms = {term for each in reads if (term := self.terms.of(each.owner))}
        return terms | {f"len({each})" for each in terms}

    @cached_property
    def divisors(self) -> set[str | None]:
        divisions = [each for each in self.scope.nodes(ir.Operation) if each.operator in ("/", "//", "%")]
        return {self.terms.of(each.operands[-1]) for each in divisions if each.operands}

    @cached_property
    def null_tested(self) -> set[str]:
        """The spellings of what is tested for null."""
        scope = self.scope
        return {
            spelling(operand)
            for each in scope.nodes(ir.Operation)
            if (each.operator in ("==", "!=") and any(map(is_null, each.operands)))
            or (each.operator == "!" and not scope.semantics.has_static_types)
            for operand in each.operands
        }
