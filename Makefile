PYTHON ?= python3
# In file order: by default the files with few, long tests come last and leave a core idle.
PYTEST = OMP_NUM_THREADS=1 .venv/bin/pytest -q -n 2 --dist loadfile --no-loadscope-reorder
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: syn2cap test test-all lint serve worker benchmark calibration customers architectures

syn2cap: .venv/installed
	.venv/bin/dvc repro promote
	@.venv/bin/python -m stages.summary

test: .venv/installed
	$(PYTEST) -m "not slow"

test-all: .venv/installed
	$(PYTEST)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

serve: .venv/installed
	.venv/bin/python -m flows serve

worker: .venv/installed
	.venv/bin/python -m flows worker --api "$(API)"

benchmark: .venv/installed
	.venv/bin/python -m studies.speed $(ARGS)

customers: .venv/installed
	.venv/bin/python -m studies.customers models/customers $(ARGS)

architectures: .venv/installed
	.venv/bin/python -m studies.architectures $(ARGS)

calibration: .venv/installed
	.venv/bin/python -m studies.calibration

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("CARVE needs Python 3.15 or later; name one with PYTHON=" if sys.version_info < (3, 15) else 0)'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
