import asyncio
import os

import psutil
import pytest

from hub.core.clock import Clock
from hub.sandbox.launcher import Completed, Launcher
from hub.sandbox.shell import Shell, ShellDiedError, _Output
from hub.settings.home import Home


@pytest.fixture
async def run(tmp_path):
    shell = Shell(Launcher(Home(tmp_path / "hub"), Clock()), tmp_path, {"PATH": os.defpath}, None)

    def run(*command, timeout=60, stdin=b"", limit=2**24, into=None):
        return shell.run(command, timeout=timeout, stdin=stdin, limit=limit, into=into)

    yield run
    await shell.close()


async def test_each_command_has_its_own_input_output_and_code(run, tmp_path):
    data = b"-" + bytes(range(256)) * 1200
    assert await run("cat", stdin=data) == Completed(0, data, b"")
    assert await run("sh", "-c", "printf 12 >&2; exit 3", stdin=data) == Completed(3, b"", b"12")
    assert await run("cat") == Completed(0, b"", b"")
    assert await run("printf", "%s", "it's\n$HOME; `x`") == Completed(0, b"it's\n$HOME; `x`", b"")
    assert await run("printf", "abcdef", limit=4) == Completed(0, b"cdef", b"", cut=True)
    await run("cat", stdin=data, into=tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == data


async def test_a_shell_that_dies_or_runs_out_of_time_is_replaced(run):
    with pytest.raises(ShellDiedError):
        await run("sh", "-c", "kill -KILL $PPID")
    shell = int((await run("sh", "-c", "echo $PPID")).stdout)
    with pytest.raises(TimeoutError):
        await run("sleep", "600", timeout=0.05)
    assert not psutil.pid_exists(shell)
    assert (await run("echo", "again")).stdout == b"again\n"


@pytest.mark.parametrize("size", range(1, 13))
async def test_the_mark_is_found_wherever_a_read_ends(size):
    stream = asyncio.StreamReader()
    stream.feed_data(b"some MARMARK")
    output, read = _Output(stream, b"MARK"), b""
    while chunk := await output.read(size):
        read += chunk
    assert (read, output.is_complete) == (b"some MAR", True)
