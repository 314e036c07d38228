from redline.llm.messages import Message, Tool

SCHEMA = {
    "type": "object",
    "properties": {"sum": {"type": "integer"}},
    "required": ["sum"],
    "additionalProperties": False,
}
QUESTION = [Message("system", "Add."), Message("user", "2 and 3")]
TOOLS = [Tool("read_file", "Reads a file.", {"type": "object"})]
KEY = "local-" + "4f9a7c1e" * 2


def read_sum(value):
    if "sum" not in value:
        raise ValueError("`sum` is missing")
    return value["sum"]
