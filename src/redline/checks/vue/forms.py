"""A form item's field against what its input binds, the form's model and its rules."""

import re
from collections.abc import Iterator

from redline.checks.vue.data import first_record, first_value
from redline.checks.vue.knowledge import known, meant, words
from redline.checks.vue.view import View, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.script.vue_options import entries
from redline.program.script.vue_tags import Tag
from redline.program.walking import strings_of, walk


def fields(view: View) -> Iterator[Hit]:
    forms: dict[Tag, list[Tag]] = {}
    for tag in view.component.tags:
        if tag.name in known().form_items:
            form = next((each for each in tag.ancestors() if each.name.endswith(("Form", "FormModel"))), None)
            if form and not form.is_open:
                forms.setdefault(form, []).append(tag)
    for form, items in forms.items():
        yield from _Form(view, form, items).faults()


class _Form:
    def __init__(self, view: View, form: Tag, items: list[Tag]) -> None:
        self.view = view
        self.form = form
        self.items = {item: item.text(known().form_items[item.name]) for item in items}
        self.model = path_of(form.attributes["model"].value) if "model" in form.attributes else ""
        rules = path_of(form.attributes["rules"].value) if "rules" in form.attributes else ""
        self.rules = entries(first_record(view, rules))
        self.initial = entries(first_record(view, self.model))

    def faults(self) -> Iterator[Hit]:
        view = self.view
        if "model" not in self.form.attributes and self.rules and "validate(" in view.text:
            yield view.hit(self.form.line, self.form.name, "no-model")
        for item, field in self.items.items() if self.model else ():
            attribute = known().form_items[item.name]
            bound = list(_bound(item))
            if not bound or not all(bound) or item.is_open:
                continue
            own = [path.removeprefix(f"{self.model}.") for path in bound if path.startswith(f"{self.model}.")]
            is_unnamed = [each for each in own if each in self.rules and each not in self.items.values()]
            if field:
                yield from self._mismatch(item, field, bound, own, item.attributes[attribute].line)
            elif attribute not in item.attributes and not meant(attribute, item.attributes) and is_unnamed:
                is_filled = _is_read_only(item) or any(
                    re.search("Radio|Switch", each.name) for each in item.children
                )
                if not self._has_computed_names():
                    yield view.hit(
                        item.line, is_unnamed[0], "unnamed", attribute=attribute, is_minor=is_filled
                    )
        yield from self._idle_rules()
        for record in walk([each.value for each in self.rules.values()]):
            for key, entry in entries(record).items():
                if similar := meant(key, words(known().rule_keys) - entries(record).keys()):
                    yield view.hit(entry.line, key, "rule-key", meant=similar, is_minor=similar == "trigger")
        yield from self._repeated_fields()

    def _idle_rules(self) -> Iterator[Hit]:
        """A rule for no item, that by its name or its message is meant for one without a rule."""
        unruled = {
            field: item.text("label") or ""
            for item, field in self.items.items()
            if field and field not in self.rules and "rules" not in item.attributes
        }
        bound = {path.rpartition(".")[2] for item in self.items for path in _bound(item)}
        for name, rule in self.rules.items():
            is_named = any(f"{field}.".startswith(f"{name}.") for field in self.items.values())
            if name in bound or is_named or f'"{name}"' in self.view.text:
                continue
            texts = [
                text for each in walk(rule.value) if type(each) is ir.Constant for text in strings_of(each)
            ]
            labels = {field: label.rstrip(":：") for field, label in unruled.items() if len(label) > 1}
            named = (
                field for field, label in labels.items() if any(_is_about(text, label) for text in texts)
            )
            if similar := meant(name, unruled) or next(named, None):
                yield self.view.hit(rule.line, name, "rule", meant=similar)

    def _repeated_fields(self) -> Iterator[Hit]:
        """A copied item that still edits the field of its original."""
        labels: dict[tuple[object, ...], str] = {}
        for item in self.items:
            bound, label = list(_bound(item)), item.text("label")
            is_branch = any(type(each) is ir.If and each.otherwise for each in item.guards)
            if len(bound) == 1 and bound[0] and label and not is_branch and len(item.children) == 1:
                first = labels.setdefault(
                    (bound[0], item.parent, item.children[0].name, item.children[0].guards), label
                )
                if first != label and not _is_read_only(item):
                    yield self.view.hit(item.children[0].line, bound[0], "repeated", label=label, first=first)

    def _mismatch(self, item: Tag, field: str, bound: list[str], own: list[str], line: int) -> Iterator[Hit]:
        view = self.view
        if any(f"{field}.".startswith(f"{each}.") or each.startswith(f"{field}.") for each in own):
            return
        rule = self.rules.get(field) or item.attributes.get("rules") or item.attributes.get("required")
        checks = rule.value if rule else None
        checks = first_value(view, path_of(checks)) if path_of(checks) else checks
        is_custom = any("validator" in entries(each) for each in walk(checks))
        is_checked = checks is not None and not is_custom
        is_repeated = sum(each == field for each in self.items.values()) > 1
        # A picker shows one field and sets another.
        is_set = re.search(rf"""\.{re.escape(field)}\s*=[^=]|['"]{re.escape(field)}['"]\s*,""", view.text)
        if not own:
            if (
                is_checked
                and self.initial
                and not is_set
                and bound[0].endswith(f".{field}")
                and not self._is_alias(bound[0])
            ):
                yield view.hit(line, field, "other-model", bound=bound[0], model=self.model)
            return
        loses_rule = own[0] in self.rules and own[0] not in self.items.values()
        if loses_rule or (is_checked and (is_repeated or not is_set)):
            yield view.hit(line, field, "validated", bound=own[0], is_minor=_is_read_only(item))
        elif not is_custom and not is_set and not any(each in self.items.values() for each in own):
            is_lost = self._is_reset() and not any(f"{self.model}.{each}" in self._cleared() for each in own)
            yield view.hit(line, field, bound=own[0], is_minor=not is_lost and view.is_scan)

    def _is_alias(self, bound: str) -> bool:
        """The input's object may be the model under another name."""
        root = self.view.component.names.get(bound.partition(".")[0])
        return (
            root is None
            or root.kind == "computed"
            or first_record(self.view, bound.rpartition(".")[0]) is None
        )

    def _has_computed_names(self) -> bool:
        return any(
            known().form_items[i.name] in i.attributes and not field for i, field in self.items.items()
        )

    def _is_reset(self) -> bool:
        """By `resetFields` alone, which clears only the fields that items name."""
        name = re.escape(self.form.text("ref") or "\0")
        is_reset = re.search(rf"""\b{name}\b[^\n]*resetFields|resetForm\(['"]{name}['"]""", self.view.text)
        return is_reset is not None and self.model not in self.view.writes

    def _cleared(self) -> set[str]:
        return {path for path, writes in self.view.writes.items() if any(each.end for _, each in writes)}


def _bound(tag: Tag) -> Iterator[str]:
    """The paths that the inputs in an item bind. One that is no plain path is empty."""
    for child in tag.children:
        if child.name not in known().form_items:
            yield from (path_of(entry.value) for entry in child.models().values())
            yield from _bound(child)


def _is_read_only(item: Tag) -> bool:
    flags = [each.attributes.get(name) for each in item.children for name in ("disabled", "readonly")]
    return any(flag and type(flag.value) is ir.Constant for flag in flags)


def _is_about(message: str, label: str) -> bool:
    """As in "Name is required" and "请输入名称", and not for a longer label that holds this one."""
    return (
        re.fullmatch(
            rf"(?:请..|(?i:please \w+ (?:the |an? )?))?{re.escape(label)}(?:不能为空| is required)?\W?",
            message,
        )
        is not None
    )
