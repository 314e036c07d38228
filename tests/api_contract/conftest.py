import pytest

from redline.analysis.shapes.client.analysis import ClientAnalysis


@pytest.fixture
def runs(monkeypatch):
    """The path of each function that is run, once for each run."""
    paths, evaluate = [], ClientAnalysis._evaluate

    def counting(analysis, frame):
        paths.append(frame.path)
        return evaluate(analysis, frame)

    monkeypatch.setattr(ClientAnalysis, "_evaluate", counting)
    return paths
