import shlex
import sys

import pytest

from hub.core import extras
from hub.core.errors import InputError


@pytest.mark.parametrize(
    ("installed", "installer"),
    [
        ({"pip"}, [sys.executable, "-m", "pip", "install"]),
        (set(), ["uv", "pip", "install", "--python", sys.executable]),
    ],
)
def test_the_cure_is_one_command_for_this_environment(monkeypatch, installed, installer):
    monkeypatch.setattr(extras, "find_spec", lambda module: module if module in installed else None)
    with pytest.raises(InputError, match=r"^Matrix needs") as refusal:
        extras.require_extra("matrix", "nio", "Matrix")
    *command, package = shlex.split(str(refusal.value).split("`")[1])
    assert command == installer and package.startswith("matrix-nio")


def test_a_module_of_a_missing_package_is_missing_and_an_installed_one_passes():
    extras.require_extra("matrix", "json.decoder", "Matrix")
    with pytest.raises(InputError, match="protobuf"):
        extras.require_extra("feishu", "no_such_package.protobuf", "Feishu")
