"""How a workflow's steps fit together: names, cycles, size, and keys read before they are written."""

from collections.abc import Iterable

from msgspec import Struct

from redline.errors import RedlineError, did_you_mean
from redline.workflows.templates import INPUT_KEY, Reference
from redline.workflows.workflow import Group, Step, Workflow, references_of

MAX_NESTING = 30
MAX_STEP_RUNS = 10_000


class _Keys(Struct, frozen=True):
    """The keys that are written when a step starts, each with the step that writes it."""

    certain: dict[str, str]
    possible: dict[str, str]


class _Size(Struct, frozen=True):
    runs: int
    depth: int


def structural_problems(workflow: Workflow) -> list[RedlineError]:
    checker = _Checker(workflow)
    sizes = [checker.measure(step, ()) for step in (workflow.root, *workflow.steps.values())]
    if sizes[0].runs > MAX_STEP_RUNS:
        checker.report(f"the workflow could run more than {MAX_STEP_RUNS:,} steps", workflow.root.line)
    elif not checker.is_too_deep:
        end = checker.follow(workflow.root, _Keys({INPUT_KEY: ""}, {}), ())
        checker.check_reads(workflow.output.references if workflow.output else [], end)
        checker.check_reads([comparison.reference for comparison in workflow.expect], end)
    return checker.problems


class _Checker:
    def __init__(self, workflow: Workflow) -> None:
        self.problems: list[RedlineError] = []
        self.is_too_deep = False
        self._workflow = workflow
        self._sizes: dict[str, _Size] = {}
        self._broken: set[tuple[str, str]] = set()
        """The mentions, as group and member, that name nothing or close a cycle."""
        self._writers = {
            step.output_key: step for step in workflow.steps.values() if not isinstance(step, Group)
        }

    def report(self, message: str, line: int) -> None:
        self.problems.append(RedlineError(message, self._workflow.path, line))

    def measure(self, step: Step, above: tuple[str, ...]) -> _Size:
        if not isinstance(step, Group):
            return _Size(1, 0)
        if step.name in self._sizes:
            return self._sizes[step.name]
        trail = (*above, step.name)
        sizes = [_Size(0, MAX_NESTING)] if len(trail) > MAX_NESTING else []
        for member in step.members if not sizes else ():
            if member.text not in self._workflow.steps:
                hint = did_you_mean(member.text, self._workflow.steps) if len(self.problems) < 20 else ""
                self.report(f"there is no agent, step or group `{member.text}`.{hint}", member.line)
            elif member.text in trail:
                cycle = " -> ".join([*trail[trail.index(member.text) :], member.text])
                self.report(f"these groups form a cycle: {cycle}", member.line)
            else:
                sizes.append(self.measure(self._workflow.steps[member.text], trail))
                continue
            self._broken.add((step.name, member.text))
        rounds = step.max_iterations if step.type == "loop" else 1
        runs = min(max(1, sum(size.runs for size in sizes)) * rounds, MAX_STEP_RUNS + 1)
        self._sizes[step.name] = _Size(runs, 1 + max((size.depth for size in sizes), default=0))
        if self._sizes[step.name].depth > MAX_NESTING and not self.is_too_deep:
            self.is_too_deep = True
            self.report(f"groups are nested more than {MAX_NESTING} deep", step.line)
        return self._sizes[step.name]

    def follow(self, step: Step, before: _Keys, siblings: tuple[str, ...]) -> _Keys:
        """The keys after `step`. `siblings` are the names of the parallel groups around it."""
        self.check_reads(references_of(step), before, siblings)
        if isinstance(step, Group):
            after = self._follow_group(step, before, siblings)
        else:
            written = {step.output_key: step.name} if step.output_key else {}
            after = _Keys(before.certain | written, before.possible)
        if step.may_be_left_out:
            return _Keys(before.certain, after.possible | dict.fromkeys(after.certain, step.name))
        return after

    def _follow_group(self, group: Group, before: _Keys, siblings: tuple[str, ...]) -> _Keys:
        after = before
        claimed: dict[str, str] = {}
        for member in group.members:
            if (group.name, member.text) in self._broken:
                continue
            step = self._workflow.steps[member.text]
            if group.type != "parallel":
                after = self.follow(step, after, siblings)
                continue
            branch = self.follow(step, before, (*siblings, group.name))
            after = _Keys(after.certain | branch.certain, after.possible | branch.possible)
            for key in self._keys_of(step):
                if key in claimed:
                    message = f"`{claimed[key]}` and `{step.name}` run in parallel, and both write `{key}`"
                    self.report(message, member.line)
                claimed[key] = step.name
        self.check_reads([comparison.reference for comparison in group.until], after, siblings)
        return after

    def _keys_of(self, step: Step) -> set[str]:
        if not isinstance(step, Group):
            return {step.output_key} - {""}
        members = [member.text for member in step.members if (step.name, member.text) not in self._broken]
        return {key for name in members for key in self._keys_of(self._workflow.steps[name])}

    def check_reads(
        self, references: Iterable[Reference], keys: _Keys, siblings: tuple[str, ...] = ()
    ) -> None:
        for reference in references:
            key = reference.key
            if reference.is_optional or key in keys.certain or len(self.problems) > 100:
                continue
            optional_form = f"`{{{reference.path}?}}`"
            if key in keys.possible:
                reason = f"may be missing: `{keys.possible[key]}` may be left out. Write {optional_form}."
            elif key not in self._writers:
                hint = did_you_mean(key, [INPUT_KEY, *self._writers])
                advice = hint or f" If the braces are plain text, write `{{ {reference.path} }}`."
                reason = f"is read, but no step has that output key.{advice}"
            elif any(key in self._keys_of(self._workflow.steps[name]) for name in siblings):
                reason = f"is read before it is written: `{self._writers[key].name}` does not finish first."
            else:
                advice = f"Reorder them, or write {optional_form}."
                reason = f"is read before `{self._writers[key].name}` writes it. {advice}"
            self.report(f"`{{{reference.path}}}` {reason}", reference.line)
