"""A PostgreSQL server of the tests' own, and a line to it that can be made to fail."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

PASSWORD = "test-password"


class Postgres:
    def __init__(self, folder, user):
        self._folder, self._user, self._names = folder, user, (f"test_{number}" for number in itertools.count())
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://test:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        Path(folder, "password").write_text(PASSWORD, encoding="utf-8")
        self._run("initdb", "-U", "test", "-A", "password", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -F"
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def new_database(self):
        sql(self.url, f"CREATE DATABASE {(name := next(self._names))}")
        return self.url.removesuffix("postgres") + name

    def new_schema(self):
        """The URL of an empty place for tables, which is quicker to make than a database."""
        sql(self.url, f"CREATE SCHEMA {(name := next(self._names))}")
        return f"{self.url}?options=-csearch_path%3D{name}"

    def _run(self, *command):
        subprocess.run(
            [*command, "-D", "data"], cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )


def sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="session")
def postgres():
    if not shutil.which("initdb"):
        pytest.skip("PostgreSQL's initdb is not on PATH")
    # PostgreSQL refuses to run as root, and pytest's own folders are closed to other users.
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        server = Postgres(folder, user)
        server.start()
        try:
            yield server
        finally:
            server.crash()


class Line:
    """Relays connections to the server. `fault(data)` sees what a client sends, and may answer with a failure:

    "request": it never arrives. "reply": it is carried out, and the answer is lost. "silent": as "reply", and the
    server does not learn that the client is gone.
    """

    def __init__(self, postgres, url):
        self.fault = lambda data: None
        self.is_down = False
        self._port, self._sockets = postgres.port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{postgres.port}/", f":{self._listener.getsockname()[1]}/")
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._sockets:
            _end(self._sockets.pop())

    def __enter__(self):
        return self

    def __exit__(self, *error):
        _end(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.is_down:
                    _end(client)
                    continue
                server, failure = socket.create_connection(("127.0.0.1", self._port)), []
                self._sockets += client, server
                for relay in (self._requests, self._replies):
                    threading.Thread(target=relay, args=(client, server, failure), daemon=True).start()

    def _requests(self, client, server, failure):
        with suppress(OSError):
            while (data := client.recv(1 << 20)) and (fault := self.fault(data)) != "request":
                failure += filter(None, [fault])
                server.sendall(data)
        if "silent" not in failure:
            _end(client, server)

    def _replies(self, client, server, failure):
        with suppress(OSError):
            while (data := server.recv(1 << 20)) and not failure:
                client.sendall(data)
        _end(client)


def _end(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
