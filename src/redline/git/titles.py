"""What a change is called in a report. A change is named before its repository's language is known."""

from redline.findings import Report
from redline.i18n import tr, translatable, translated, use_language

UNCOMMITTED_WORK = translatable("uncommitted work")
STAGED_CHANGES = translatable("staged changes")
COMMIT = translatable("commit {name}")
PATCH = translatable("patch {name}")
PATCH_TO = translatable("a patch to {name}")
PATCH_TO_MANY = translatable("a patch to {name} files")
SCAN = translatable("scan of {name}")


def worded_title(title: str) -> str:
    for form in (COMMIT, PATCH, PATCH_TO_MANY, PATCH_TO, SCAN):
        before, after = form.split("{name}")
        if title.startswith(before) and title.endswith(after):
            return tr(form, name=title.removeprefix(before).removesuffix(after))
    return translated(title) if title in (UNCOMMITTED_WORK, STAGED_CHANGES) else title


def is_of_uncommitted_work(report: Report) -> bool:
    with use_language(report.language):
        return report.title == translated(UNCOMMITTED_WORK)
