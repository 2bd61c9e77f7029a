"""Fixtures for the broker and its real peers, all on loopback.

A missing peer is a failure, never a skip.
"""

import json
import shutil
import ssl
import subprocess

import pytest
from brokers import Broker
from databases import EMPLOYEE, Mariadb, Mysql, Postgres, Sqlite
from jabber import Prosody
from loopback import DEADLINE_SECONDS, QuietHandler, serving
from mailboxes import Mailbox
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=DEADLINE_SECONDS * 1000)


@pytest.fixture
def receiver():
    """A server that receives webhooks."""

    class Handler(QuietHandler):
        def do_POST(self):
            # A sender that is killed leaves half a body.
            body = self.body()
            if len(body) == int(self.headers["Content-Length"]):
                server.calls.append((body, dict(self.headers)))
                server.reports.append(json.loads(body))
                self.answer(204)

    def told():
        """Returns each item's key, with the id of the report that brought it."""
        pairs = []
        for report in server.reports:
            for item in report["items"]:
                pairs.append((item["key"], report["id"]))
        return pairs

    with serving(Handler) as server:
        server.calls = []
        server.reports = []
        server.told = told
        yield server


@pytest.fixture
def start(tmp_path):
    started = []

    def start(config="", port=0, **environment):
        broker = Broker(tmp_path / f"broker{len(started)}", config, port, environment)
        started.append(broker)
        return broker

    yield start
    for broker in started:
        broker.kill()


@pytest.fixture
def mailboxes():
    started = []

    def start_mailbox(**options):
        mailbox = Mailbox(**options)
        started.append(mailbox)
        return mailbox

    yield start_mailbox
    for mailbox in started:
        mailbox.controller.stop()


@pytest.fixture
def mailbox(mailboxes):
    return mailboxes()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A certificate for `localhost`: its file, its key's file and a TLS context."""
    folder = tmp_path_factory.mktemp("tls")
    crt = folder / "localhost.crt"
    key = folder / "localhost.key"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    command += ["-subj", "/CN=localhost"]
    command += ["-addext", "subjectAltName=DNS:localhost"]
    command += ["-addext", "basicConstraints=critical,CA:FALSE"]
    command += ["-out", crt, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(crt, key)
    return crt, key, context


@pytest.fixture
def postgres():
    """A server of the test's own, with an empty database."""
    server = Postgres()
    yield server.new_database()
    server.close()


@pytest.fixture(scope="session")
def database_servers():
    started = {"postgres": Postgres()}
    if Mysql.program:
        started["mysql"] = Mysql()
    else:
        started["mysql"] = Mariadb()
    yield started
    for server in started.values():
        server.close()


@pytest.fixture
def db(request, database_servers, tmp_path):
    """An application's database, with the table `employee`.

    The test's parameter names its kind.
    """
    if request.param == "sqlite":
        db = Sqlite(tmp_path / "app.db")
    else:
        db = database_servers[request.param].new_database()
    db.connect()(EMPLOYEE)
    db.grant("employee")
    return db


@pytest.fixture(scope="module")
def browser():
    """Chromium's headless shell draws the same pages as the whole browser, for less CPU.

    It lasts only a module, as `asyncio.run` fails while Playwright has its loop open.
    """
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell"), args=quiet
        )


@pytest.fixture
def visit(browser):
    """Opens a URL in a new browser.

    Any script error or breach of the content security policy fails the test.
    """
    faults = []
    contexts = []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def visit(url, **options):
        context = browser.new_context(
            viewport={"width": 1280, "height": 800}, **options
        )
        contexts.append(context)
        page = context.new_page()
        page.set_default_timeout(DEADLINE_SECONDS * 1000)
        page.on("pageerror", faults.append)
        page.on("console", note_breach)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def prosody(tmp_path, certificate):
    server = Prosody(tmp_path, certificate)
    yield server
    server.kill()
