SHELL := bash
IN_ENV := source .ws/setup.bash &&
HUMBLE_PYTHON ?= python3.10

.PHONY: demo env test lint test-humble bench soak fuzz clean

demo: env  ## Run both nodes on a generated scene, and write out/demo.mp4
	$(IN_ENV) python -m tools.demo out/demo.mp4

env:  ## Set up .ws/, for `source .ws/setup.bash`
	@tools/setup.sh

test: lint
	$(IN_ENV) python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: env
	$(IN_ENV) ruff check . scripts/* && ruff format --check . scripts/* && mypy --num-workers auto && lint-imports

test-humble:  ## The tests that need no ROS, on Humble's Python and libraries
	$(HUMBLE_PYTHON) -m venv .ws/humble
	.ws/humble/bin/pip install --quiet --editable '.[dev]' --requirement tools/humble.txt
	.ws/humble/bin/pip install --quiet --no-deps faery  # It asks for a newer numpy than it needs.
	PYTHONPATH= .ws/humble/bin/python -m pytest

bench: env  ## Every figure in docs/benchmarks.md
	$(IN_ENV) python -m benchmarks

soak: env  ## Twenty minutes of bursts, loops, restarts and malformed messages
	$(IN_ENV) python -m benchmarks.soak

fuzz: env  ## Ten minutes of damaged input for each decoder
	$(IN_ENV) python -m tools.fuzz 10

clean:
	rm -rf .ws out
