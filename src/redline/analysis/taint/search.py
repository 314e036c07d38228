"""Where summaries are asked for: from each source in a scan, and from each edit in a review."""

from collections import deque
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from redline.analysis.taint import formats, mybatis
from redline.analysis.taint.binding import SPLICE
from redline.analysis.taint.declarations import field, members, owner_of, receiver_key, signature
from redline.analysis.taint.differences import ASKED, INPUT, LOST, OTHER, SOURCE, Ways, is_to_sink, new_ways
from redline.analysis.taint.endpoints import endpoint
from redline.analysis.taint.engine import Engine
from redline.analysis.taint.heap import is_input
from redline.analysis.taint.names import type_named
from redline.analysis.taint.project import called_name, home_of, label_of, path_of, place_name
from redline.analysis.taint.reporting import Found, found_in
from redline.analysis.taint.services import filled_by_callers, is_service
from redline.analysis.taint.starts import Starts
from redline.analysis.taint.state import STATICS
from redline.analysis.taint.summary import Context, Flow, Focus, Hop, Question, Summary, held_in, united
from redline.analysis.taint.taints import ANY, Path
from redline.analysis.taint.variables import keeps_its_value
from redline.program import ir

ROOT = Context(is_root=True)


class Search:
    """On one side of a change."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.project = engine.project
        self.starts = Starts(engine.project)
        self.found: list[Found] = []
        self._left: dict[tuple[str, str], int] = {}
        kinds = self.project.library.kinds
        self._excuses = kinds.mask(kind.excused_by for kind in kinds.by_name.values() if kind.excused_by)

    def scan(self, reviewed: Container[str]) -> None:
        """From each source, up through its callers."""
        paths = self.starts.paths()
        self.project.index.prefetch(paths)
        seen: dict[Hashable, int] = {}
        for path in paths:
            # A file that is not under review and imports nothing, such as a bundle, keeps its data to itself.
            if path in reviewed or self.project.resolver.file(path).facts.imports:
                self._scan_file(path, seen)

    def _scan_file(self, path: str, seen: dict[Hashable, int]) -> None:
        asked: dict[str, list[Question]] = {}
        for routine in self.starts.in_file(path):
            self.engine.start_search()
            questions = [Question(routine, ROOT)]
            for question in questions:
                self.engine.add_caller()
                summary = self.ask(question, causes=[hop.routine for hop in question.context.through])
                questions += self.ask_users(question, self._emitted(question, summary), seen)
                asked.setdefault(path_of(question.routine), []).append(question)
        for questions in asked.values():
            self.follow_stored_taints(
                [each for each in questions if self.stores_more(self.stored_taints(each))]
            )

    def stores_more(self, left: dict[tuple[str, str], int]) -> bool:
        """Notes these stored taints, and says whether any is new. A routine's callers all store the same."""
        is_more = any(kinds & ~self._left.get(name, 0) for name, kinds in left.items())
        self._left |= {name: kinds | self._left.get(name, 0) for name, kinds in left.items()}
        return is_more

    def _emitted(self, question: Question, summary: Summary) -> Ways:
        ways = self.worth_following_up(new_ways(summary, None))
        if (
            self.project.library.is_request(summary.result.type)
            and not signature(self.project, question.routine).has_result_type
        ):
            ways[OTHER, "request"] = -1
        return ways

    def worth_following_up(self, ways: Ways) -> Ways:
        """A secret is known by its name wherever it goes, and a random number only matters as a result."""
        kinds = self.project.library.kinds
        kept = {}
        for way, harmed in ways.items():
            if way[0] == SOURCE:
                harmed &= (
                    ~kinds.verbatim & ~self._excuses & (-1 if way[-1] == ("result",) else ~kinds.any_type)
                )
            elif way[0] == INPUT and isinstance(way[1], tuple) and way[1][1:]:
                harmed &= 0 if way[-1] == ("thrown",) else kinds.injections
            elif way[0] == INPUT and isinstance(way[-1], tuple) and way[-1][0] != "result":
                harmed &= ~kinds.any_type
            if harmed and not self._is_sink_by_name(way):
                kept[way] = harmed
        return kept

    def _is_sink_by_name(self, way: tuple[Hashable, ...]) -> bool:
        """Whoever gave a random number to an input that is called `token` has done that harm already."""
        if not is_to_sink(way) or not isinstance(place := way[1], tuple):
            return False
        named = self.project.library.entries_named(str(place[-1]))
        return any(isinstance(each, formats.Sink) and way[2] in each.kinds for each in named)

    def ask(self, question: Question, causes: Sequence[str] = ()) -> Summary:
        summary = self.engine.summary(question)
        flows = [each for each in summary.flows if each.source or each.site.rule_kind != SPLICE]
        if flows:
            self.found += found_in(self.project, flows, [question.routine, *causes])
        return summary

    def confirm(self, question: Question, causes: Sequence[str]) -> None:
        with self.engine.using_reserve():
            self.ask(_unfocused(question), causes)

    def ask_users(
        self, question: Question, ways: Ways, seen: dict[Hashable, int], is_review: bool = False
    ) -> list[Question]:
        """A question for each user of a routine, unless ways like these have been followed up from it."""
        routine, context = question.routine, question.context
        is_new = False
        for way, kinds in ways.items():
            key = (routine, way[0], way[1], way[-1]) if way[0] == SOURCE else (routine, way)
            # Once its work is spent, a search follows a routine as a whole, whatever it has come for.
            coarse = (routine, way[0], way[1][:1]) if way[0] == INPUT and isinstance(way[1], tuple) else key
            is_new = is_new or bool(kinds & ~seen.get(coarse if self.engine.is_spent else key, 0))
            seen |= {each: seen.get(each, 0) | kinds for each in (key, coarse)}
        if not is_new or (endpoint(self.project, routine) and all(way[0] == SOURCE for way in ways)):
            return []
        places = {way[1][:2] for way in ways if way[0] == INPUT and isinstance(way[1], tuple)}
        roots = {place[0] for place in places}
        live = tuple([each for each in context.live if each[0][0] in roots])
        is_thorough = any(way[0] == OTHER for way in ways)
        has_lost_check = any(way[-1] == LOST for way in ways)
        is_general = not (is_thorough or has_lost_check or any(way[-1] == ASKED for way in ways))
        hop = Hop(
            routine,
            live,
            tuple(sorted(places, key=str)),
            context.focus,
            has_lost_check,
            only_takes=all(map(is_to_sink, ways)),
            # A review confirms what it finds, and a scan has no second look.
            solved=replace(context, through=())
            if is_general and (is_review or self.engine.is_spent)
            else None,
        )
        through = (hop, *context.through)
        is_narrow = is_review and not is_thorough
        above = Context(
            is_root=True, is_thorough=is_thorough, focus=Focus() if is_narrow else None, through=through
        )
        return [Question(user, above) for user in self.starts.users(routine)]

    def probing(self, question: Question, kinds: int) -> Question:
        """With every input live that would matter if it were. A secret in a field is known by its name."""
        injections = self.project.library.kinds.injections
        while True:
            exposed = [
                each
                for each in self.engine.summary(question).exposed
                if self._is_data(question.routine, each)
            ]
            places = [self._coarse(question, each) for each in exposed]
            live = united(
                question.context.live,
                tuple([(place, kinds & injections if place[1:] else kinds) for place in places]),
            )
            if set(live) == set(question.context.live):
                return question
            question = Question(question.routine, replace(question.context, live=live))

    def _is_data(self, routine: str, place: Path) -> bool:
        """Whether callers may pass tainted data there. A service's state is found by its writers instead."""
        project = self.project
        declared = project.code(routine)[0]
        if place[0] == STATICS:
            return not _is_static(place) and len(place) > 1
        if place[0] == receiver_key(self.project, routine):
            owner = owner_of(project, routine) if declared.owner else ""
            found = members(project, owner, str(place[1])).field if owner and place[1:] else None
            written = found.type if found else None
            if written and written.is_safe:
                return False
            if place[1:] and is_service(project, owner) and place[1] not in filled_by_callers(project, owner):
                return False
            return not is_service(project, written.declared if written else "" if place[1:] else owner)
        types = (each.type for each in declared.function.parameters if each.name == place[0] and each.type)
        written = next((type_named(project, home_of(declared), each) for each in types), None)
        if written and written.written[0] in project.library.conventions.inert_types:
            return False
        return len(place) > 1 or not (written and is_service(project, written.declared))

    def _coarse(self, question: Question, place: Path) -> Path:
        is_large = place[0] in (STATICS, receiver_key(self.project, question.routine)) or not self._is_data(
            question.routine, place[:1]
        )
        return place[:2] if is_large and ANY not in place[:2] else place[:1]

    def state_in(self, routine: str, places: Iterable[Path]) -> list[str]:
        """The variables among these places in which data can outlive a request."""
        project, receiver, variables = self.project, receiver_key(self.project, routine), []
        for place in places:
            if _is_static(place):
                variables.append(str(place[1]))
            elif place[0] == receiver and place[1:] and project.code(routine)[0].owner:
                found = members(project, owner_of(project, routine), str(place[1])).field
                variables.append(found.variable if found else place_name(path_of(routine), str(place[1])))
        return [each for each in dict.fromkeys(variables) if not each.endswith("=") or self._is_state(each)]

    def _is_state(self, name: str) -> bool:
        """Not a constant, nor one of the project's services, whose own fields are looked at by themselves."""
        found, variable = field(self.project, name).type, self.project.variable(name).variable
        if found and (found.declared or found.is_safe):
            return False
        return not isinstance(variable.value, ir.Constant) or not keeps_its_value(self.project, name)

    def writers_of(self, variables: Sequence[str], near: str) -> list[Question]:
        """The routines that may put data from a source into these, in their own files and in `near`."""
        naming = [
            each
            for name in variables
            for path in dict.fromkeys([path_of(name), near])
            if path in self.project.index.snapshot
            for each in self.starts.naming(called_name(name), [path])
        ]
        tops, between = self.starts.tops(list(dict.fromkeys(naming)))
        context = Context(is_root=True, focus=Focus((), between), reads_sources=True)
        return [Question(each, context) for each in tops if each in self.starts.in_file(path_of(each))]

    def _readers_of(self, variables: Iterable[str]) -> list[str]:
        starts, found = self.starts, []
        for name in variables:
            found += (
                starts.readers(name) if name.endswith("=") else starts.naming(label_of(name), [path_of(name)])
            )
        return list(dict.fromkeys(found))

    def stored_taints(self, question: Question) -> dict[tuple[str, str], int]:
        """What data from a source a routine leaves behind can harm, by the variable and the source's name."""
        summary, injections = self.engine.summary(question), self.project.library.kinds.injections
        left: dict[tuple[str, str], int] = {}
        for path, fields in summary.heap.items():
            for key, held in fields.items() if is_input(path) else ():
                for taint in held_in(summary, held):
                    if taint.source and taint.kinds & injections:
                        for variable in self.state_in(question.routine, [(*path, key)]):
                            name = (variable, taint.source.label)
                            left[name] = left.get(name, 0) | taint.kinds
        return left

    def follow_stored_taints(self, questions: Sequence[Question], causes: Sequence[str] = ()) -> None:
        """What one request leaves in a field or a static, another may find."""
        left = {question: self.stored_taints(question) for question in questions}
        writers = [question for question in left if left[question]]
        variables = [variable for each in left.values() for variable, _ in each]
        tops, between = self.starts.tops(self._readers_of(variables))
        focus = Focus((), tuple(sorted({*between, *map(called_name, variables)})))
        for reader in tops:
            question = Question(reader, Context(is_root=True, focus=focus, after=tuple(writers)))
            if self.engine.summary(question).flows:
                self.confirm(question, causes)

    def trace_splices(self, mappers: Iterable[str]) -> None:
        """Follows each `${}` of these methods up to where its text comes from."""
        sql = self.project.library.kinds.bits["sql"]
        for mapper in mappers:
            wanted = {each.site for each in mybatis.splices(self.project, mapper) if not each.is_generated}
            pending = deque([Question(mapper, Context(is_root=True, is_thorough=True))] if wanted else [])
            seen: dict[Hashable, int] = {}
            while pending:
                question = self.probing(pending.popleft(), sql)
                causes = [question.routine, *(hop.routine for hop in question.context.through)]
                summary = self.ask(question, causes)
                reaches = [each for each in summary.reaches if each.site in wanted]
                ways: Ways = {(INPUT, each.taint.identity, each.site): sql for each in reaches}
                pending += self.ask_users(question, ways, seen)
                flows = [each for each in summary.flows if each.source is None and each.site in wanted]
                is_top = reaches and not self.starts.users(question.routine)
                for reach in reaches:
                    if is_top or self.state_in(question.routine, [reach.taint.identity]):
                        flows.append(Flow(None, reach.site, question.routine, reach.taint.trail))
                self.found += found_in(self.project, flows, causes)

    def mappers_in(self, paths: Sequence[str], is_whole: bool) -> Iterator[str]:
        """The methods whose statements in these files have a `${}`. One without a method is reported here."""
        project, index = self.project, self.project.index
        for path in paths:
            text = index.text(path)
            if mybatis.may_hold_hand_written_splice(text) if is_whole else "${" in text:
                for statement in project.resolver.statements_in(path):
                    splices = list(mybatis.splices_in(project, statement))
                    methods = project.resolver.mapper_methods(statement) if splices else []
                    yield from map(project.name_of, methods)
                    flows = [
                        Flow(None, each.site, each.site.routine) for each in splices if not each.is_generated
                    ]
                    self.found += found_in(project, flows) if not methods else []


def _is_static(place: Path) -> bool:
    """Whether it is a variable, for which its writers matter and not a routine's callers."""
    return place[0] == STATICS and len(place) > 1 and str(place[1]).endswith("=")


def _unfocused(question: Question) -> Question:
    """Also without the taint that a search supposes, which would hide a field's constant or setting."""
    hops = tuple([replace(hop, focus=None, live=(), solved=None) for hop in question.context.through])
    return Question(question.routine, replace(question.context, focus=None, live=(), through=hops))
