"""What a change is called in a report. A change is named before its repository's language is known."""

import re

from redline.findings import Report
from redline.i18n import current_language, tr, translatable, translated, use_language

UNCOMMITTED_WORK = translatable("uncommitted work")
STAGED_CHANGES = translatable("staged changes")
COMMIT = translatable("commit {name}")
PATCH = translatable("patch {name}")
PATCH_TO = translatable("a patch to {name}")
PATCH_TO_MANY = translatable("a patch to {name} files")
SCAN = translatable("scan of {name}")
PULL_REQUEST = translatable("{name} at {commit}")


def worded_title(title: str) -> str:
    if current_language() == "en":
        return title
    for form in (COMMIT, PATCH, PATCH_TO_MANY, PATCH_TO, SCAN, PULL_REQUEST):
        if found := re.fullmatch(form.format(name="(?P<name>.+)", commit="(?P<commit>[0-9a-f]+)"), title):
            return tr(form, **found.groupdict())
    return translated(title) if title in (UNCOMMITTED_WORK, STAGED_CHANGES) else title


def is_of_uncommitted_work(report: Report) -> bool:
    with use_language(report.language):
        return report.title == translated(UNCOMMITTED_WORK)
