"""A private PostgreSQL server on loopback, in a folder of its own."""

import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.kit.needs import missing

USER, PASSWORD = "nightdesk", "the-databases-password"
_INSTALLED = Path(__file__).parents[2] / ".real/postgres/bin"


def programs():
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    on_path = [Path(found).resolve().parent] if (found := shutil.which("initdb")) else []
    for folder in (*debians, _INSTALLED, *on_path):
        if (folder / "initdb").exists():
            return folder
    return missing("PostgreSQL is missing. Install it, or run tests/real/install.sh.")


def psql(url, statement):
    command = [programs() / "psql", "-XqAt", "-F\x1f", "-R\x1e", "-c", statement, url]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [tuple(row.split("\x1f")) for row in done.stdout.removesuffix("\n").split("\x1e") if row]


class Postgres:
    """`with Postgres() as server`. Its methods block: beside a hub in this process, call them in a thread.

    Without `fsync` it still keeps every commit through `kill`, as the system itself stays up.
    """

    def __init__(self, fsync=False):
        self._programs, self._fsync, self._numbers, self._process = programs(), fsync, itertools.count(1), None
        # PostgreSQL refuses to run as root.
        nobody = pwd.getpwnam("nobody")
        self._account = {} if os.geteuid() else {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self.data = self.folder / "data"
        if self._account:
            os.chown(self.folder, self._account["user"], self._account["group"])
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        try:
            (self.folder / "password").write_text(PASSWORD)
            options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
            initdb = self._spawn("initdb", *options, "--encoding=UTF8", "--locale=C", "data")
            assert initdb.wait() == 0, self.log
            self.start()
            self.sql(f"CREATE ROLE {USER} LOGIN PASSWORD '{PASSWORD}'")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.kill()
        shutil.rmtree(self.folder)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def start(self):
        """Returns when it answers. After `kill`, it comes back on the same port."""
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "on" if self._fsync else "off",
            "dynamic_shared_memory_type": "mmap",
        }
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        self._process = self._spawn("postgres", "-D", "data", *(f"--{key}={value}" for key, value in settings.items()))
        ready = [self._programs / "pg_isready", "--quiet", "--host=127.0.0.1", f"--port={self.port}", "-U", "postgres"]
        while subprocess.run(ready).returncode:
            assert self._process.poll() is None, self.log
            time.sleep(0.05)

    def processes(self):
        server = psutil.Process(self._process.pid)
        return [server, *server.children()]

    def kill(self):
        """`kill -9` of the server and all of its processes."""
        if not self._process or self._process.poll() is not None:
            return
        psutil.Process(self._process.pid).suspend()
        doomed = self.processes()
        for process in reversed(doomed):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()
        while any(map(_is_alive, doomed)):
            time.sleep(0.01)

    def database(self, like=None, options=""):
        """The URL of a new database, which its user owns. It is empty, or a copy of the one at the URL `like`."""
        name = f"hub_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER {USER} TEMPLATE {_name(like) if like else 'template0'} {options}")
        return f"postgres://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def drop(self, url):
        self.sql(f"DROP DATABASE {_name(url)} WITH (FORCE)")

    def sql(self, statement, url="/postgres"):
        """Runs it as the administrator. Gives the rows, with each value as text."""
        return psql(f"postgres://postgres:{PASSWORD}@127.0.0.1:{self.port}/{_name(url)}", statement)

    def _spawn(self, program, *arguments):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                [self._programs / program, *arguments],
                cwd=self.folder,
                env={"LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._account,
            )


def _name(url):
    return url.rpartition("/")[2].partition("?")[0]


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
