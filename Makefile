PYTHON ?= python3
PRECISION ?= bfloat16
BIN := .venv/bin
NODE_BIN := node_modules/.bin
# glibc would otherwise give each large tensor's memory back, and fault it in again.
KEEP_MEMORY := MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=16000000000

.PHONY: demo test test-unit setup lint format generated promise skins reader map-reader model-agent constraints test-wheel test-slow test-frameworks gpu images test-stack stress stress-local soak bench bench-reading bench-maps bench-models bench-ranking bench-pages bench-answers bench-code-model bench-load bench-calibration bench-ablation bench-memory bench-scaling

demo: setup
	$(BIN)/towerforge demo --out runs/demo $(FLAGS)

# Half of the tests' time is spent waiting for timeouts and restarts, so two files run at once.
# Threads that spin while they wait would then take the other's core.
test: setup
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses=2 --dist=loadfile

test-unit: setup
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses=2 --dist=loadfile -m "unit and not slow"

setup:
	@$(PYTHON) deploy/bootstrap.py

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(NODE_BIN)/biome ci
	$(NODE_BIN)/tsc
	$(NODE_BIN)/tsc --project renderer_svc/libraries
	$(NODE_BIN)/buf lint
	$(NODE_BIN)/buf format --diff --exit-code

format: setup
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(NODE_BIN)/biome check --write
	$(NODE_BIN)/buf format --write

generated: setup
	$(BIN)/python deploy/generate_stubs.py
	$(BIN)/python deploy/generate_settings_page.py

# Adds to what later releases must keep. It refuses a break.
promise: setup
	$(NODE_BIN)/buf breaking --against tests/released/protos.binpb
	$(NODE_BIN)/buf build --exclude-source-info --output tests/released/protos.binpb
	$(BIN)/python -m tests.support.surface

skins: setup
	for name in mossy ember frost; do \
	  $(BIN)/towerforge skin fit examples/skins/$$name.js --out out/skins/$$name.skin --resolution 56 && \
	  cp out/skins/$$name.skin services/towerforge/kit/skins/ || exit; \
	done

# The weights are in git, so ship new ones rarely.
reader: setup
	$(BIN)/towerforge train --profile reader --out runs/reader
	$(BIN)/python deploy/ship_weights.py runs/reader

map-reader: setup
	$(BIN)/towerforge train --profile maps --set trainer.art=$(ART) --out runs/map-reader
	$(BIN)/python deploy/ship_weights.py runs/map-reader

model-agent: setup
	$(BIN)/towerforge train --profile model-supervised --set training.precision=$(PRECISION) --out runs/model-supervised
	$(BIN)/towerforge train --profile model --set training.precision=$(PRECISION) --set training.rl.steps=560 \
	  --model runs/model-supervised --targets $(MODELS) --out runs/model
	$(BIN)/python deploy/ship_weights.py runs/model

# Pins what is installed. CUDA's libraries follow from torch's own pins, and differ between platforms.
constraints:
	$(BIN)/pip freeze --exclude-editable | grep -viE '^(nvidia-|cuda-|triton)' > constraints.txt

test-wheel: setup
	$(BIN)/pytest -m wheel

test-slow: setup
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest -m slow

test-frameworks: setup
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[population]'
	$(KEEP_MEMORY) $(BIN)/pytest -m frameworks -s

gpu: setup
	$(BIN)/python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "torch finds no CUDA device")'
	$(BIN)/pytest -m gpu
	$(BIN)/python -m benchmarks.reward
	$(BIN)/python -m benchmarks.gpu

# The trainer goes first, so that even Docker's classic builder shares the layer that holds torch.
images:
	docker compose build trainer
	docker compose build

test-stack: setup images
	$(BIN)/pytest -m stack -v -rP --show-capture=stdout

stress: setup images
	$(BIN)/pytest -m stress -v -s

stress-local: setup
	$(BIN)/pytest -m stress -v -s -k local

soak: setup
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest -m soak -s

bench-scaling: setup images
	$(BIN)/python -m benchmarks.scaling

bench: setup
	$(BIN)/python -m benchmarks.render
	$(BIN)/python -m benchmarks.sandbox
	$(BIN)/python -m benchmarks.reward
	$(BIN)/python -m benchmarks.cold_build $(if $(BESIDE),"$(BESIDE)")
	$(if $(PAGES),$(BIN)/python -m benchmarks.real_pages "$(PAGES)")
	$(BIN)/python -m benchmarks.demo
	$(BIN)/python -m benchmarks.latency
	$(BIN)/python -m benchmarks.ordering --count 16
	$(BIN)/python -m benchmarks.levels
	$(BIN)/python -m benchmarks.skins
	$(BIN)/python -m benchmarks.reading.speed
	$(BIN)/python -m benchmarks.growth

bench-reading: setup
	$(BIN)/python -m benchmarks.reading.views
	$(BIN)/python -m benchmarks.reading.drawings
	$(BIN)/python -m benchmarks.reading.adaptation

bench-maps: setup
	$(BIN)/python -m benchmarks.reading.maps $(MAPS)

bench-models: setup
	$(BIN)/python -m benchmarks.models $(MODELS) $(TEST) --without tile snow

bench-ranking: setup
	$(BIN)/python -m benchmarks.ranking $(PAGES)

bench-pages: setup
	$(BIN)/python -m benchmarks.pages $(PAGES)

bench-answers: setup
	$(BIN)/python -m benchmarks.answers

bench-code-model: setup
	$(KEEP_MEMORY) $(BIN)/python -m benchmarks.code_model

bench-load: setup
	$(BIN)/python -m benchmarks.load

bench-calibration: setup
	OMP_WAIT_POLICY=PASSIVE $(BIN)/python -m benchmarks.calibration

bench-ablation: setup
	OMP_WAIT_POLICY=PASSIVE $(BIN)/python -m benchmarks.ablation

bench-memory: setup
	$(BIN)/python -m benchmarks.memory
