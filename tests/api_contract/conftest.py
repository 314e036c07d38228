import pytest

from redline.analysis.shapes.client.survey import Survey


@pytest.fixture
def runs(monkeypatch):
    """The path of each function that is run, once for each run."""
    paths, evaluate = [], Survey._evaluate

    def counting(survey, frame):
        paths.append(frame.path)
        return evaluate(survey, frame)

    monkeypatch.setattr(Survey, "_evaluate", counting)
    return paths
