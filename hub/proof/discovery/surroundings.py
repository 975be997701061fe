"""Finds what an app needs around it: variables, a database, the address of its API, and a sign-in."""

import io
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from hub.proof.discovery.project import Component, Project
from hub.proof.programs import find_server

_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist", ".env.local.example", "env.example")
_COMMITTED = (".env", ".env.development", ".flaskenv")
_NOT_COPIED = re.compile(r"PORT|HOST|NODE_ENV|PATH|HOME|.*_PROXY|RUN_ID|PORT_.*")
_OWN_SECRET = re.compile(r"(?:\w+_)?SECRET_KEY|(?:SESSION|JWT|AUTH|NEXTAUTH|APP|COOKIE)_SECRET")
"""These sign the app's own cookies, so any value does."""
_IMAGES = {"postgres": r"postgres(?:ql)?|postgis|pgvector", "redis": r"redis|valkey"}
_OTHER_IMAGES = r"mysql|mariadb|mongo|elasticsearch|opensearch|rabbitmq|kafka|minio|memcached|clickhouse|meilisearch"
_SERVICE_NAMES = {"postgres": "db", "redis": "redis"}
_DATABASE_PART = re.compile(r"(?:\w+_)?(?:POSTGRES(?:QL)?|PG|DB|DATABASE)_?(HOST|SERVER|PORT|USER|USERNAME|NAME|DB)")
_DATABASE_VALUES = {"HOST": "127.0.0.1", "SERVER": "127.0.0.1", "PORT": "$PORT_DB", "NAME": "app", "DB": "app"}
_LOCAL_URL = re.compile(r"(?<=://)(?:localhost|127\.0\.0\.1):(\d+)")
_FRONT_END_PORTS = ("3000", "4200", "4321", "5173")
_DEFAULT_IN_CODE = re.compile(r"""(?m)^\s+([A-Z_]+) *(?::[^=\n]+)?= *["'](http://localhost:\d+)["']""")
_ADMIN = re.compile(r"(\w*(?:SUPERUSER|ADMIN|DEMO_USER|TEST_USER))(?:_EMAIL|_USERNAME)?")


@dataclass
class Surroundings:
    """What a project's settings files say that its app needs."""

    env: dict[str, str] = field(default_factory=dict)
    programs: dict[str, str] = field(default_factory=dict)
    """The program of each service, by the service's name."""
    needs: list[str] = field(default_factory=list)
    """Sentences about what the hub cannot supply."""
    api_port: int | None = None
    """The port at which the front end's proxy expects the API, where no variable can change it."""
    sign_in: dict[str, object] | None = None


def find_surroundings(project: Project, servers: Sequence[Component]) -> Surroundings:
    """`servers` are the app, and then its API if it has one."""
    directories = list(dict.fromkeys((".", *(server.dir for server in servers))))
    committed = _variables(project, directories, _COMMITTED)
    examples = {
        name: value for name, value in _variables(project, directories, _EXAMPLES).items() if name not in committed
    }
    found = Surroundings()
    _add_examples(found, examples)
    # A framework reads its mode, such as FLASK_ENV, before the app has loaded its `.env`.
    found.env |= {name: value for name, value in committed.items() if name.endswith("_ENV") and value}
    known = examples | committed
    _add_services(found, project, directories, known)
    if len(servers) > 1:
        _connect_api(found, project, servers[0], servers[1], known)
    if servers:
        found.sign_in = _sign_in(project, servers[0], known)
    return found


def without_variables(env: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """Returns guessed variables without those names, except for the ones that lead to the run's own services."""
    has_database = any("$PORT_DB" in value for value in env.values())
    return {
        name: value
        for name, value in env.items()
        if name not in names or "$PORT" in value or (has_database and _DATABASE_PART.fullmatch(name))
    }


def _variables(project: Project, directories: Sequence[str], files: Sequence[str]) -> dict[str, str]:
    from dotenv import dotenv_values

    text = "\n".join(project.text(directory, name) for directory in directories for name in files)
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    usable = {name: value or "" for name, value in values.items() if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)}
    return {name: value.strip() for name, value in list(usable.items())[:150] if not _NOT_COPIED.fullmatch(name)}


def _add_examples(found: Surroundings, examples: Mapping[str, str]) -> None:
    empty = []
    for name, value in examples.items():
        if _OWN_SECRET.fullmatch(name):
            found.env[name] = "only-for-checks-$RUN_ID-$RUN_ID-$RUN_ID"
        elif value and "${" not in value:
            found.env[name] = value
        elif re.search("KEY|TOKEN|SECRET", name):
            empty.append(name)
    if empty:
        found.needs.append(f"It may need {', '.join(empty[:8])}. Give those in the workspace's `env` or `copy`.")


def _add_services(found: Surroundings, project: Project, directories: Sequence[str], known: Mapping[str, str]) -> None:
    files = [
        (each, name) for each in directories for name in project.matching(each, r"(?:docker-)?compose[\w.-]*\.ya?ml")
    ]
    images = "\n".join(re.findall(r"(?m)^\s+image:.*", "\n".join(project.text(*file) for file in files)))
    for other in sorted(set(re.findall(rf"\b(?:{_OTHER_IMAGES})\b", images))):
        found.needs.append(f"Its Compose file names {other}. Add a [[service]] that starts it, or list its host.")
    for program, pattern in _IMAGES.items():
        urls = {name: value for name, value in known.items() if re.match(rf"(?:{pattern})[\w+]*://", value)}
        if not (urls or re.search(rf"\b(?:{pattern})\b", images)):
            continue
        if not find_server(program):
            found.needs.append(f"It uses {program}, which this machine lacks. Install its server.")
            continue
        found.programs[_SERVICE_NAMES[program]] = program
        found.env |= _postgres_variables(urls, known) if program == "postgres" else _redis_variables(urls, known)


def _postgres_variables(urls: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    schemes = {"DATABASE_URL": "postgresql"} | {name: url.partition(":")[0] for name, url in urls.items()}
    env = {name: f"{scheme}://postgres:postgres@127.0.0.1:$PORT_DB/app" for name, scheme in schemes.items()}
    for name in known:
        if part := _DATABASE_PART.fullmatch(name):
            env[name] = _DATABASE_VALUES.get(part[1], "postgres")
    return env


def _redis_variables(urls: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    parts = {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": "$PORT_REDIS"}
    env = dict.fromkeys(("REDIS_URL", *urls), "redis://127.0.0.1:$PORT_REDIS/0")
    return env | {name: value for name, value in parts.items() if name in known}


def _connect_api(
    found: Surroundings, project: Project, app: Component, api: Component, known: Mapping[str, str]
) -> None:
    """Points the addresses that each of the two has for the other at this run's ports."""
    code = "\n".join(project.text(api.dir, name) for name in project.matching(api.dir, r".*(?:config|settings)\.py"))
    for name, value in (dict(_DEFAULT_IN_CODE.findall(code)) | dict(known)).items():
        if not (url := _LOCAL_URL.search(value)):
            continue
        if re.search("FRONTEND|CLIENT|CORS|ORIGIN", name) or url[1] in _FRONT_END_PORTS:
            found.env[name] = _LOCAL_URL.sub("localhost:$PORT", value)
        elif re.search("API|BACKEND|SERVER", name):
            found.env[name] = _LOCAL_URL.sub("127.0.0.1:$PORT_API", value)
    configs = project.matching(app.dir, r"(?:vite|next)\.config\.\w+")
    proxy = "\n".join(project.text(app.dir, name) for name in configs) + str(
        project.json(app.dir, "package.json").get("proxy")
    )
    is_connected = any("$PORT_API" in value for value in found.env.values())
    if (
        not is_connected
        and "PORT_API" not in proxy
        and (url := _LOCAL_URL.search(proxy))
        and 1024 <= int(url[1]) < 2**16
    ):
        found.api_port = int(url[1])


def _sign_in(project: Project, app: Component, known: Mapping[str, str]) -> dict[str, object] | None:
    """Uses the account that the project's own settings create for development."""
    if not project.matching(app.dir, r"(?:.*/)?(?:routes|pages|app)/(?:.*/)?login(?:/\+?page)?\.\w+"):
        return None
    for name, user in known.items():
        if (admin := _ADMIN.fullmatch(name)) and user and (password := known.get(f"{admin[1]}_PASSWORD")):
            steps = [
                {"fill": "form input:not([type=password]):not([type=hidden]) >> nth=0", "with": user},
                {"fill": "form input[type=password]", "with": password},
                {"press": "form input[type=password]", "with": "Enter"},
            ]
            return {"route": "/login", "steps": steps}
    return None
