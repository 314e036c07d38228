import pytest
from msgspec.structs import replace

from redline.config.operator import OperatorSettings
from redline.llm.choice import choose_models
from redline.llm.client import Client
from tests.llm.samples import KEY
from tests.support.model_server import model_server  # noqa: F401


@pytest.fixture
def client_of():
    """Makes a client for the model that an environment names."""
    clients = []

    def make(environment, recorder=None, **settings):
        model = choose_models(OperatorSettings(), None, environment).review
        clients.append(Client(replace(model, **settings), recorder))
        return clients[-1]

    yield make
    for client in clients:
        client.close()


@pytest.fixture(params=["ollama", "openai", "anthropic"])
def connect(request, model_server, client_of):  # noqa: F811
    environment = model_server.environment(request.param) | {"REDLINE_API_KEY": KEY}
    return lambda recorder=None, **settings: client_of(environment, recorder, **settings)
