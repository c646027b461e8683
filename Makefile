# Every target makes the virtual environment that it needs. `.python-version` stays at 3.14 until Ray has a build for 3.15.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
SCRATCH ?= $(or $(TMPDIR),/tmp)/pitstore-benchmarks
BIN := .venv/bin
# The install compiles nothing, to save time. So the first import has to be free to, or every new process would.
unexport PYTHONDONTWRITEBYTECODE
# Planning small queries spends a sixth of its time in glibc's malloc. With these it keeps and reuses what it frees.
MALLOC := glibc.malloc.tcache_count=65535:glibc.malloc.mmap_threshold=33554432:glibc.malloc.hugetlb=1
MALLOC := $(MALLOC):glibc.malloc.trim_threshold=1073741824:glibc.malloc.top_pad=67108864
PYTEST := OMP_NUM_THREADS=1 GLIBC_TUNABLES=$(MALLOC) \
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test test-slow lint docs bench

install: .venv/installed

demo: .venv/installed
	$(BIN)/palm demo

test: .venv/installed-dev
	$(PYTEST) -m "not slow"

test-slow: .venv/installed-dev
	$(PYTEST) -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/installed-dev
	$(BIN)/python docs/write_commands.py > docs/commands.md
	$(BIN)/python docs/write_tutorial.py

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(SCRATCH) $(DATA)

# PyPI's PyTorch brings gigabytes of CUDA libraries, which uv installs in a third of pip's time.
$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[dev]"
	touch .venv/installed $@
