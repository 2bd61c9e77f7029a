"""PgBouncer on loopback, in front of a test's PostgreSQL."""

import subprocess

import psycopg
from databases import USERS, Session
from loopback import eventually, free_port, is_listening


class Pgbouncer:
    """PgBouncer with its default settings, apart from `settings`."""

    kind = "postgres"

    def __init__(self, server, settings):
        self.port = free_port()
        self.database = server.database
        self.url = self.address("postgres")
        users = server.folder / f"users{self.port}.txt"
        file = server.folder / f"pgbouncer{self.port}.ini"
        users.write_text("".join(f'"{user}" ""\n' for user in ("postgres", *USERS)))
        lines = [
            "[databases]",
            f"* = host=127.0.0.1 port={server.port}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            f"unix_socket_dir = {server.folder}",
            "auth_type = trust",
            f"auth_file = {users}",
        ]
        for name, value in settings.items():
            lines.append(f"{name} = {value}")
        file.write_text("\n".join(lines) + "\n")
        self.process = subprocess.Popen(
            ["/usr/sbin/pgbouncer", "--quiet", file], **server.account
        )
        eventually(lambda: is_listening(self.port))

    def address(self, user):
        return f"postgres://{user}@127.0.0.1:{self.port}/{self.database}"

    def connect(self, user="postgres"):
        return Session(
            psycopg.connect(self.address(user), autocommit=True, prepare_threshold=None)
        )

    def stop(self):
        self.process.kill()
        self.process.wait()
