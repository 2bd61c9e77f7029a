"""The broker as a process, and its command line."""

import os
import re
import subprocess
from pathlib import Path

import requests
from loopback import eventually

ROOT = Path(__file__).resolve().parents[2]
REAL = ROOT.parent / "shared/real"
SAMPLES = ROOT / "tests/samples"
XSIEVE = os.environ.get("XSIEVE", ROOT / "target/debug/xsieve")
ADMIN = "the-admin-token"
LOOPBACK = "[callbacks]\nallow_networks = ['127.0.0.0/8']\n"
QUICK_RETRIES = f"[delivery]\nretry = {['1s'] * 60}\n"


def link_in(text, part):
    return re.search(rf"http\S*/{part}/\S+", text)[0]


def run(*arguments, text=True, **options):
    """Runs the command line."""
    return subprocess.run(
        [XSIEVE, *arguments],
        capture_output=True,
        text=text,
        check=False,
        timeout=60,
        **options,
    )


def signed_in(broker, name, password):
    """Returns a session of the web UI, with its `csrf` token.

    Without a name, the session is a guest's.
    """
    session = requests.Session()

    def read_token(path):
        page = session.get(broker.url + path)
        session.csrf = re.search(r'name="csrf" value="([^"]+)"', page.text)[1]

    read_token("/login")
    if name:
        session.post(
            f"{broker.url}/login",
            {"csrf": session.csrf, "name": name, "password": password},
        )
        read_token("/settings")
    return session


class Broker:
    def __init__(self, folder, config, port, environment):
        folder.mkdir()
        (folder / "xsieve.toml").write_text(config)
        self.folder = folder
        self.port = port
        self.environment = {**os.environ, "XSIEVE_ADMIN_TOKEN": ADMIN, **environment}
        self.start()

    def launch(self, **options):
        address = f"127.0.0.1:{self.port}"
        command = [XSIEVE, "serve", "--config", "xsieve.toml", "--listen", address]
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
        """Runs a command as this broker's administrator, and returns its output."""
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
        items = []
        cursor = ""
        while cursor is not None:
            page = self.ok(f"GET {path}?limit=1000&cursor={cursor}")
            items += page["items"]
            cursor = page["next"]
        return items

    def alerts(self):
        """Returns all alerts, the oldest first."""
        return self.items("/alerts")[::-1]

    def states(self):
        """Returns the state of each key's newest alert."""
        return {alert["key"]: alert["state"] for alert in self.alerts()}

    def take_suggestion(self, view, name, token=ADMIN):
        """Subscribes to what the view's recipe suggests under this name."""
        suggestions = self.ok(f"GET /views/{view}/suggestions", token=token)["items"]
        [chosen] = [item for item in suggestions if item["name"] == name]
        return self.ok("POST /subscriptions", chosen, token)

    def tell_by_email(self):
        """Gives the administrator an address, at which each report comes at once."""
        self.ok("PATCH /me", {"interval": "0s"})
        self.ok("POST /channels", {"kind": "email", "address": "ada@example.org"})

    def source(self, name):
        """Returns a source's health."""
        parts = self.ok("GET /health")["items"]
        sources = {part["name"]: part for part in parts if part["of"] == "source"}
        return sources.get(name, {"error": None, "succeeded_at": None})

    def wait_for_failure(self, name, cause):
        eventually(lambda: cause in (self.source(name)["error"] or ""))

    def first_link(self):
        return next(line.strip() for line in self.process.stdout if "/join/" in line)

    def call(self, route, body=None, token=ADMIN):
        method, path = route.split()
        if isinstance(body, bytes):
            content = {"data": body}
        else:
            content = {"json": body}
        headers = {"Authorization": f"Bearer {token}"}
        return requests.request(
            method, f"{self.url}/api/v1{path}", headers=headers, timeout=60, **content
        )

    def ok(self, route, body=None, token=ADMIN):
        response = self.call(route, body, token)
        assert response.ok, response.text
        if not response.content:
            return None
        return response.json()

    def subscribe(self, channel, token=ADMIN):
        """Subscribes to the hosts of the view `v` with a load above 5.

        Returns the new channel.
        """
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
        def find():
            deliveries = self.ok("GET /deliveries?all=true")["items"]
            return next(filter(is_it, deliveries), None)

        return eventually(find)
