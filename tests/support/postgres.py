"""A real PostgreSQL on loopback, which the tests start themselves."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from glob import glob
from itertools import count
from pathlib import Path

PASSWORD = "swordfish-7c1e"
_NEEDED = ("initdb", "postgres", "pg_ctl", "pg_dump", "pg_restore")


class Missing(Exception):
    pass


def programs():
    """The folder of a whole installation: the one named, else `make tools`', else the machine's."""
    # What is on PATH may be a lone link into the real folder.
    on_path = shutil.which("initdb")
    for folder in (
        os.environ.get("POSTGRES_BIN"),
        Path(sys.prefix, "postgres", "bin"),
        on_path and Path(on_path).resolve().parent,
        *sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True),
    ):
        if folder and all(shutil.which(program, path=folder) for program in _NEEDED):
            return Path(folder)
    raise Missing("PostgreSQL is not installed. Run `make tools`, or set POSTGRES_BIN.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, *settings):
        self.programs, self._names, self.port = programs(), count(), free_port()
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        if as_root and not shutil.which("setpriv"):
            raise Missing("PostgreSQL does not run as root, and there is no `setpriv`.")
        self._folder = Path(tempfile.mkdtemp(prefix="strata-postgres-"))
        self._data, self._settings, self._as = self._folder / "data", settings, []
        (self._folder / "password").write_text(PASSWORD)
        if as_root:
            # It refuses to run as root. The capability lets it reach a venv in root's folders.
            shutil.chown(self._folder, "nobody")
            may_read = ("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")
            self._as = ["setpriv", "--reuid=nobody", "--clear-groups", "--regid=65534", *may_read]
        options = ("--no-sync", "--auth=password", "--encoding=UTF8", "--locale=C", "-U", "strata")
        self._run("initdb", *options, f"--pwfile={self._folder / 'password'}", self._data)
        self.start()

    def _run(self, program, *arguments):
        command = [*self._as, self.programs / program, *map(str, arguments)]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True)
        log = self._folder / "log"
        assert not done.returncode, done.stderr + (log.read_text() if log.exists() else "")

    def start(self):
        settings = ("listen_addresses=127.0.0.1", "unix_socket_directories=", *self._settings)
        options = " ".join(f"-c {setting}" for setting in (f"port={self.port}", *settings))
        self._run("pg_ctl", "start", "-w", "-D", self._data, "-l", "log", "-o", options)

    def stop(self, mode="immediate"):
        """`immediate` is a crash: the next start has to recover from the write-ahead log."""
        self._run("pg_ctl", "stop", "-w", "-D", self._data, "-m", mode)

    def close(self):
        if (self._data / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def url(self, name):
        return f"postgresql://strata:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def database(self):
        """The URL of a new, empty one."""
        name = f"base{next(self._names)}"
        sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def has_pgvector(self):
        query = "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
        return bool(sql(self.url("postgres"), query))

    def tool(self, program, *arguments):
        subprocess.run([self.programs / program, *map(str, arguments)], check=True)


def sql(url, query, *parameters):
    import psycopg

    with psycopg.connect(url, autocommit=True) as db:
        found = db.execute(query, parameters or None)
        return found.fetchall() if found.description else None
