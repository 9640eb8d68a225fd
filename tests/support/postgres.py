"""A throwaway PostgreSQL server on loopback, started from the system's binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg2
from psycopg2 import extensions

# Values stay in the server's own notation, so that expected rows read as they do in psql.
AS_TEXT = extensions.new_type(tuple(extensions.string_types), "AS_TEXT", lambda value, _cursor: value)


def lines(rows):
    """Return one line a row, with `|` between columns and `~` for NULL."""
    return ["|".join("~" if value is None else str(value) for value in row) for row in rows]


@dataclass(frozen=True)
class Database:
    port: int
    name: str

    @property
    def url(self):
        return f"postgresql://postgres:unused@127.0.0.1:{self.port}/{self.name}"

    def connect(self):
        return psycopg2.connect(self.url)

    def sql(self, text):
        """Run SQL and return the last statement's rows as `lines`."""
        with closing(self.connect()) as connection:
            connection.autocommit = True
            extensions.register_type(AS_TEXT, connection)
            cursor = connection.cursor()
            cursor.execute(text)
            return lines(cursor.fetchall()) if cursor.description else []

    @contextmanager
    def fresh(self):
        """Give an empty database on the same server, and drop it afterwards."""
        name = f"db_{uuid.uuid4().hex[:12]}"
        self.sql(f"create database {name}")
        try:
            yield Database(self.port, name)
        finally:
            self.sql(f"drop database {name} with (force)")


def find_binaries():
    """Return the folder that holds the server's programs, or None."""
    folders = [Path(folder) for folder in os.get_exec_path()]
    if shutil.which("pg_config"):
        answer = subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True, check=False)
        folders.append(Path(answer.stdout.strip()))
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    complete = (path for path in folders if all(shutil.which(n, path=path) for n in ("initdb", "pg_ctl")))
    return next(complete, None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def server(binaries):
    """Start a server, give its `postgres` database, and remove everything afterwards."""
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="dbtlite-postgres-") as home:
        if user:
            shutil.chown(home, user)

        def run(program, *arguments):
            command = [binaries / program, "-D", "data", *arguments]
            environment = os.environ | {"LC_ALL": "C"}
            subprocess.run(
                command, user=user, cwd=home, env=environment, check=True, stdout=subprocess.DEVNULL
            )

        port = free_port()
        settings = "-c unix_socket_directories= -c fsync=off -c timezone=UTC -c max_connections=200"
        settings += " -c wal_level=logical"
        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-l", "log", "-w", "-o", f"-h 127.0.0.1 -p {port} {settings}", "start")
        try:
            yield Database(port, "postgres")
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def pgbouncer(database, users):
    """Start PgBouncer in transaction mode, passing its server sessions round, and give its port."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="dbtlite-pgbouncer-") as home:
        if user:
            shutil.chown(home, user)
        port = free_port()
        Path(home, "users").write_text("".join(f'"{name}" "unused"\n' for name in users))
        Path(home, "pgbouncer.ini").write_text(
            f"[databases]\n{database.name} = host=127.0.0.1 port={database.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        command = [find_pgbouncer(), "pgbouncer.ini"]
        with subprocess.Popen(command, user=user, cwd=home, stderr=subprocess.DEVNULL) as process:
            try:
                while process.poll() is None and not is_listening(port):
                    time.sleep(0.02)
                yield port
            finally:
                process.kill()


def find_pgbouncer():
    return shutil.which("pgbouncer", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
