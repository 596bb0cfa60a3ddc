PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
PLUGIN := --include-package squad2_plugins

# allennlp-models tries to download NLTK's data at each start until it finds this directory. The plugin does not use it.
export NLTK_DATA := $(abspath $(VENV))/nltk_data

.PHONY: install test demo compact

install: $(INSTALLED)

$(INSTALLED): setup.py constraints.txt
	@command -v $(PYTHON) >/dev/null || { echo "$(PYTHON) is not on PATH, and ONNX Runtime has no build for 3.15: \
	get it with 'uv python install 3.14' or from python.org, or name it with PYTHON=" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install -c constraints.txt -e '.[train,test]'
	$(BIN)/pip install --no-deps allennlp==2.10.1 allennlp-models==2.10.1
	# import-linter needs a newer rich than AllenNLP's cached-path allows.
	$(PYTHON) -m venv $(VENV)/import-linter
	$(VENV)/import-linter/bin/pip install --quiet import-linter==2.18
	mkdir -p $(NLTK_DATA)/tokenizers/punkt/PY3
	touch $@

# Each pytest worker gets one thread: with more threads than cores, OpenMP's busy waiting cancels the speedup.
test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(VENV)/import-linter/bin/lint-imports --no-cache
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

# On a CPU, two processes train this model faster than one process with two threads. Run it again to resume.
compact: $(INSTALLED)
	$(BIN)/allennlp train training_configs/compact.jsonnet -s runs/compact $(PLUGIN) \
		-o "(import 'training_configs/mixins/distributed.libsonnet')(2)" \
		$(if $(wildcard runs/compact/vocabulary),--recover)

demo: export ALLENNLP_LOG_LEVEL := WARNING
demo: $(INSTALLED)
	SQUAD2_DATA=fixtures/sample $(BIN)/allennlp train training_configs/drc_char.jsonnet -s runs/demo --force $(PLUGIN) \
		-o '{"data_loader.batch_size": 16}'
	$(BIN)/allennlp evaluate runs/demo/model.tar.gz fixtures/sample/dev-v2.0.json $(PLUGIN)
	$(BIN)/allennlp predict runs/demo/model.tar.gz fixtures/sample/questions.jsonl $(PLUGIN) --silent \
		--output-file runs/demo/answers.jsonl
	@$(BIN)/python examples/show_answers.py fixtures/sample/questions.jsonl runs/demo/answers.jsonl
	@printf '\nThe shipped model, on examples/lighthouse.md:\n'
	@for question in 'When was the lighthouse automated?' 'Who designed the tower?' 'How much does a ferry ticket cost?'; do \
		printf '\n%s\n' "$$question"; $(BIN)/squad2 ask "$$question" examples/lighthouse.md || exit 1; done
