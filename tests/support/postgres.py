"""A real PostgreSQL server of a test's own, on loopback or on the testbed's link."""

import os
import socket
import subprocess
import uuid

import psycopg

from tests.support import needs

PASSWORD = "never-to-be-shown"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, folder, host="127.0.0.1"):
        self._host = host
        self._data = folder / "postgres"
        self._port = free_port()
        self._run("initdb", "--username=hpt", "--auth=trust", "--encoding=UTF8", "--no-sync")
        with (self._data / "pg_hba.conf").open("a") as rules:
            rules.write("host all all all trust\n")
        self.start()

    def _run(self, program, *arguments):
        # PostgreSQL refuses to run as root. This hides who we are, and keeps our files readable.
        disguise = ["unshare", "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []
        command = [*disguise, needs.program(program), "--pgdata", self._data, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def start(self):
        options = f"-h {self._host} -p {self._port} -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--log", self._data / "server.log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        name, server = (
            f"test_{uuid.uuid4().hex}",
            f"postgresql://hpt:{PASSWORD}@{self._host}:{self._port}",
        )
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"
