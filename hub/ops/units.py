"""The files by which systemd and launchd keep the hub running, for the user who installs them."""

import os
import plistlib
import sys
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from hub.core.errors import InputError
from hub.settings.home import Home

_NAME = "nightdesk.service"
_LABEL = "org.nightdesk.hub"
_CLOSING = 30
"""Seconds, after the drain, for the last answers and for ending the agents."""


class Manager(StrEnum):
    SYSTEMD = "systemd"
    LAUNCHD = "launchd"


@dataclass(frozen=True, slots=True)
class Unit:
    path: Path
    text: str
    start: tuple[tuple[str, ...], ...]
    """The commands that start it, now and at each login."""
    stop: tuple[str, ...]
    hint: str


def launchd_log(home: Home) -> Path:
    """Gets the hub's standard error."""
    return home.log.with_name("launchd.log")


def unit_for(manager: Manager, home: Home, drain: float) -> Unit:
    # A service gets a bare PATH, on which no agent would be found. A relative entry would mean another folder there.
    folders = [folder for folder in os.environ.get("PATH", os.defpath).split(os.pathsep) if folder.startswith("/")]
    env = {"NIGHTDESK_HOME": str(home.root), "PATH": os.pathsep.join(dict.fromkeys(folders))}
    command = [sys.executable, "-P", "-m", "hub", "up"]
    if not all(text.isprintable() for text in (*env.values(), *command)):
        raise InputError(
            "PATH or the home's path has a line break or the like in it, which a unit cannot hold. Fix it."
        )
    build = _systemd if manager is Manager.SYSTEMD else _launchd
    return build(home, command, env, round(drain) + _CLOSING)


def _systemd(home: Home, command: list[str], env: dict[str, str], patience: int) -> Unit:
    environment = "\n".join(f"Environment={_quoted(f'{name}={value}')}" for name, value in env.items())
    text = f"""\
[Unit]
Description=Nightdesk

[Service]
ExecStart={" ".join(map(_quoted, command))}
ExecReload=/bin/kill -HUP $MAINPID
{environment}
Restart=on-failure
RestartSec=5
# Only the hub gets SIGTERM, so that its agents can finish their turns.
KillMode=mixed
TimeoutStopSec={patience}

[Install]
WantedBy=default.target
"""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
    control = ("systemctl", "--user")
    start = ((*control, "daemon-reload"), (*control, "enable", _NAME), (*control, "restart", _NAME))
    hint = "To keep it running while you are logged out: loginctl enable-linger"
    return Unit(folder / _NAME, text, start, (*control, "disable", "--now", _NAME), hint)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _launchd(home: Home, command: list[str], env: dict[str, str], patience: int) -> Unit:
    job = {
        "Label": _LABEL,
        "ProgramArguments": command,
        "EnvironmentVariables": env,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": patience,
        "StandardErrorPath": str(launchd_log(home)),
    }
    path = Path.home() / f"Library/LaunchAgents/{_LABEL}.plist"
    domain = f"gui/{os.getuid()}"
    start = (("launchctl", "bootstrap", domain, str(path)),)
    stop = ("launchctl", "bootout", f"{domain}/{_LABEL}")
    return Unit(
        path, plistlib.dumps(job).decode(), start, stop, "It runs while you are logged in and the Mac is awake."
    )
