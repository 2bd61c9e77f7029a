"""The broker as a process, and receivers for it, on loopback."""

import asyncio
import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from page import ROOT, XSIEVE

ADMIN = "benchmark"
# A server is idle once it has used less than a quarter of a core for this long.
IDLE_SECONDS = 0.4


def wait_until(is_done: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.002)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Server:
    def __init__(
        self, process: subprocess.Popen[bytes], port: int, folder: Path
    ) -> None:
        self.process = process
        self.port = port
        self.folder = folder
        self.local = threading.local()

    def exchange(
        self, route: str, content: bytes | None, content_type: str, token: str
    ) -> bytes:
        """Each thread keeps one connection."""
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPConnection(
                "127.0.0.1", self.port, timeout=300
            )
        headers = {"Authorization": f"Bearer {token}", "Content-Type": content_type}
        method, path = route.split()
        self.local.connection.request(method, path, content, headers)
        response = self.local.connection.getresponse()
        reply: bytes = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{route}: {reply!r}")
        return reply

    def request(self, route: str, body: Any = None, token: str = ADMIN) -> Any:
        if body is None or isinstance(body, bytes):
            content = body
        else:
            content = json.dumps(body).encode()
        if "publications" in route:
            content_type = "application/xml"
        else:
            content_type = "application/json"
        reply = self.exchange(route, content, content_type, token)
        return json.loads(reply or "null")

    def call(self, route: str, body: Any = None, token: str = ADMIN) -> Any:
        return self.request(route.replace(" ", " /api/v1"), body, token)

    def subscriber(
        self,
        name: str,
        profile: dict[str, str],
        channel: dict[str, str],
        view: str,
        xpaths: list[str],
    ) -> None:
        # An administrator's address needs no confirmation.
        token = self.call("POST /users", {"name": name, "role": "admin"})["token"]
        self.call("PATCH /me", profile, token)
        channels = [self.call("POST /channels", channel, token)["id"]]
        lines = []
        for xpath in xpaths:
            fields = {
                "name": "Load",
                "view": view,
                "xpath": xpath,
                "channels": channels,
            }
            lines.append(json.dumps(fields))
        self.call("POST /subscriptions/import", "\n".join(lines).encode(), token)

    def publisher(self) -> str:
        """Returns a stored token, as publishers have. Its user has no rate limit."""
        token: str = self.call("POST /users", {"name": "p", "role": "admin"})["token"]
        return token

    def cpu_seconds(self) -> float:
        # This is how Linux numbers the CPU clock of a process.
        return time.clock_gettime((~self.process.pid << 3) | 2)

    def wait_until_idle(self) -> float:
        """Returns the moment at which it was last busy."""
        step = 0.02
        busy_at = time.perf_counter()
        while time.perf_counter() - busy_at < IDLE_SECONDS:
            before = self.cpu_seconds()
            time.sleep(step)
            if self.cpu_seconds() - before > step / 4:
                busy_at = time.perf_counter()
        return busy_at

    def figure(self, file: str, name: str) -> int:
        lines = Path(f"/proc/{self.process.pid}/{file}").read_text().splitlines()
        return next(
            int(line.split()[1]) for line in lines if line.startswith(f"{name}:")
        )

    def megabytes(self, name: str = "VmRSS") -> float:
        return self.figure("status", name) * 1024 / 1e6

    def stored_megabytes(self) -> float:
        return sum(file.stat().st_size for file in self.folder.rglob("*.db*")) / 1e6

    def timed(self, route: str, body: Any) -> tuple[float, Any]:
        start = time.perf_counter()
        reply = self.call(route, body)
        return time.perf_counter() - start, reply


@contextmanager
def running(command: str, config: str, **environment: str) -> Iterator[Server]:
    """Runs a server, with its data under target/.

    A temporary folder may be in memory, where flushing costs nothing.
    """
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as name:
        (Path(name) / "config").write_text(config)
        port = free_port()
        address = f"127.0.0.1:{port}"
        arguments = command.format(address=address, port=port, xsieve=XSIEVE).split()
        process = subprocess.Popen(
            arguments,
            cwd=name,
            env={**os.environ, **environment},
            stdout=subprocess.DEVNULL,
        )

        def is_listening() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_until(is_listening)
            yield Server(process, port, Path(name))
        finally:
            process.kill()
            process.wait()


@contextmanager
def xsieve(config: str = "", **environment: str) -> Iterator[Server]:
    config = (
        f"watch_host = false\n{config}\n[callbacks]\nallow_networks = ['127.0.0.0/8']\n"
    )
    environment = {"XSIEVE_ADMIN_TOKEN": ADMIN, "XSIEVE_LOG": "error"} | environment
    command = "{xsieve} serve --config config --listen {address}"
    with running(command, config, **environment) as server:
        yield server


class Receiver:
    """Notes when each webhook call arrives. At /dead it never answers."""

    def __init__(self) -> None:
        self.arrivals: list[float] = []
        # These are the hosts that the calls to /hosts have named.
        self.hosts: set[bytes] = set()
        listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        serving = self.serve(listener)
        threading.Thread(target=asyncio.run, args=(serving,), daemon=True).start()

    async def serve(self, listener: socket.socket) -> None:
        server = await asyncio.start_server(self.answer, sock=listener, backlog=4096)
        await server.serve_forever()

    async def answer(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = int(head.lower().split(b"content-length:")[1].split()[0])
                body = await reader.readexactly(length)
                if b" /hosts" in head:
                    self.hosts.update(re.findall(rb'":"(h\d+)"', body))
                if b" /dead" not in head:
                    self.arrivals.append(time.perf_counter())
                    writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    def wait_for(self, count: int) -> float:
        wait_until(lambda: len(self.arrivals) >= count)
        return self.arrivals[count - 1]
