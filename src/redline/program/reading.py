"""The table of languages. Each is imported when its first file comes."""

from redline.program.facts import FileFacts
from redline.program.files import LANGUAGES
from redline.program.language import Language

__all__ = ["LANGUAGES", "language_class", "read_facts"]


def language_class(language: str | None) -> type[Language]:
    match language:
        case "java" | "xml":
            from redline.program.java.language import Java

            return Java
        case "python":
            from redline.program.python.language import Python

            return Python
        case "go":
            from redline.program.go.language import Go

            return Go
        case _:
            from redline.program.script.language import Script

            return Script


def read_facts(text: str, language: str) -> FileFacts:
    """Raises AnalysisError for a file that is past a limit."""
    return language_class(language).read(text, language)
