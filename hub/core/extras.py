"""Optional dependencies, and the one command that installs each into the environment that is running."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

from hub.core.errors import InputError


def require_extra(extra: str, module: str, feature: str) -> None:
    """Raises if the extra is not installed. `module` is one that it brings, and `feature` is what needs it."""
    if not _is_installed(module):
        raise InputError(
            f"{feature} needs a package that is not installed. Run `{_install_command(extra)}`, and start again."
        )


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False


def _install_command(extra: str) -> str:
    """Returns the command that installs the extra.

    It names the extra's packages, so it works from any folder, and leaves Nightdesk's own install alone.
    """
    from importlib.metadata import requires

    declared = (line.partition(";") for line in requires("nightdesk") or ())
    packages = [package.strip() for package, _, marker in declared if f"'{extra}'" in marker.replace('"', "'")]
    # A clone that was pulled since it was installed may have extras that its metadata lacks.
    packages = packages or ["--editable", f"{Path(__file__).parents[2]}[{extra}]"]
    # An environment that uv made has no pip.
    if _is_installed("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
