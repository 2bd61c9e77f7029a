"""Logs, metrics, the audit log, the shell's helpers, the README and OpenAPI."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import requests
from brokers import ADMIN, LOOPBACK, ROOT, XSIEVE, run, signed_in
from loopback import eventually, free_port


def test_logs_are_json_and_no_secret_reaches_them_or_an_error_or_the_store(start):
    nowhere = f"127.0.0.1:{free_port()}"
    config = (
        f"{LOOPBACK}"
        "[smtp]\n"
        "host = '127.0.0.1'\n"
        f"port = {free_port()}\n"
        "from = 'x@example.org'\n"
        "username = 'u'\n"
        "password = 'Hush'\n"
        "[nats]\n"
        f"url = 'nats://{nowhere}'\n"
        "token = 'Hush'\n"
        "[[view]]\n"
        "name = 'w'\n"
        "readers = []\n"
        "mode = 'stream'\n"
    )
    sources = [
        (
            "kind = 'http'\n"
            f"url = 'http://u:Hush@{nowhere}/?key=Hush'\n"
            "headers.X-Key = 'Hush'"
        ),
        (
            "kind = 'sql'\n"
            f"database = 'postgres://u:Hush@{nowhere}/d'\n"
            "select = 'SELECT 1'"
        ),
        (
            "kind = 'ldap'\n"
            f"url = 'ldap://{nowhere}'\n"
            "base = 'o=x'\n"
            "username = 'u'\n"
            "password = 'Hush'"
        ),
        "kind = 'nats'\nsubject = 's'",
    ]
    for number, source in enumerate(sources):
        config += f"[[source]]\nview = 'w'\nname = 's{number}'\n{source}\n"
    broker = start(config, XSIEVE_LOG="xsieve=trace,info", XSIEVE_LOG_FORMAT="json")
    broker.kill()
    with open(broker.folder / "log", "w") as log:
        broker.start(stderr=log)
    token = broker.ok("POST /users", {"name": "ada"})["token"]
    session = signed_in(broker, "ada", token)
    form = {"csrf": session.csrf, "password": "Hush Hush Hush"}
    assert session.post(f"{broker.url}/settings/password", form).ok
    signed_in(broker, "ada", "Hush Hush Hush")
    for channel in (
        {"kind": "webhook", "address": f"http://{nowhere}/Private"},
        {"kind": "email", "address": "a@example.org"},
    ):
        broker.subscribe(channel)
    broker.publish("a")

    def failing_parts():
        return [part for part in broker.items("/health") if part["state"] == "failing"]

    eventually(lambda: len(failing_parts()) == 6)
    shown = json.dumps([broker.items("/health"), broker.items("/audit")])
    shown += broker.call("GET /me", token="Hush").text
    broker.kill()
    log = (broker.folder / "log").read_text()
    store = b"".join(map(Path.read_bytes, broker.folder.glob("*/xsieve.db*")))
    lines = [json.loads(line) for line in log.splitlines()]
    assert any(
        "channel" in line and line["level"] == "WARN" and line["timestamp"]
        for line in lines
    )
    for secret in ("Hush", token, ADMIN, session.cookies["xsieve_session"]):
        assert secret not in log + shown
        assert secret.encode() not in store
    assert "Private" not in log + shown


def test_administrative_acts_are_in_the_audit_log(start):
    broker = start("watch_host = false")
    before = len(broker.items("/audit"))
    ada = broker.ok("POST /users", {"name": "ada"})["id"]
    token = broker.ok("POST /tokens", {"name": "t"})["id"]
    acts = [
        ("token.revoke", f"DELETE /tokens/{token}", None),
        ("user.change", f"PATCH /users/{ada}", {"role": "publisher"}),
        ("user.reset", f"POST /users/{ada}/reset", None),
        ("user.invite", "POST /invitations", {"role": "subscriber"}),
        ("team.put", "PUT /teams/t", {"members": ["ada"]}),
        (None, "PUT /teams/t", {"members": ["nobody"]}),
        ("team.delete", "DELETE /teams/t", None),
        ("view.put", "PUT /views/v", {"readers": ["ada"]}),
        (None, "POST /views/v/publications", b"<c/>"),
        ("scope.delete", "DELETE /views/v/scopes?scope=", None),
        ("view.delete", "DELETE /views/v", None),
        ("table.create", "POST /tables", {"create": "CREATE TABLE T (n INTEGER)"}),
        ("table.change", "PATCH /tables/T", {"writers": ["ada"]}),
        ("table.delete", "DELETE /tables/T", None),
        ("user.delete", f"DELETE /users/{ada}", None),
    ]
    for _, route, body in acts:
        broker.call(route, body)
    entries = broker.items("/audit")[::-1][before:]
    audited = [act for act, _, _ in acts if act]
    logged = [entry["act"] for entry in entries]
    assert logged == ["user.create", "token.create", *audited]
    assert {entry["actor"] for entry in entries} == {"admin"}
    printed = broker.command("audit", "user.change")
    assert re.search(r"user.change +ada +publisher", printed)


def test_promtool_accepts_the_metrics(start):
    broker = start()
    broker.subscribe({"kind": "feed"})
    broker.publish("a")
    broker.delivery(lambda delivery: delivery["state"] == "delivered")
    text = requests.get(f"{broker.url}/metrics").text
    checked = subprocess.run(
        ["promtool", "check", "metrics"],
        input=text,
        capture_output=True,
        text=True,
        check=False,
    )
    assert checked.returncode == 0
    assert checked.stderr == ""
    assert "xsieve_alerts_opened_total 1" in text


def test_bash_completes_a_command_and_each_has_a_man_page(tmp_path):
    script = (
        f"source <({XSIEVE} completions bash); COMP_WORDS=(xsieve bac); COMP_CWORD=1; "
        '_xsieve xsieve bac xsieve; echo "$COMPREPLY"'
    )
    completed = subprocess.run(
        ["bash", "-c", script], capture_output=True, text=True, check=True
    )
    assert completed.stdout == "backup\n"
    assert ".TH xsieve 1" in run("man").stdout
    assert run("man", tmp_path).returncode == 0
    assert "listen" in (tmp_path / "xsieve-serve.1").read_text()


def test_the_readmes_walk_through_works(tmp_path):
    readme = (ROOT / "README.md").read_text()
    section = readme.split("## A first alert")[1].split("\n## ")[0]
    commands = [line[4:] for line in section.splitlines() if line.startswith("    ")]
    address = f"127.0.0.1:{free_port()}"
    script = "\n".join(["trap 'kill $(jobs -p)' EXIT", *commands])
    script = script.replace("xsieve serve", f"xsieve serve --listen {address}")
    environment = {
        "PATH": f"{Path(XSIEVE).parent}:{os.environ['PATH']}",
        "XSIEVE_URL": f"http://{address}",
    }
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=90,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"open .*High load .*wn03", done.stdout), done.stdout + done.stderr


CLIENT = """
import sys
from io import BytesIO
from generated import AuthenticatedClient
from generated.api.alerts import list_alerts
from generated.api.subscriptions import create_subscription
from generated.api.views import publish, put_view
from generated.models import SubscriptionSpec, ViewSpec
from generated.types import File

client = AuthenticatedClient(sys.argv[1], token=sys.argv[2])
put_view.sync("v", client=client, body=ViewSpec(split="/c/h", key="@n"))
spec = SubscriptionSpec(name="Load", view="v", xpath="//h[@load > 5]")
create_subscription.sync(client=client, body=spec)
body = File(BytesIO(b"<c><h n='a' load='9'/></c>"))
receipt = publish.sync("v", client=client, body=body)
alerts = list_alerts.sync(client=client).items
print(receipt.opened, [alert.key for alert in alerts])
"""


def test_a_generated_client_publishes_and_subscribes(start, tmp_path):
    api = f"{start().url}/api/v1"
    generate = (
        f"openapi-python-client generate --url {api}/openapi.json --meta none "
        "--output-path generated"
    )
    made = subprocess.run(
        generate.split(), cwd=tmp_path, capture_output=True, text=True, check=False
    )
    used = subprocess.run(
        [sys.executable, "-c", CLIENT, api, ADMIN],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert used.stdout == "1 ['a']\n", used.stderr + made.stderr
    assert "will not be generated" not in made.stdout + made.stderr, (
        made.stdout + made.stderr
    )
