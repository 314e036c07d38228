"""Which front end reads which language. Each is imported when its first file comes."""

from redline.program.facts import FileFacts

LANGUAGES = ("java", "xml", "python", "typescript", "tsx", "javascript", "vue", "go")


def read_facts(text: str, language: str) -> FileFacts:
    """Raises AnalysisError for a file that is past a limit."""
    match language:
        case "java":
            from redline.program.java.frontend import read_java

            return read_java(text)
        case "python":
            from redline.program.python.frontend import read_python

            return read_python(text)
        case "xml":
            from redline.program.java.mybatis import read_xml

            return read_xml(text)
        case "go":
            from redline.program.go.frontend import read_go

            return read_go(text)
        case "vue":
            from redline.program.script.vue import read_vue

            return read_vue(text)
        case _:
            from redline.program.script.frontend import read_script

            return read_script(text, language)
