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
_MAX_ROUTES = 10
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
    """Returns the text of a proof.toml for the app in the folder. Raises InputError if it finds no app."""
    directories = [folder, *sorted(each for each in folder.iterdir() if _is_source_folder(each))]
    front_end = next(filter(None, (_detect_node(folder, directory) for directory in directories)), None)
    back_end = next(filter(None, (_detect_python(folder, directory) for directory in directories)), None)
    app = front_end or back_end or _detect_static_site(folder)
    if not app:
        raise InputError(
            f"{folder} holds no Vite, Next.js, Django, Flask or FastAPI app and no index.html. "
            "Write proof.toml yourself: [app] with `start` and `routes` is enough."
        )
    service = back_end if front_end else None
    servers = [app, service] if service else [app]
    setups = []
    for server in servers:
        if server.setup and server.dir == ".":
            setups.append(server.setup)
        elif server.setup:
            setups.append(f"(cd {shlex.quote(server.dir)} && {server.setup})")
    text = f"# Proposed for {' with '.join(server.kind for server in servers)}. Try it with `nightdesk verify`.\n"
    text += _toml_table("[app]", setup=" && ".join(setups), dir=app.dir, start=app.start, routes=app.routes)
    if service:
        text += "\n# Have the front end reach this at the port in $PORT_API.\n"
        text += _toml_table(
            "[[service]]", name="api", dir=service.dir, start=service.start.replace("$PORT", "$PORT_API")
        )
    return text + _ADVICE


def _toml_table(header: str, **keys: object) -> str:
    lines = (
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items() if value not in ("", ".")
    )
    return f"{header}\n{''.join(lines)}"


def _detect_node(root: Path, directory: Path) -> _Server | None:
    manifest = _read_or_empty(directory / "package.json")
    for kind, package, command in _NODE_SERVERS:
        if re.search(rf'"{package}"\s*:', manifest):
            _, install, runner = next(manager for manager in _NODE_MANAGERS if (directory / manager[0]).exists())
            return _Server(kind, str(directory.relative_to(root)), f"{runner} {command}", install)
    return None


def _detect_python(root: Path, directory: Path) -> _Server | None:
    setup = None
    python = "python3"
    if (directory / "uv.lock").exists():
        setup = "uv sync"
        python = "uv run python"
    elif (directory / "poetry.lock").exists():
        setup = "poetry install"
        python = "poetry run python"
    elif (directory / "requirements.txt").exists():
        setup = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"
        python = ".venv/bin/python"
    elif (directory / ".venv").exists():
        python = ".venv/bin/python"
    relative_dir = str(directory.relative_to(root))
    if (directory / "manage.py").exists():
        start = f"{python} manage.py migrate --noinput && {python} manage.py runserver --noreload 127.0.0.1:$PORT"
        return _Server("Django", relative_dir, start, setup)
    if directory != root and not setup:
        return None
    for module, source in _modules(directory):
        found = _PYTHON_APP.search(source)
        if found and found[2] == "FastAPI":
            routes = ("/",) if re.search(r"""\.get\(\s*["']/["']""", source) else ("/openapi.json",)
            return _Server(
                "FastAPI", relative_dir, f"{python} -m uvicorn {module}:{found[1]} --port $PORT", setup, routes
            )
        if found or ("Flask(" in source and "def create_app" in source):
            target = f"{module}:{found[1]}" if found else module
            return _Server("Flask", relative_dir, f"{python} -m flask --app {target} run --port $PORT", setup)
    return None


def _modules(directory: Path) -> Iterator[tuple[str, str]]:
    packages = [each for each in sorted(directory.iterdir()) if _is_source_folder(each)]
    for package in (directory, *(each for each in packages if not (each / "requirements.txt").exists())):
        for file in sorted(package.glob("*.py")):
            module = ".".join(file.relative_to(directory).with_suffix("").parts).removesuffix(".__init__")
            if all(map(str.isidentifier, module.split("."))):
                yield module, _read_or_empty(file)


def _detect_static_site(root: Path) -> _Server | None:
    for name in (".", "public", "site", "www", "docs", "src"):
        if (root / name / "index.html").is_file():
            pages = sorted(
                f"/{page.name}" for page in (root / name).glob("*.html") if page.stem not in ("index", "404")
            )
            start = "python3 -m http.server $PORT --bind 127.0.0.1"
            return _Server("a static site", name, start, routes=("/", *pages)[:_MAX_ROUTES])
    return None


def _is_source_folder(path: Path) -> bool:
    return path.is_dir() and not (path.name.startswith((".", "test")) or is_dependency_folder(path))


def _read_or_empty(file: Path) -> str:
    with suppress(InputError):
        return read_text(file)
    return ""
