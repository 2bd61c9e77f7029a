"""Database servers on loopback.

Each has the users bob, charles and dave, and an empty database for each test.
"""

import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg
import pymysql
from loopback import eventually, free_port

USERS = ("bob", "charles", "dave")
EMPLOYEE = "CREATE TABLE employee (id INT PRIMARY KEY, name VARCHAR(50), salary INT)"
NUMBERS = count()


class Session:
    def __init__(self, connection):
        self.connection = connection

    def __call__(self, *statements):
        """Runs the statements, and returns the rows of the last."""
        cursor = self.connection.cursor()
        for statement in statements:
            cursor.execute(statement)
        if not cursor.description:
            return None
        return list(cursor.fetchall())


class Server:
    """A database server.

    It refuses to run as root, so then it runs as the user that its package made.
    """

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp())
        self.port = free_port()
        self.account = {}
        if os.geteuid() == 0:
            self.account = {"user": self.owner}
            shutil.chown(self.folder, self.owner)
        subprocess.run(
            self.setup(),
            cwd=self.folder,
            check=True,
            capture_output=True,
            **self.account,
        )
        self.start()
        session = self.connect(database=self.first_database)
        for user in USERS:
            session(f"CREATE USER {self.login(user)}")

    def start(self):
        self.process = subprocess.Popen(
            self.command(), cwd=self.folder, stderr=subprocess.DEVNULL, **self.account
        )

        def is_up():
            try:
                return self.connect(database=self.first_database)
            except (psycopg.OperationalError, pymysql.OperationalError):
                return None

        eventually(is_up)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self, options=""):
        self.database = f"test{next(NUMBERS)}"
        session = self.connect(database=self.first_database)
        session(f"CREATE DATABASE {self.database} {options}")
        self.url = f"{self.kind}://{self.root}@127.0.0.1:{self.port}/{self.database}"
        return self

    def grant(self, table):
        session = self.connect()
        for user in USERS:
            login = self.login(user)
            session(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {table} TO {login}")


class Postgres(Server):
    kind = "postgres"
    owner = "postgres"
    root = "postgres"
    first_database = "postgres"
    stop_signal = signal.SIGINT

    def program(self, name):
        return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))

    def setup(self):
        options = ["-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync"]
        return [self.program("initdb"), "-D", "db", *options]

    def command(self):
        places = ["-h", "127.0.0.1", "-p", str(self.port), "-k", self.folder]
        return [self.program("postgres"), "-D", "db", *places]

    def login(self, user):
        return user

    def connect(self, user="postgres", database=None):
        address = f"postgres://{user}@127.0.0.1:{self.port}/{database or self.database}"
        return Session(psycopg.connect(address, autocommit=True))


class Mariadb(Server):
    kind = "mysql"
    owner = "mysql"
    root = "root"
    first_database = "mysql"
    stop_signal = signal.SIGTERM

    def folders(self):
        # A server that starts deletes the temporary tables that it finds, another's
        # too.
        return [f"--datadir={self.folder}/db", f"--tmpdir={self.folder}"]

    def setup(self):
        options = [
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
            "--skip-name-resolve",
        ]
        return ["mariadb-install-db", "--no-defaults", *self.folders(), *options]

    def command(self):
        places = [
            *self.folders(),
            f"--socket={self.folder}/socket",
            f"--port={self.port}",
        ]
        return [
            "/usr/sbin/mariadbd",
            "--no-defaults",
            "--bind-address=127.0.0.1",
            "--skip-name-resolve",
            *places,
        ]

    def login(self, user):
        return f"{user}@'127.0.0.1'"

    def connect(self, user="root", database=None):
        connection = pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            database=database or self.database,
            user=user,
            autocommit=True,
            sql_mode="ANSI_QUOTES,NO_BACKSLASH_ESCAPES",
        )
        return Session(connection)


class Mysql(Mariadb):
    """MySQL itself, which Debian does not have. `MYSQL_SERVER` names its program."""

    program = os.environ.get("MYSQL_SERVER")

    def setup(self):
        return [self.program, "--no-defaults", *self.folders(), "--initialize-insecure"]

    def command(self):
        places = [
            *self.folders(),
            f"--socket={self.folder}/socket",
            f"--port={self.port}",
        ]
        return [
            self.program,
            "--no-defaults",
            "--bind-address=127.0.0.1",
            "--mysqlx=OFF",
            *places,
        ]


class Sqlite:
    kind = "sqlite"

    def __init__(self, file):
        self.file = file
        self.url = f"sqlite:{file}"
        self.connect()("PRAGMA journal_mode = WAL")

    def grant(self, table):
        """SQLite has no users to grant anything to."""

    def connect(self, user=None):
        return Session(sqlite3.connect(self.file, isolation_level=None, timeout=60))
