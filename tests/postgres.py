"""A real PostgreSQL on loopback, which asks for a password."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import psycopg
import pytest

PASSWORD = "s3cr@t/of:the#tests"
_numbers = count()


@dataclass(frozen=True)
class Server:
    port: int

    def url(self, database, user="owner", password=PASSWORD, host="127.0.0.1"):
        return f"postgresql://{user}:{quote(password, safe='')}@{host}:{self.port}/{database}"

    def run(self, url, sql):
        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new(self, sql=""):
        """The URL of a new database, which belongs to a user with no special rights."""
        name = f"db{next(_numbers)}"
        self.run(self.url("postgres", "admin"), f"CREATE DATABASE {name} OWNER owner")
        if sql:
            self.run(self.url(name), sql)
        return self.url(name)


@contextmanager
def started():
    found = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")),
        *filter(None, [shutil.which("initdb")]),
    ]
    if not found:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # it will not run as root
    with TemporaryDirectory() as folder, socket.socket() as probe:
        if user:
            shutil.chown(folder, user)
        probe.bind(("127.0.0.1", 0))
        server = Server(probe.getsockname()[1])
        probe.close()

        def run(program, *arguments):
            command = [Path(found[-1]).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        run(
            "initdb",
            "-U",
            "admin",
            "--pwfile=password",
            "-A",
            "md5",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        )
        options = f"-h 127.0.0.1 -p {server.port} -k '' -c fsync=off -c shared_buffers=16MB"
        run("pg_ctl", "-o", options, "-l", "log", "-w", "start")
        try:
            server.run(server.url("postgres", "admin"), f"CREATE USER owner PASSWORD '{PASSWORD}'")
            yield server
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")
