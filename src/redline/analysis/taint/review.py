"""A review's search: the edited routines on both sides, and their callers for as long as the sides differ."""

from collections import Counter, deque
from collections.abc import Hashable, Sequence
from functools import partial, reduce

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.taint import formats, mybatis, pages
from redline.analysis.taint.binding import SPLICE
from redline.analysis.taint.differences import (
    ASKED,
    INPUT,
    SOURCE,
    Ways,
    is_passing,
    new_ways,
    sink_of,
    without_known,
)
from redline.analysis.taint.edits import EDITED, Edits
from redline.analysis.taint.project import called_name, label_of, path_of
from redline.analysis.taint.search import ROOT, Search
from redline.analysis.taint.summary import RESULT, Context, Focus, Question, Summary
from redline.analysis.taint.taints import MERGED, ROUGH
from redline.program.symbols import DeclaredFunction

_WEAK_RANDOM = "weak-random"


class _Look(Struct, frozen=True):
    """A routine to compare on both sides."""

    question: Question
    old: Question | None
    cause: str
    """The change that it is looked at for."""
    sinks: frozenset[Hashable] = frozenset()
    """Those to which a callee has new ways, if nothing else about that callee is new."""


class Review:
    def __init__(self, head: Search, base: Search | None, old_paths: Sequence[str]) -> None:
        self._head = head
        self._base = base
        self._old_paths = old_paths
        self._edits = Edits(head, base, old_paths)
        self._mappers: dict[str, None] = {}
        self._seen: dict[Hashable, int] = {}
        self._old_focus: dict[str, Focus | None] = {}

    def run(self, edited: Sequence[DeclaredFunction], paths: Sequence[str], mappers: Sequence[str]) -> None:
        head = self._head
        # Each routine to look at, with the change that it is looked at for.
        names = (name for name in map(head.project.name_of, edited) if self._has_code(name))
        starts = {name: name for name in names if not self._edits.is_only_reformatted(name)}
        head.project.edited = set(starts)
        for path in paths:
            starts |= {
                routine: cause
                for routine, cause in self._edits.affected_by(path)
                if routine not in head.project.edited
            }
        self._mappers = dict.fromkeys(head.mappers_in(mappers, is_whole=False))
        starts = {name: name for name in self._mappers} | starts
        pending = deque(
            [_Look(*self._edits.questions(routine, cause), cause) for routine, cause in starts.items()]
        )
        while pending:
            look = pending.popleft()
            for search in filter(None, (head, self._base)):
                if look.question.context.through:
                    search.engine.add_caller()
                else:
                    search.engine.start_search()
            try:
                pending += self._compare(look)
            except Exception as error:
                head.engine.give_up(look.question.routine, error)
        head.trace_splices(self._mappers)
        if self._base and head.found:
            self._recheck(self._base)

    def _has_code(self, routine: str) -> bool:
        project = self._head.project
        return project.code(routine)[0].function.body is not None or mybatis.is_mapper(project, routine)

    def _compare(self, look: _Look) -> list[_Look]:
        head, base, question, old = self._head, self._base, look.question, look.old
        has_more = bool(own := _flows_in(head.engine.summary(question)))
        if base and old and has_more:
            has_more = bool(own - _flows_in(base.engine.summary(old)))
        probed = self._kinds_to_probe(question)
        question = head.probing(question, probed)
        before = None
        if base and old:
            # Old data that shares a call with the edit's would seem new, unless the base follows it too.
            if focus := old.context.focus:
                names = {*focus.names, *head.engine.summary(question).followed} - {""}
                focus = Focus(focus.lines, tuple(sorted(names)))
            old = Question(old.routine, replace(old.context, live=question.context.live, focus=focus))
            self._old_focus[question.routine] = focus
            # Which ways lead to the sinks that the search came for is plain without the base.
            if not look.sinks or head.engine.summary(question).flows:
                old = base.probing(old, probed)
                question = Question(question.routine, replace(question.context, live=old.context.live))
                before = base.engine.summary(old)
        # With no base to compare with, a caller's flow is the reviewed file's only if it passes there.
        causes = [*(hop.routine for hop in question.context.through), look.cause] if base else []
        summary = head.engine.summary(question)
        if has_more or _flows_in(summary) - _flows_in(before):
            # What lies out of focus may still make these harmless, or show that they are not new.
            for search, asked in ((head, question), (base, old)):
                if search and asked:
                    search.confirm(asked, causes)
        ways = head.worth_following_up(new_ways(summary, before))
        if look.sinks:
            ways = {
                way: kinds for way, kinds in ways.items() if sink_of(way) in look.sinks or way[-1] == ASKED
            }
        if base and old and any(map(is_passing, ways)):
            ways = head.worth_following_up(self._less_old_outputs(ways, question, base, old))
        self._note_mappers(question, summary)
        read = [way[1] for way in ways if way[0] == INPUT and isinstance(way[1], tuple)]
        variables = head.state_in(question.routine, [*read, *summary.exposed])
        self._follow_state(question, old, variables if ways or old is None else [], causes)
        return [
            _Look(above, self._on_base(above), look.cause, _sinks_of(ways, above))
            for above in head.ask_users(question, ways, self._seen, is_review=True)
            if not self._is_new_use(above.routine, question.routine)
        ]

    def _kinds_to_probe(self, question: Question) -> int:
        """Every id could be a random number, so that is supposed only where the edit names a secret."""
        library = self._head.project.library
        edited = question.context.through[-1].routine if question.context.through else question.routine
        entries = (
            each for word in self._head.starts.words_of(edited) for each in library.entries_named(word)
        )
        has_secret = any(isinstance(each, formats.Sink) and each.kind == _WEAK_RANDOM for each in entries)
        return (
            library.kinds.injections
            | library.kinds.verbatim
            | library.kinds.mask([_WEAK_RANDOM] * has_secret)
        )

    def _is_new_use(self, user: str, routine: str) -> bool:
        """Such a call is among the changed lines of an edited routine, and was followed from there."""
        if user not in self._head.project.edited or self._base is None:
            return False
        old, name = self._edits.counterpart(user), called_name(routine)
        return name in self._head.starts.words_of(user) and (
            old is None or name not in self._base.starts.words_of(old)
        )

    def _less_old_outputs(self, ways: Ways, question: Question, base: Search, old: Question) -> Ways:
        """What a function handed out before, by any way, its callers have already got."""
        whole = Context(live=question.context.live, exact=RESULT, reads_sources=True)
        has_source = any(way[0] == SOURCE for way in ways)
        if self._head.engine.is_spent:
            known = [base.engine.estimated(Question(old.routine, whole), is_alone=True)]
            # An estimate knows only some sources.
            known += map(base.engine.summary, (old, Question(old.routine, ROOT)) if has_source else ())
            return reduce(partial(without_known, doubt=ROUGH), known, ways)
        if question.context.through or has_source:
            return without_known(ways, base.engine.summary(Question(old.routine, whole)), MERGED)
        return ways

    def _follow_state(
        self, question: Question, old: Question | None, variables: list[str], causes: list[str]
    ) -> None:
        """Into the edit from the writers of `variables`, and out of it to the readers of what it leaves."""
        head, base = self._head, self._base
        left = head.stored_taints(question)
        before = base.stored_taints(old) if base and old and left else {}
        new = {name: kinds & ~before.get(name, 0) for name, kinds in left.items()}
        leaves_more = head.stores_more(new)
        count = len(head.found)
        for search, asked in ((head, question), (base, old)):
            # The base only has to show which of the head's flows are not new.
            if search and asked and (search is head or len(head.found) > count):
                writers = search.writers_of(variables, path_of(asked.routine))
                search.follow_stored_taints([*writers, *[asked] * leaves_more], causes)

    def _note_mappers(self, question: Question, summary: Summary) -> None:
        """An edit may give a `${}` more than constants."""
        project = self._head.project
        declared = project.code(question.routine)[0]
        if not question.context.is_thorough or not project.library.conventions.has_mappers:
            return
        if declared.function.body is None:
            self._mappers[question.routine] = None
        self._mappers |= dict.fromkeys(summary.mappers)

    def _on_base(self, question: Question) -> Question | None:
        routine = self._edits.counterpart(question.routine)
        hops = []
        for hop in question.context.through:
            focus = hop.focus and self._old_focus.get(hop.routine)
            solved = hop.solved and replace(hop.solved, focus=focus)
            name = self._edits.counterpart(hop.routine) or hop.routine
            hops.append(replace(hop, routine=name, focus=focus, solved=solved))
        return Question(routine, replace(question.context, through=tuple(hops))) if routine else None

    def _recheck(self, base: Search) -> None:
        """Shows which of the head's flows were there before, also in code that has since moved or gone."""
        head = self._head.project
        for path in self._old_paths:
            if not path.endswith(pages.EXTENSIONS) and not base.project.index.is_test(path):
                for routine in base.starts.in_file(path):
                    if head.function(routine) is None:
                        base.ask(Question(routine, EDITED))
        base.trace_splices(filter(None, map(self._edits.counterpart, self._mappers)))
        list(base.mappers_in([path for path in self._old_paths if path.endswith(".xml")], is_whole=False))


def _sinks_of(ways: Ways, above: Question) -> frozenset[Hashable]:
    return frozenset(map(sink_of, ways) if above.context.through[0].only_takes else ())


def _flows_in(summary: Summary | None) -> Counter[Hashable]:
    flows = (
        (each for each in summary.flows if each.source or each.site.rule_kind != SPLICE) if summary else ()
    )
    return Counter(
        (
            each.source and each.source.label,
            each.site.kind,
            label_of(each.site.routine),
            each.site.label,
            each.site.severity,
        )
        for each in flows
    )
