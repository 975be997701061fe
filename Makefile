# Works with GNU Make 3.81, which macOS ships.
BIN := .venv/bin
JS_BIN := scripts/js-tools/node_modules/.bin

.PHONY: run test test-real bench lint lint-js lock migration promises

run:
	@sh scripts/install.sh requirements.lock
	@exec $(BIN)/nightdesk up

test: lint
	@sh scripts/install-test-programs.sh
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 3 --dist worksteal
	$(BIN)/python -m tests.as_ordinary_user -q -n 3 tests/hub/sandbox tests/journeys/test_confined.py tests/journeys/test_safety.py

lint: lint-js
	@sh scripts/install.sh requirements-dev.lock
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js:
	@sh scripts/install-js-tools.sh
	$(JS_BIN)/biome check --error-on-warnings
	$(JS_BIN)/tsc --project tsconfig.json
	$(JS_BIN)/tsc --project hub/proof/scripts/tsconfig.json

test-real:
	@sh scripts/install.sh requirements-dev.lock
	@sh scripts/install-test-programs.sh
	bash tests/real/install.sh
	$(BIN)/pytest -q -m real
	$(BIN)/pytest -q -n 3 --dist worksteal --postgres $(addprefix tests/hub/,store engine/inbox engine/outbox engine/turns features/memory)
	$(BIN)/pytest -q --workers tests/hub/engine/mcp/test_team_tools.py tests/hub/features/environments/test_setup.py \
		tests/hub/features/previews tests/hub/features/memory/test_skills.py tests/hub/features/verdicts/test_proven.py \
		tests/journeys/test_closed_network.py
	PYTHONPATH=. $(BIN)/python benchmarks/workers.py --turns 10 --seconds 40

bench:
	@sh scripts/install.sh requirements-dev.lock
	@sh scripts/install-test-programs.sh
	@for benchmark in benchmarks/*.py; do echo "$$benchmark"; PYTHONPATH=. $(BIN)/python $$benchmark || exit 1; done

# After a change to the dependencies in pyproject.toml. Needs uv.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock:
	$(COMPILE) -o requirements.lock
	$(COMPILE) --extra dev -c requirements.lock -o requirements-dev.lock

# After a change to a model.
migration:
	$(BIN)/tortoise -c hub.store.database.FOR_MAKEMIGRATIONS makemigrations
	$(BIN)/ruff check --quiet --fix hub/store/migrations
	$(BIN)/ruff format --quiet hub/store/migrations

# After an addition to the public surface, or a new version number.
promises:
	$(BIN)/python -m tests.promises.surface
	$(BIN)/python -m tests.promises.make_home
	UPDATE_SNAPSHOTS=1 $(BIN)/pytest -q tests/snapshots
