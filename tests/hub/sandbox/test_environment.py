from pathlib import Path

from hub.sandbox.environment import scrubbed_environment
from tests.kit.repos import write


def test_only_what_tools_need_passes_and_never_a_token(monkeypatch, operator):
    for name in ("SLACK_BOT_TOKEN", "SSH_AUTH_SOCK", "NPM_CONFIG__AUTH", "UV_INDEX_PRIVATE_PASSWORD", "LC_TOKEN"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("https_proxy", "http://me:hunter2@proxy.example:3128")
    monkeypatch.setenv("PATH", "/usr/bin::.:bin:/bin")
    monkeypatch.delenv("NPM_CONFIG_REGISTRY", raising=False)
    monkeypatch.delenv("npm_config_registry", raising=False)
    write(operator, {".npmrc": "registry=https://mirror.example/\r\n//mirror.example/:_authToken=hunter2\r\n"})
    env = scrubbed_environment(Path("/agent"))
    assert "hunter2" not in str(env)
    assert (env["HOME"], env["PATH"], env["https_proxy"]) == ("/agent", "/usr/bin:/bin", "http://proxy.example:3128")
    assert env["NPM_CONFIG_REGISTRY"] == "https://mirror.example/"


def test_toolchains_stay_the_operators_and_caches_move(monkeypatch, operator):
    for name in ("RUSTUP_HOME", "NVM_DIR", "UV_PYTHON_INSTALL_DIR"):
        monkeypatch.delenv(name, raising=False)
    write(operator, {".rustup/settings.toml": "", ".local/share/uv/python/cpython-3.13/bin/python": ""})
    env = scrubbed_environment(Path("/agent"), Path("/cache"))
    assert env["RUSTUP_HOME"] == str(operator / ".rustup")
    assert "NVM_DIR" not in env
    assert env["PATH"].endswith("cpython-3.13/bin")
    assert (env["CARGO_HOME"], env["npm_config_cache"]) == ("/cache/cargo", "/cache/npm")
