PYTHON ?= python3
BIN := .venv/bin
export PYTHON

.PHONY: demo test lint peers

demo: .venv/ready
	$(BIN)/tabunite bench

# One thread a worker: two busy thread pools on the same cores are slower than either alone.
# Three workers also on two cores, since the tests of servers mostly wait.
test: .venv/ready
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 3 --dist loadfile --no-loadscope-reorder

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The other tools that the benchmarks run beside ours, each in an environment of its own.
peers: .peers/argn/ready .peers/ctgan/ready .peers/synthcity/ready

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

.peers/ctgan/ready: benchmarks/peers/ctgan_setup.sh
	sh $<

.peers/%/ready: tabunite/bench/external/peers.py | .venv/ready
	TABUNITE_PEERS=.peers $(BIN)/tabunite setup $*
	touch $@
