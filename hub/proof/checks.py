"""proof.toml as typed values."""

import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, PlainSerializer, model_validator

from hub.core.typography import trimmed
from hub.proof.globs import matches
from hub.settings.fields import Duration, Name, Table, Text, Url
from hub.settings.tables import key_error, parse_toml, validate_table

FILE_NAME = "proof.toml"
DEFAULT_VIEWPORT = "1280x720"
MOST_ENTRIES = 500
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")

_UI_SUFFIXES = (
    "html htm css scss sass less styl js mjs cjs jsx ts tsx vue svelte astro mdx elm "
    "jinja jinja2 j2 njk hbs ejs erb haml pug twig liquid php cshtml razor heex templ "
    "svg png jpg jpeg gif webp avif woff woff2"
)
_UI_FOLDERS = "templates static public assets components pages views locales"
_DEFAULT_UI = (
    *(f"**/*.{suffix}" for suffix in _UI_SUFFIXES.split()),
    *(f"**/{folder}/**" for folder in _UI_FOLDERS.split()),
    "**/views.py",
    "**/package.json",
)
_NEVER_SHOWN = ("**/tests", "**/test", "**/__tests__", "**/*.test.*", "**/*.spec.*", "**/test_*.py", ".github")
_PAPERWORK = ("README*", "CHANGELOG*", "CONTRIBUTING*", "LICENSE*", "AGENTS.md", "CLAUDE.md", "**/.gitignore")


class Rule(StrEnum):
    """What every route is inspected for."""

    BLANK = "blank"
    ERROR_PAGE = "error_page"
    EXCEPTION = "exception"
    OVERLAY = "overlay"
    REQUEST = "request"
    IMAGE = "image"
    LOADING = "loading"
    LEAK = "leak"
    VANISHED = "vanished"
    SIGN_IN = "sign_in"
    OUTSIDE_SERVER = "outside_server"


def _route(value: str) -> str:
    if not re.fullmatch(r"/(?![/\\])[^\x00-\x1f]{0,2000}", value):
        raise ValueError('Write a path of the app that starts with one slash, such as "/entities".')
    return value


def _viewport(value: str) -> str:
    size = re.fullmatch(r"(\d{3,4})x(\d{3,4})", value)
    if not size or not all(200 <= int(side) <= 3840 for side in size.groups()):
        raise ValueError('Write a width and a height between 200 and 3840, such as "390x844".')
    return value


def _selector(value: str) -> str:
    """A browser takes pasted spaces and quotes for letters, so that nothing matches and `count = 0` always holds."""
    if re.search(r"\[[^\]\"']*=\s*[“”‘’]", value):
        raise ValueError("Replace the curly quotes in it with straight ones.")
    return re.sub("[\u00a0\u202f]", " ", value).replace("\u200b", "")


def _inside(value: str) -> str:
    path = PurePosixPath(value)
    if path.is_absolute() or {"..", ".git"} & set(path.parts) or "\0" in value:
        raise ValueError("Write a path inside the workspace, relative to its root.")
    return value


def _filled(value: str) -> str:
    if not value.strip() or "\0" in value:
        raise ValueError("It is empty or holds a NUL character. Give it a value, or remove the key.")
    return value


Route = Annotated[str, AfterValidator(_route)]
Words = Annotated[Text, Field(max_length=10_000), AfterValidator(_filled)]
Inside = Annotated[Words, AfterValidator(_inside)]
FilePattern = Annotated[Words, AfterValidator(trimmed), AfterValidator(_filled), AfterValidator(_inside)]
"""A space that was pasted around one would keep it from matching any file."""
Count = Annotated[int, Field(ge=0, strict=True)]
Seconds = Annotated[Duration, PlainSerializer(lambda seconds: f"{seconds:f}s")]


class _Table(Table):
    model_config = ConfigDict(serialize_by_alias=True)


class PageStep(_Table):
    click: Words | None = None
    hover: Words | None = None
    fill: Words | None = None
    select: Words | None = None
    press: Words | None = None
    """A key, or with `with` the element that gets that key."""
    wait: Words | None = None
    """A selector, or a duration."""
    value: Text | None = Field(None, alias="with")

    @model_validator(mode="after")
    def _is_one_action(self) -> Self:
        if len(self._actions()) != 1:
            raise ValueError("Give a step exactly one of click, hover, fill, select, press and wait.")
        if self.value is None and (self.fill or self.select):
            raise ValueError('Add the value, as in { fill = "#search", with = "oak" }.')
        if self.value is not None and (self.click or self.hover or self.wait):
            raise ValueError("`with` goes with fill, select and press. Remove it.")
        return self

    @property
    def action(self) -> tuple[str, str]:
        """The verb and what it acts on."""
        return self._actions()[0]

    def _actions(self) -> list[tuple[str, str]]:
        return [(verb, target) for verb, target in self if verb != "value" and target is not None]


class Check(_Table):
    name: Words | None = None
    run: Words | None = None
    dir: Inside = "."
    route: Route = "/"
    viewport: Annotated[str, AfterValidator(_viewport)] = DEFAULT_VIEWPORT
    steps: tuple[PageStep, ...] = Field((), max_length=100)
    selector: Annotated[Words, AfterValidator(_selector)] | None = None
    count: Count | None = None
    min: Count | None = None
    max: Count | None = None
    text: Words | None = None
    absent: Words | None = None
    timeout: Seconds | None = None
    added: bool = False
    """Set by `Proof.extended` on a check from the judged party. Such a check excuses no vanished content."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        counts = [number for number in (self.count, self.min, self.max) if number is not None]
        looks = self.selector or self.text or self.absent or self.steps or counts
        if self.run and (looks or self.route != "/" or self.viewport != DEFAULT_VIEWPORT):
            raise ValueError("A check either runs a command or looks at a page. Make it two checks.")
        if not (self.run or looks or "route" in self.model_fields_set):
            raise ValueError("It checks nothing. Give it run, or a route with selector, text or absent.")
        if counts and not self.selector:
            raise ValueError('Say what to count, as in selector = ".card".')
        if self.count is not None and len(counts) > 1:
            raise ValueError("Use count, or min and max, but not both.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so it can never pass. Swap them.")
        return self

    @property
    def needs_content(self) -> bool:
        """Whether it would fail on a page that shows nothing."""
        counts = (self.count, self.min, self.max)
        needs_one = bool(self.selector) and not self.absent and counts == (None, None, None)
        return bool(self.text or self.count or self.min or needs_one)

    @property
    def expects_nothing(self) -> bool:
        """Whether a part of it holds merely because content has not arrived yet."""
        return bool(self.absent) or (bool(self.selector) and not self.needs_content)

    @property
    def has_upper_bound(self) -> bool:
        """Whether more content could make it fail."""
        return bool(self.absent) or self.count is not None or self.max is not None

    @property
    def title(self) -> str:
        subject = self.selector or self.text or (self.absent and f"no {self.absent}") or "the page"
        return self.name or self.run or f"{subject} on {self.route}"


class App(_Table):
    setup: Words | None = None
    start: Words | None = None
    url: Url | None = None
    dir: Inside = "."
    """Where `start` runs."""
    ready: Route | None = None
    routes: tuple[Route, ...] = ()
    ui: tuple[Annotated[Words, AfterValidator(trimmed)], ...] | None = None
    timeout: Seconds = 30
    run_timeout: Seconds = 900
    start_timeout: Seconds = 180
    setup_timeout: Seconds = 900
    teardown: Words | None = None
    protect: tuple[FilePattern, ...] = ()
    copied: tuple[FilePattern, ...] = Field((), alias="copy")
    """Ignored files that `nightdesk verify` takes along. A hub takes its workspace's `copy` instead."""

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if self.start and self.url:
            raise ValueError("Give start for an app that the gate starts, or url for one that runs, but not both.")
        return self


class AppService(_Table):
    name: Name
    start: Words
    dir: Inside = "."
    ready: Route | None = None

    @property
    def port_variable(self) -> str:
        return "PORT_" + re.sub(r"\W", "_", self.name).upper()


class Waiver(_Table):
    route: Route
    """May hold `*` and `**`."""
    rules: tuple[Rule, ...] = Field(min_length=1)
    match: Words | None = None
    """Narrows it to the findings that hold this text."""

    def covers(self, route: str, rule: Rule, detail: str) -> bool:
        here = route == self.route or ("*" in self.route and matches(route.strip("/"), [self.route]))
        return here and rule in self.rules and (self.match or "") in detail


class SignIn(_Table):
    route: Route = "/"
    steps: tuple[PageStep, ...] = Field(min_length=1, max_length=100)
    """In these alone, `${NAME}` in a value reads the environment."""

    @property
    def variables(self) -> list[str]:
        return [name for step in self.steps for name in VARIABLE.findall(step.value or "")]


class Proof(_Table):
    app: App = Field(default_factory=App)
    services: tuple[AppService, ...] = Field((), alias="service", max_length=20)
    checks: tuple[Check, ...] = Field((), alias="check")
    waivers: tuple[Waiver, ...] = Field((), alias="waive")
    sign_in: SignIn | None = None

    @model_validator(mode="after")
    def _services_differ(self) -> Self:
        if len({service.port_variable for service in self.services}) < len(self.services):
            raise ValueError("Two services have the same name. Rename one.")
        return self

    @property
    def excess(self) -> str | None:
        """The limit that it is past, if any. A proof that was `extended` may be, though each of its files was not."""
        for key, entries in (("routes", self.app.routes), ("check", self.checks), ("waive", self.waivers)):
            if len(entries) > MOST_ENTRIES:
                return f"{key}: It may have {MOST_ENTRIES} entries, and has {len(entries):,}. Remove some."
        return None

    @property
    def has_app(self) -> bool:
        return bool(self.app.start or self.app.url)

    @property
    def routes(self) -> tuple[str, ...]:
        """Every route that the browser opens."""
        return tuple(dict.fromkeys((*self.app.routes, *(check.route for check in self.checks if not check.run))))

    def touches_ui(self, files: Iterable[str]) -> bool:
        """With an app and no `ui`, data and server code count too: either can empty a page."""
        if self.app.ui is None and self.has_app:
            return any(not matches(name, _NEVER_SHOWN + _PAPERWORK) for name in files)
        return touches_ui(files) if self.app.ui is None else any(matches(name, self.app.ui) for name in files)

    def extended(self, other: "Proof", trusted: bool = False) -> "Proof":
        """Adds the other's routes and checks, and its app if there is none. Nothing here is removed or weakened.

        Only a `trusted` other, such as a plan that a person wrote, may also waive, protect, or excuse with `absent`.
        """
        routes = tuple(dict.fromkeys((*self.app.routes, *other.app.routes)))
        kept: dict[str, object] = {"routes": routes, "protect": self.app.protect + other.app.protect * trusted}
        host = self if self.has_app or not (other.has_app or self.app == App()) else other
        if host is not self:
            kept |= {key: value for key, value in self.app if value != getattr(App(), key) and key not in kept}
            kept["setup"] = _in_turn(self.app.setup, other.app.setup)
        marks = {} if trusted else {"added": True, "timeout": None}
        new = [check.model_copy(update=marks) for check in other.checks if check not in self.checks]
        return Proof.model_construct(
            app=host.app.model_copy(update=kept),
            services=self.services or host.services,
            checks=(*self.checks, *(check for check in new if check not in self.checks)),
            waivers=self.waivers + other.waivers * trusted,
            sign_in=self.sign_in or host.sign_in,
        )


def touches_ui(files: Iterable[str]) -> bool:
    """Whether any of the files is, by its name, part of a user interface."""
    return any(matches(name, _DEFAULT_UI) and not matches(name, _NEVER_SHOWN) for name in files)


def parse_proof(text: str, source: str) -> Proof:
    # No key takes a fraction. As a number, `absent = 19.90` would lose its last digit, and never be found.
    proof = validate_table(Proof, parse_toml(text.lstrip("\ufeff"), source, parse_float=str), source)
    if proof.excess:
        raise key_error(source, (), proof.excess)
    return proof


def _in_turn(first: str | None, second: str | None) -> str | None:
    return f"(\n{first}\n) && (\n{second}\n)" if first and second and first != second else first or second
