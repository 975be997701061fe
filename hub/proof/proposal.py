"""Proposes a first proof.toml from what a folder holds."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hub.core.errors import InputError
from hub.proof.dependencies import is_dependency_folder
from hub.settings.textfiles import read_text

_NODE_MANAGERS = (
    # The lock file, the install, and how an installed program is run.
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm exec"),
    ("yarn.lock", "yarn install --frozen-lockfile", "yarn"),
    ("bun.lock", "bun install --frozen-lockfile", "bunx"),
    ("package-lock.json", "npm ci", "npx"),
    ("package.json", "npm install", "npx"),
)
_NODE_SERVERS = (("Next.js", "next", "next dev --port $PORT"), ("Vite", "vite", "vite --port $PORT --strictPort"))
_PYTHON_APP = re.compile(r"^(\w+)(?:\s*:[^=\n]+)?\s*=\s*(?:\w+\.)?(Flask|FastAPI)\(", re.MULTILINE)
_MOST_ROUTES = 10
_ADVICE = """
# Every route is inspected with no check at all. Add checks for what must be there:
#
# [[check]]
# name = "every product has a card"
# route = "/"
# selector = ".card"
# min = 1
"""


@dataclass(frozen=True)
class _Server:
    kind: str
    dir: str
    start: str
    setup: str | None = None
    routes: tuple[str, ...] = ("/",)


def propose(folder: Path) -> str:
    places = [folder, *sorted(each for each in folder.iterdir() if _is_source_folder(each))]
    front = next(filter(None, (_node(folder, place) for place in places)), None)
    back = next(filter(None, (_python(folder, place) for place in places)), None)
    app = front or back or _static(folder)
    if not app:
        raise InputError(
            f"{folder} holds no Vite, Next.js, Django, Flask or FastAPI app and no index.html. "
            "Write proof.toml yourself: [app] with `start` and `routes` is enough."
        )
    service = back if front else None
    servers = [app, service] if service else [app]
    setups = [s.setup if s.dir == "." else f"(cd {shlex.quote(s.dir)} && {s.setup})" for s in servers if s.setup]
    text = f"# Proposed for {' with '.join(server.kind for server in servers)}. Try it with `nightdesk verify`.\n"
    text += _table("[app]", setup=" && ".join(setups), dir=app.dir, start=app.start, routes=app.routes)
    if service:
        text += "\n# Have the front end reach this at the port in $PORT_API.\n"
        text += _table("[[service]]", name="api", dir=service.dir, start=service.start.replace("$PORT", "$PORT_API"))
    return text + _ADVICE


def _table(header: str, **keys: object) -> str:
    lines = (
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items() if value not in ("", ".")
    )
    return f"{header}\n{''.join(lines)}"


def _node(root: Path, place: Path) -> _Server | None:
    manifest = _text(place / "package.json")
    for kind, package, command in _NODE_SERVERS:
        if re.search(rf'"{package}"\s*:', manifest):
            _, install, runner = next(manager for manager in _NODE_MANAGERS if (place / manager[0]).exists())
            return _Server(kind, str(place.relative_to(root)), f"{runner} {command}", install)
    return None


def _python(root: Path, place: Path) -> _Server | None:
    setup = None
    python = "python3"
    if (place / "uv.lock").exists():
        setup = "uv sync"
        python = "uv run python"
    elif (place / "poetry.lock").exists():
        setup = "poetry install"
        python = "poetry run python"
    elif (place / "requirements.txt").exists():
        setup = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"
        python = ".venv/bin/python"
    elif (place / ".venv").exists():
        python = ".venv/bin/python"
    within = str(place.relative_to(root))
    if (place / "manage.py").exists():
        start = f"{python} manage.py migrate --noinput && {python} manage.py runserver --noreload 127.0.0.1:$PORT"
        return _Server("Django", within, start, setup)
    has_own_packages = place == root or setup
    for module, source in _modules(place) if has_own_packages else ():
        found = _PYTHON_APP.search(source)
        if found and found[2] == "FastAPI":
            routes = ("/",) if re.search(r"""\.get\(\s*["']/["']""", source) else ("/openapi.json",)
            return _Server("FastAPI", within, f"{python} -m uvicorn {module}:{found[1]} --port $PORT", setup, routes)
        if found or ("Flask(" in source and "def create_app" in source):
            target = f"{module}:{found[1]}" if found else module
            return _Server("Flask", within, f"{python} -m flask --app {target} run --port $PORT", setup)
    return None


def _modules(place: Path) -> Iterator[tuple[str, str]]:
    packages = [each for each in sorted(place.iterdir()) if _is_source_folder(each)]
    for package in (place, *(each for each in packages if not (each / "requirements.txt").exists())):
        for file in sorted(package.glob("*.py")):
            module = ".".join(file.relative_to(place).with_suffix("").parts).removesuffix(".__init__")
            if all(map(str.isidentifier, module.split("."))):
                yield module, _text(file)


def _static(root: Path) -> _Server | None:
    for name in (".", "public", "site", "www", "docs", "src"):
        if (root / name / "index.html").is_file():
            pages = sorted(
                f"/{page.name}" for page in (root / name).glob("*.html") if page.stem not in ("index", "404")
            )
            start = "python3 -m http.server $PORT --bind 127.0.0.1"
            return _Server("a static site", name, start, routes=("/", *pages)[:_MOST_ROUTES])
    return None


def _is_source_folder(path: Path) -> bool:
    return path.is_dir() and not (path.name.startswith((".", "test")) or is_dependency_folder(path))


def _text(file: Path) -> str:
    with suppress(InputError):
        return read_text(file)
    return ""
