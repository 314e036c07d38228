import pytest

from tests.support.services import require_program


@pytest.fixture(autouse=True)
def bubblewrap(request):
    if request.node.get_closest_marker("service"):
        require_program("bwrap")
