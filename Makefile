# Needs only Python 3.11+, git and make: uv is installed into .tools when it is not on PATH.
PYTHON ?= python3
UV := $(shell command -v uv || echo .tools/bin/uv)
RUN := $(UV) run --locked --all-extras
PYTEST := $(RUN) pytest --numprocesses auto --dist loadfile

.PHONY: demo test test-slow lint self-review

demo: $(UV)
	@$(UV) run --quiet --locked --no-dev sh examples/demo.sh

test: $(UV)
	$(PYTEST) -m "not (service or slow)" $(TESTS)

# What `test` leaves out: real services, which .ci/run installs, and other slow tests.
test-slow: $(UV)
	$(PYTEST) -m "service or slow" $(TESTS)

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) mypy --platform win32 --cache-dir .mypy_cache/win32
	$(RUN) lint-imports

# Redline on its own source. .redline/baseline.json lists the findings that are accepted.
self-review: $(UV)
	REDLINE_HOME=.tools/redline $(RUN) redline scan src --no-model --fail-on warning

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv
