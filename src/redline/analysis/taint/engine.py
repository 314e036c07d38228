"""The summaries of one language's routines, on one side of a change."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from redline.analysis.taint.declarations import TEMPLATE_CODE, receiver_key, signature
from redline.analysis.taint.estimates import Estimate, rough
from redline.analysis.taint.invoking import may_open_flow
from redline.analysis.taint.memo import Memo
from redline.analysis.taint.project import Project, called_name, function_of, label_of, path_of
from redline.analysis.taint.state import MARK, STATICS
from redline.analysis.taint.statements import Outline
from redline.analysis.taint.summary import (
    BOTTOM,
    RESULT,
    THIS,
    Context,
    Live,
    Question,
    Summary,
    coarsened,
    united,
    widen,
)
from redline.analysis.taint.taints import Path, merge
from redline.analysis.taint.transfer import Transfer
from redline.analysis.taint.unknowns import Followed
from redline.analysis.taint.values import NOTHING_KNOWN, OPAQUE, UNTRUSTED, Value
from redline.crashes import record_crash
from redline.i18n import tr
from redline.program.summaries import Summaries

# Work is counted in steps, so that results are the same on any machine. A step takes about 20 microseconds.
_WORK_TO_START = 30
_WORK_BEFORE_MERGING = 1500
_WORK_FOR_A_ROUTINE = 12_000
_WORK_FOR_A_SEARCH = 20_000
_LEAST_WORK_FOR_A_SEARCH = 2500
_WORK_FOR_A_CALLER = 500
_WORK_FOR_FINDINGS = 40_000
_SMALL = 8


class Engine:
    """The more work a routine or a search has taken, the more general is the summary that answers."""

    def __init__(self, project: Project, head: "Engine | None" = None) -> None:
        """The base side is given the `head`, whose estimates serve for the files that both sides share."""
        self._head = head
        self.project = project
        self.failures: dict[str, str] = {}
        self.memo: Memo = Memo(project, self.summary, head.memo if head else None)
        self._summaries = Summaries(self._compute, BOTTOM, widen)
        self._work: Counter[str] = Counter()
        self._allowance = self._left = _WORK_FOR_A_SEARCH
        self._reserve = _WORK_FOR_FINDINGS
        self._widest: dict[str, Live] = {}
        self._running: list[str] = []
        self._solved: set[Question] = set()
        self._outlines: dict[str, Outline] = {}

    def start_search(self) -> None:
        """Where one search has run out of work, others will, so each gets half as much as the last."""
        if self.is_spent:
            self._allowance = max(self._allowance // 2, _LEAST_WORK_FOR_A_SEARCH)
        self._left = self._allowance
        self._work.clear()

    def add_caller(self) -> None:
        """A search that climbs to many callers has not run away, as long as each is cheap."""
        self._left += 0 if self.is_spent else _WORK_FOR_A_CALLER

    @contextmanager
    def using_reserve(self) -> Iterator[None]:
        """For a second look at what may be a finding, so that its grade is not that of an estimate."""
        left, work = self._left, self._work
        self._left, self._work = max(self._reserve, left), Counter()
        try:
            yield
        finally:
            self._reserve, self._left, self._work = min(self._left, self._reserve), left, work

    @property
    def is_spent(self) -> bool:
        return self._left < 0

    def summary(self, question: Question) -> Summary:
        routine, context = question.routine, question.context
        if context.is_rough and self._head and self._is_shared(self._head, path_of(routine)):
            return self._head.summary(question)
        if context.is_root or context.is_rough or question in self._summaries:
            return self._summaries.get(question)
        # A recursion would only pass new facts round and round.
        if self._work[routine] > _WORK_BEFORE_MERGING or context.is_one_of_many or routine in self._running:
            question = Question(routine, self._merged(routine, context))
        if question not in self._summaries and self._needs_estimate(routine):
            if context.through or context.is_thorough or context.focus:
                question = Question(routine, self._widest_of(routine, context))
            elif self._can_estimate(question):
                return self.estimated(Question(routine, context))
        summary = self._summaries.get(question)
        if summary is BOTTOM or (question.context.facts == context.facts and not context.is_one_of_many):
            return summary
        return replace(coarsened(summary, _SMALL) if context.is_one_of_many else summary, is_widened=True)

    def _is_shared(self, head: "Engine", path: str) -> bool:
        mine, theirs = (each.project.index.snapshot.entries.get(path) for each in (self, head))
        return mine is not None and theirs is not None and mine.content_id == theirs.content_id

    def _needs_estimate(self, routine: str) -> bool:
        has_body = signature(self.project, routine).has_body
        return has_body and (self.is_spent or self._work[routine] > _WORK_FOR_A_ROUTINE)

    def _can_estimate(self, question: Question) -> bool:
        """An estimate knows of no request, callback or algorithm that the routine is given."""
        context = question.context
        # A variable's first value says what library it is of, and a template's names are no variables.
        if question.routine.endswith("=") or called_name(question.routine) == TEMPLATE_CODE:
            return False
        if context.is_root or (context.reads_sources and function_of(question.routine) != question.routine):
            return False
        return not any(self._is_essential(fact) for _, fact in context.facts)

    def _is_essential(self, fact: Value) -> bool:
        return may_open_flow(self.project.library, fact)

    def _merged(self, routine: str, context: Context) -> Context:
        """For all of each input that any caller has had tainted, and with few facts."""
        # Of the receiver and the statics, only fields count, or all that they lead to would be followed.
        live = tuple(
            [
                (path if path[0] in (THIS, "self", STATICS) else path[:1], kinds)
                for path, kinds in context.live
            ]
        )
        if not (context.through or context.is_thorough):
            live = self._widest[routine] = united(live, self._widest.get(routine, ()))
        facts = [(path, self._needed(path, fact)) for path, fact in context.facts]
        kept = tuple([each for each in facts if each[1] != NOTHING_KNOWN])
        return replace(context, live=live, facts=kept, depth=0, is_one_of_many=False)

    def _widest_of(self, routine: str, context: Context) -> Context:
        """The one context in which a search goes on through a routine whose work is spent."""
        called, kinds = signature(self.project, routine), self.project.library.kinds.injections
        inputs = [*called.captured, *(each.key for each in called.parameters[called.is_method :])]
        facts = tuple([each for each in context.facts if self._is_essential(each[1])])
        known = united(context.live, self._widest.get(routine, ()))
        live = (
            united(tuple([((name,), kinds) for name in inputs if name != "self"]), known)
            if context.live
            else ()
        )
        return replace(
            context, live=tuple(sorted(live, key=str)), facts=facts, depth=0, exact=RESULT, focus=None
        )

    def _needed(self, path: Path, fact: Value) -> Value:
        """The part of a fact without which a flow could be missed."""
        if (fact.constants and self._is_essential(fact)) or str(path[-1]).startswith(MARK):
            return fact
        is_relevant = fact.type is not None and (fact.type.is_known or fact.type.declared)
        text = fact.text if UNTRUSTED in fact.text and len(path) == 1 else OPAQUE
        return Value(text=text, type=fact.type if is_relevant else None, referents=fact.referents)

    def estimated(self, question: Question, is_alone: bool = False) -> Summary:
        """The estimates for each tainted input, and for sources if the caller asks for them, in one.

        With `is_alone`, each call in the routine is taken to hand back what it is given.
        """
        routine, context = question.routine, question.context
        receiver = receiver_key(self.project, routine)
        wanted = [rough(path[: 2 if path[0] in (receiver, STATICS) else 1]) for path, _ in context.live]
        wanted += [rough(None)] * bool(context.exact or context.reads_sources)
        whole = Summary(is_partial=not context.exact)
        for each in (Question(routine, each) for each in dict.fromkeys(wanted)):
            part = (
                Estimate(self.project, self._outline(routine), each, None).summary()
                if is_alone
                else self.summary(each)
            )
            heap = {path: whole.heap.get(path, {}) | fields for path, fields in part.heap.items()}
            whole = replace(
                whole,
                live=whole.live | part.live,
                result=Value(merge(whole.result.taints, part.result.taints)),
                heap=whole.heap | heap,
                reaches=whole.reaches + part.reaches,
                wants=whole.wants | part.wants,
            )
        return whole

    def _outline(self, routine: str) -> Outline:
        if routine not in self._outlines:
            self._outlines[routine] = Outline(self.project, routine)
        return self._outlines[routine]

    def _compute(self, question: Question) -> Summary:
        routine, outer = question.routine, self.project.asked
        try:
            self._running.append(routine)
            self.project.asked = {}
            if question.context.is_rough and self.project.code(routine)[0].function.body is not None:
                return Estimate(self.project, self._outline(routine), question, self.summary).summary()
            if question in self._solved and self._needs_estimate(routine) and self._can_estimate(question):
                # The rounds of a recursion end with an estimate.
                return self.estimated(question)
            self._solved.add(question)
            summary = self.memo.recall(question) or self.solve(question)
            self._work[routine] += max(summary.work - _WORK_TO_START, 0)
            self._left -= _WORK_TO_START + summary.work
            return summary
        except Exception as error:
            self.give_up(routine, error)
            return Summary()
        finally:
            self._running.pop()
            self.project.asked = outer

    def give_up(self, routine: str, error: Exception) -> None:
        """One function's fault must not cost the others their findings, nor pass as clean."""
        record_crash(error)
        self.failures[path_of(routine)] = tr(
            "data flow was not followed through `{function}`: {error}",
            function=label_of(routine),
            error=type(error).__name__,
        )

    def solve(self, question: Question) -> Summary:
        """Again and again, as long as calls that were not followed turn out to matter."""
        asked = self.project.asked = {}
        followed: Followed = {}

        def summary_of(callee: Question) -> Summary:
            asked[callee] = found = self.summary(callee)
            return found

        work = 0
        while True:
            transfer = Transfer(self.project, question, followed, summary_of)
            transfer.work = work
            summary = transfer.summary()
            work = transfer.work
            if not transfer.unknowns.must_solve_again:
                self.memo.remember(question, asked, summary)
                return summary
            transfer.unknowns.follow_forced()
