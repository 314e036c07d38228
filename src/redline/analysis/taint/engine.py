"""The summaries of one language's routines, on one side of a change."""

from msgspec.structs import replace

from redline.analysis.taint.memo import Memo
from redline.analysis.taint.project import Project, label_of, path_of
from redline.analysis.taint.state import MARK, STATICS
from redline.analysis.taint.summary import BOTTOM, THIS, Context, Live, Question, Summary, united, widen
from redline.analysis.taint.taints import Path
from redline.analysis.taint.transfer import Transfer
from redline.analysis.taint.unknowns import Followed
from redline.analysis.taint.values import NOTHING_KNOWN, OPAQUE, UNTRUSTED, Value
from redline.crashes import record_crash
from redline.program.summaries import Summaries

_MAX_CONTEXTS = 24
_STEPS_FOR_CONTEXTS = 1000
"""A long routine gets fewer special summaries than a short one."""


class Engine:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.failures: dict[str, str] = {}
        self._summaries = Summaries(self._compute, BOTTOM, widen)
        self._allowed: dict[str, int] = {}
        self._widest: dict[str, Live] = {}
        self._running: list[str] = []
        self._contexts: dict[str, set[Context]] = {}
        self.memo = Memo(project, self.summary)

    def summary(self, question: Question) -> Summary:
        """A routine has a bounded number of special summaries. Further questions get a more general one."""
        context = question.context
        if not (context.is_root or context.through or context.is_thorough):
            known = self._contexts.setdefault(question.routine, set())
            # A recursion would only pass new facts round and round.
            if context not in known and (
                len(known) >= self._allowed.get(question.routine, _MAX_CONTEXTS)
                or question.routine in self._running
            ):
                general = self._general(question.routine, context)
                summary = self._summaries.get(Question(question.routine, general))
                is_lossless = general.facts == context.facts or summary is BOTTOM
                return summary if is_lossless else replace(summary, is_widened=True)
            known.add(context)
        return self._summaries.get(question)

    def _general(self, routine: str, context: Context) -> Context:
        """For all of each input that any caller has had tainted, and with few facts."""
        # Of the receiver and the statics, only fields count, or all that they lead to would be followed.
        live = tuple(
            [
                (path if path[0] in (THIS, "self", STATICS) else path[:1], kinds)
                for path, kinds in context.live
            ]
        )
        self._widest[routine] = united(live, self._widest.get(routine, ()))
        facts = [(path, self._needed(path, fact)) for path, fact in context.facts]
        kept = tuple([each for each in facts if each[1] != NOTHING_KNOWN])
        return replace(context, live=self._widest[routine], facts=kept, depth=0)

    def _needed(self, path: Path, fact: Value) -> Value:
        """The part of a fact without which a flow could be missed."""
        library = self.project.library
        if str(path[-1]).startswith(MARK) or any(
            library.may_be_misused(str(each)) for each in fact.constants or ()
        ):
            return fact
        is_telling = fact.type is not None and (fact.type.is_known or fact.type.declared)
        text = fact.text if UNTRUSTED in fact.text and len(path) == 1 else OPAQUE
        return Value(text=text, type=fact.type if is_telling else None, referents=fact.referents)

    def _compute(self, question: Question) -> Summary:
        outer = self.project.asked
        try:
            self._running.append(question.routine)
            self.project.asked = {}
            summary = self.memo.recall(question) or self.solve(question)
            self._allowed[question.routine] = max(
                2, min(_MAX_CONTEXTS, _STEPS_FOR_CONTEXTS // (summary.steps + 1))
            )
            return summary
        except Exception as error:
            # One function's fault must not cost the others their findings, nor pass as clean.
            record_crash(error)
            reason = (
                f"data flow was not followed through `{label_of(question.routine)}`: {type(error).__name__}"
            )
            self.failures[path_of(question.routine)] = reason
            return Summary()
        finally:
            self._running.pop()
            self.project.asked = outer

    def solve(self, question: Question) -> Summary:
        """Again and again, as long as calls that were not followed turn out to matter."""
        asked = self.project.asked = {}
        followed: Followed = {}

        def summary_of(callee: Question) -> Summary:
            asked[callee] = found = self.summary(callee)
            return found

        while True:
            transfer = Transfer(self.project, question, followed, summary_of)
            summary = transfer.summary()
            if not transfer.unknowns.follow_forced():
                self.memo.remember(question, asked, summary)
                return summary
