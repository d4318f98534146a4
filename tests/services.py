"""Real PostgreSQL, PgBouncer and Chroma servers for the tests, on free loopback ports."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import pytest

HOST = "127.0.0.1"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {seconds} seconds"
        time.sleep(0.02)


def listens(process, port):
    assert process.poll() is None, "the server ended"
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def postgres_binaries():
    folders = []
    if shutil.which("pg_config"):
        folders.append(Path(subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True).stdout.strip()))
    if initdb := shutil.which("initdb"):
        folders.append(Path(initdb).resolve().parent)
    for folder in [*folders, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]:
        if (folder / "initdb").exists():
            return folder
    pytest.fail(
        "These tests start a PostgreSQL server. Install one: apt install postgresql, or brew install postgresql."
    )


class Postgres:
    PASSWORD = "correct-horse"

    def __enter__(self):
        self._binaries, self.port = postgres_binaries(), free_port()
        self._owner = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="camer-postgres-"))
        (self._folder / "password").write_text(self.PASSWORD)
        if self._owner:
            shutil.chown(self._folder, self._owner)
        self._run("initdb", "-U", "camer", "-A", "password", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "-w", "-l", "log", "-o", f"-h {HOST} -p {self.port} -k ''", "start")

    def stop(self):
        """As in a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def url(self, database="postgres"):
        return f"postgresql://camer:{self.PASSWORD}@{HOST}:{self.port}/{database}"

    def new_store(self):
        """The URL of an empty schema."""
        schema = f"test_{uuid.uuid4().hex}"
        sql(self.url(), f"CREATE SCHEMA {schema}")
        return f"{self.url()}?options=-csearch_path%3D{schema}"

    def _run(self, program, *arguments):
        command = [self._binaries / program, "-D", self._folder / "data", *arguments]
        done = subprocess.run(command, user=self._owner, cwd=self._folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


class PgBouncer:
    """In transaction mode, with fewer server connections than a store opens, and no help for prepared statements."""

    def __init__(self, postgres):
        self._postgres, self.port = postgres, free_port()

    def __enter__(self):
        program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        if not program:
            pytest.fail("These tests start PgBouncer. Install it: apt install pgbouncer, or brew install pgbouncer.")
        self._folder = Path(tempfile.mkdtemp(prefix="camer-pgbouncer-"))
        self._folder.chmod(0o755)
        (self._folder / "users").write_text(f'"camer" "{Postgres.PASSWORD}"\n')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={self._postgres.port}\n[pgbouncer]\nlisten_addr = {HOST}\n"
            f"listen_port = {self.port}\nunix_socket_dir =\nauth_type = plain\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
        )
        owner = "postgres" if os.geteuid() == 0 else None
        self._process = subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=self._folder, user=owner)
        wait_until(lambda: listens(self._process, self.port))
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def new_store(self):
        """The URL of an empty database."""
        database = f"test_{uuid.uuid4().hex}"
        sql(self._postgres.url(), f"CREATE DATABASE {database}")
        return f"postgresql://camer:{Postgres.PASSWORD}@{HOST}:{self.port}/{database}"


class Chroma:
    def __enter__(self):
        self._folder, self.port = tempfile.mkdtemp(prefix="camer-chroma-"), free_port()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        program = shutil.which("chroma", path=Path(sys.executable).parent) or shutil.which("chroma")
        if not program:
            pytest.fail("These tests start a Chroma server. Install it: pip install '.[chroma]'.")
        command = [program, "run", "--path", self._folder, "--host", HOST, "--port", str(self.port)]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: listens(self._process, self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()

    def client(self):
        import chromadb

        return chromadb.HttpClient(HOST, self.port, settings=chromadb.Settings(anonymized_telemetry=False))

    def new_store(self):
        """The server's URL, once it is empty. A server holds one store at a time."""
        client = self.client()
        for collection in client.list_collections():
            client.delete_collection(collection.name)
        return f"chroma://{HOST}:{self.port}"
