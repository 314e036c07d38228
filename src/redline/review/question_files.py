"""What `--questions` writes and `--answers` reads, when it is saved in the working tree.

These files appear and grow between the rounds of a review, so nothing that is asked may depend on them.
"""

import re

from redline.errors import AnalysisError
from redline.git.change import Change
from redline.regexes import lazy_regex
from redline.syntax.languages import language_of

NONE_OPEN = "No question is open."

_JSON_START = lazy_regex(r"\s*(?:```(?:json)?\s*)?[\[{]")
_MARK = lazy_regex(rf'"w[0-9]{{4,12}}-[0-9a-f]{{12}}"|"instructions": "{re.escape(NONE_OPEN)}"')
_LANGUAGES = ("json", "markdown", None)


def is_question_file(path: str, text: str) -> bool:
    return language_of(path) in _LANGUAGES and bool(_JSON_START.match(text) and _MARK.search(text))


def question_files(change: Change) -> set[str]:
    def text(path: str) -> str:
        try:
            return change.head.text(path) or ""
        except AnalysisError:
            # Triage tells of a file that cannot be read.
            return ""

    changed = [file.path for file in change.files if file.hunks and language_of(file.path) in _LANGUAGES]
    return {path for path in changed if is_question_file(path, text(path))}
