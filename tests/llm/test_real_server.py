"""Ollama also speaks OpenAI's and Anthropic's protocols, so it is a real server for each wire."""

import pytest

from redline.llm.errors import ToolsRefusedError
from redline.llm.messages import Message
from tests.llm.samples import TOOLS
from tests.support.ollama import MODEL, ollama_url  # noqa: F401

pytestmark = pytest.mark.service


@pytest.mark.parametrize("provider", ["ollama", "openai", "anthropic"])
def test_text_streams_and_tools_are_refused(ollama_url, client_of, provider):  # noqa: F811
    environment = {"REDLINE_MODEL": f"{provider}:{MODEL}", "REDLINE_BASE_URL": ollama_url}
    client = client_of(environment, max_output_tokens=12)
    question, pieces = [Message("user", "Count to five.")], []
    reply = client.chat(question, on_text=pieces.append)
    assert reply.text == "".join(pieces) and len(pieces) > 1 and 0 < reply.output_tokens <= 12
    with pytest.raises(ToolsRefusedError):
        client.chat(question, TOOLS)
    assert (client.model.capabilities.source == "server") == (provider == "ollama")
