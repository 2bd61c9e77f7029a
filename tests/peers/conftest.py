"""The broker as a process, and real peers, all on loopback. A missing peer is a failure, never a skip."""

import email
import email.policy
import json
import os
import re
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests
from aiosmtpd.controller import Controller

ROOT = Path(__file__).resolve().parents[2]
REAL = ROOT.parent / "shared/real"
XSIEVE = os.environ.get("XSIEVE", ROOT / "target/debug/xsieve")
ADMIN = "the-admin-token"
LOOPBACK = "[callbacks]\nallow_networks = ['127.0.0.0/8']\n"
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


def run(*arguments, text=True, **options):
    """The command line."""
    return subprocess.run(
        [XSIEVE, *arguments],
        capture_output=True,
        text=text,
        check=False,
        timeout=60,
        **options,
    )


def signed_in(broker, name, password):
    """A session of the web UI, with its `csrf` token. Without a name, a guest's."""
    session = requests.Session()

    def read_token(path):
        session.csrf = re.search(
            r'name="csrf" value="([^"]+)"', session.get(broker.url + path).text
        )[1]

    read_token("/login")
    if name:
        session.post(
            f"{broker.url}/login",
            {"csrf": session.csrf, "name": name, "password": password},
        )
        read_token("/settings")
    return session


class QuietHandler(BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in [("Content-Length", len(body)), *dict(headers).items()]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def receiver():
    """Of webhooks."""

    class Handler(QuietHandler):
        def do_POST(self):
            # A sender that is killed leaves half a body.
            if len(body := self.body()) == int(self.headers["Content-Length"]):
                server.calls.append((body, dict(self.headers)))
                server.reports.append(json.loads(body))
                self.answer(204)

    with serving(Handler) as server:
        server.calls, server.reports = [], []
        server.told = lambda: [
            (item["key"], report["id"])
            for report in server.reports
            for item in report["items"]
        ]
        yield server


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

    def launch(self, **options):
        command = [
            XSIEVE,
            "serve",
            "--config",
            "xsieve.toml",
            "--listen",
            f"127.0.0.1:{self.port}",
        ]
        self.process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
            **options,
        )

    def start(self, **options):
        self.launch(**options)
        self.url = self.process.stdout.readline().split()[-1]

    def command(self, *arguments):
        """What the command line prints, in its folder and as its administrator."""
        done = run(
            *arguments,
            cwd=self.folder,
            env={**self.environment, "XSIEVE_URL": self.url},
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def kill(self):
        self.process.kill()
        self.process.wait()

    def items(self, path):
        items, cursor = [], ""
        while cursor is not None:
            page = self.ok(f"GET {path}?limit=1000&cursor={cursor}")
            items, cursor = items + page["items"], page["next"]
        return items

    def alerts(self):
        """Oldest first."""
        return self.items("/alerts")[::-1]

    def first_link(self):
        return next(line.strip() for line in self.process.stdout if "/join/" in line)

    def call(self, route, body=None, token=ADMIN):
        method, path = route.split()
        content = {"data": body} if isinstance(body, bytes) else {"json": body}
        headers = {"Authorization": f"Bearer {token}"}
        return requests.request(
            method, f"{self.url}/api/v1{path}", headers=headers, timeout=60, **content
        )

    def ok(self, route, body=None, token=ADMIN):
        response = self.call(route, body, token)
        assert response.ok, response.text
        return response.json() if response.content else None

    def subscribe(self, channel, token=ADMIN):
        """To the hosts of the view `v` with a load above 5. Returns the channel."""
        self.ok("PUT /views/v", {"split": "/c/h", "key": "@n"})
        self.ok("PATCH /me", {"interval": "0s"}, token)
        channel = self.ok("POST /channels", channel, token)
        subscription = {
            "name": "Load",
            "view": "v",
            "xpath": "//h[@load > 5]",
            "channels": [channel["id"]],
        }
        self.ok("POST /subscriptions", subscription, token)
        return channel

    def publish(self, *names):
        hosts = "".join(f'<h n="{name}" load="9"/>' for name in names)
        self.ok("POST /views/v/publications", f"<c>{hosts}</c>".encode())

    def delivery(self, is_it):
        return eventually(
            lambda: next(
                filter(is_it, self.ok("GET /deliveries?all=true")["items"]), None
            )
        )


@pytest.fixture
def start(tmp_path):
    started = []

    def start(config="", port=0, **environment):
        started.append(
            Broker(tmp_path / f"broker{len(started)}", config, port, environment)
        )
        return started[-1]

    yield start
    for broker in started:
        broker.kill()


class Mailbox:
    """An SMTP server. It answers with `refusals` first."""

    def __init__(self, **options):
        self.messages, self.refusals, self.clients = [], [], set()
        self.controller = Controller(
            self, hostname="127.0.0.1", port=free_port(), **options
        )
        self.controller.start()

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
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
    subprocess.run(
        [*command, "-out", crt, "-keyout", key], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(crt, key)
    return crt, key, context


@pytest.fixture
def postgres():
    """A server of the test's own, with an empty database."""
    from databases import Postgres

    server = Postgres()
    yield server.new_database()
    server.close()


@pytest.fixture(scope="session")
def database_servers():
    from databases import Mariadb, Mysql, Postgres

    started = {"postgres": Postgres(), "mysql": Mysql() if Mysql.program else Mariadb()}
    yield started
    for server in started.values():
        server.close()


@pytest.fixture
def db(request, database_servers, tmp_path):
    """An application's database, of the kind that the test's parameter names, with the table `employee`."""
    from databases import EMPLOYEE, Sqlite

    db = (
        Sqlite(tmp_path / "app.db")
        if request.param == "sqlite"
        else database_servers[request.param].new_database()
    )
    db.connect()(EMPLOYEE)
    db.grant("employee")
    return db
