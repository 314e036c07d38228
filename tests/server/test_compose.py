import re
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]


def test_compose_passes_on_every_variable_of_the_model_the_forge_and_the_robot():
    files = [file for package in ("llm", "forges") for file in (ROOT / "src/redline" / package).rglob("*.py")]
    read = {
        name for file in files for name in re.findall(r'"(REDLINE_[A-Z_]*[A-Z])"', file.read_text("utf-8"))
    }
    assert {"REDLINE_FORGE_WEBHOOK_SECRET", "REDLINE_ROBOT_URL"} <= read
    services = YAML(typ="safe").load(ROOT / "compose.yaml")["services"]
    for name in ("server", "worker"):
        assert read - set(services[name]["environment"]) == set()
