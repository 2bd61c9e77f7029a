"""The broker as a process, and real peers, all on loopback. A missing peer is a failure, never a skip."""

import email
import email.policy
import os
import re
import socket
import ssl
import subprocess
import time
from pathlib import Path

import pytest
import requests
from aiosmtpd.controller import Controller

ROOT = Path(__file__).resolve().parents[2]
REAL = ROOT.parent / "shared/real"
XSIEVE = os.environ.get("XSIEVE", ROOT / "target/debug/xsieve")
ADMIN = "the-admin-token"
QUICK_RETRIES = f"[delivery]\nretry = {['1s'] * 60}\n"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(look, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def link_in(text, part):
    return re.search(rf"http\S*/{part}/\S+", text)[0]


class Broker:
    def __init__(self, folder, config, port, environment):
        folder.mkdir()
        (folder / "xsieve.toml").write_text(config)
        self.folder, self.port, self.environment = (
            folder,
            port,
            {**os.environ, "XSIEVE_ADMIN_TOKEN": ADMIN, **environment},
        )
        self.start()

    def start(self):
        command = [XSIEVE, "serve", "--config", "xsieve.toml", "--listen", f"127.0.0.1:{self.port}"]
        self.process = subprocess.Popen(
            command, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().split()[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def alerts(self):
        """Oldest first."""
        return self.ok("GET /alerts?limit=1000")["items"][::-1]

    def first_link(self):
        return next(line.strip() for line in self.process.stdout if "/join/" in line)

    def call(self, route, body=None, token=ADMIN):
        method, path = route.split()
        content = {"data": body} if isinstance(body, bytes) else {"json": body}
        headers = {"Authorization": f"Bearer {token}"}
        return requests.request(method, f"{self.url}/api/v1{path}", headers=headers, timeout=60, **content)

    def ok(self, route, body=None, token=ADMIN):
        response = self.call(route, body, token)
        assert response.ok, response.text
        return response.json() if response.content else None

    def subscribe(self, channel, token=ADMIN):
        """To the hosts of the view `v` with a load above 5. Returns the channel."""
        self.ok("PUT /views/v", {"split": "/c/h", "key": "@n"})
        self.ok("PATCH /me", {"interval": "0s"}, token)
        channel = self.ok("POST /channels", channel, token)
        subscription = {"name": "Load", "view": "v", "xpath": "//h[@load > 5]", "channels": [channel["id"]]}
        self.ok("POST /subscriptions", subscription, token)
        return channel

    def publish(self, *names):
        hosts = "".join(f'<h n="{name}" load="9"/>' for name in names)
        self.ok("POST /views/v/publications", f"<c>{hosts}</c>".encode())

    def delivery(self, is_it):
        return eventually(lambda: next(filter(is_it, self.ok("GET /deliveries?all=true")["items"]), None))


@pytest.fixture
def start(tmp_path):
    started = []

    def start(config="", port=0, **environment):
        started.append(Broker(tmp_path / f"broker{len(started)}", config, port, environment))
        return started[-1]

    yield start
    for broker in started:
        broker.kill()


class Mailbox:
    """An SMTP server. It answers with `refusals` first."""

    def __init__(self, **options):
        self.messages, self.refusals, self.clients = [], [], set()
        self.controller = Controller(self, hostname="127.0.0.1", port=free_port(), **options)
        self.controller.start()

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.clients.add(session.peer)
        return self.refusals.pop(0) if self.refusals else "250 OK"

    def config(self, tls="none"):
        return f"[smtp]\nhost = 'localhost'\nport = {self.controller.port}\ntls = '{tls}'\nfrom = 'xsieve <x@example.org>'\n"

    def wait(self, number):
        return eventually(lambda: self.messages[number:])[0]

    def text(self, number):
        return self.wait(number).get_body("plain").get_content()


@pytest.fixture
def mailboxes():
    started = []
    yield lambda **options: started.append(Mailbox(**options)) or started[-1]
    for mailbox in started:
        mailbox.controller.stop()


@pytest.fixture
def mailbox(mailboxes):
    return mailboxes()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """For `localhost`: its file, its key's file, and a server's context."""
    folder = tmp_path_factory.mktemp("tls")
    crt, key = folder / "localhost.crt", folder / "localhost.key"
    subject = "-subj /CN=localhost -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE"
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 {subject}".split()
    subprocess.run([*command, "-out", crt, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(crt, key)
    return crt, key, context
