"""Logs, metrics, the audit log and the shell's helpers; and that the README and the OpenAPI document are true."""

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
    config = f"""{LOOPBACK}[smtp]\nhost = '127.0.0.1'\nport = {free_port()}\nfrom = 'x@example.org'
        username = 'u'\npassword = 'Hush'\n[nats]\nurl = 'nats://{nowhere}'\ntoken = 'Hush'
        [[view]]\nname = 'w'\nreaders = []\nmode = 'stream'\n"""
    for number, source in enumerate(
        [
            f"kind = 'http'\nurl = 'http://u:Hush@{nowhere}/?key=Hush'\nheaders.X-Key = 'Hush'",
            f"kind = 'sql'\ndatabase = 'postgres://u:Hush@{nowhere}/d'\nselect = 'SELECT 1'",
            f"kind = 'ldap'\nurl = 'ldap://{nowhere}'\nbase = 'o=x'\nusername = 'u'\npassword = 'Hush'",
            "kind = 'nats'\nsubject = 's'",
        ]
    ):
        config += f"[[source]]\nview = 'w'\nname = 's{number}'\n{source}\n"
    broker = start(config, XSIEVE_LOG="xsieve=trace,info", XSIEVE_LOG_FORMAT="json")
    broker.kill()
    with open(broker.folder / "log", "w") as log:
        broker.start(stderr=log)
    token = broker.ok("POST /users", {"name": "ada"})["token"]
    session = signed_in(broker, "ada", token)
    assert session.post(
        f"{broker.url}/settings/password",
        {"csrf": session.csrf, "password": "Hush Hush Hush"},
    ).ok
    signed_in(broker, "ada", "Hush Hush Hush")
    for channel in (
        {"kind": "webhook", "address": f"http://{nowhere}/Private"},
        {"kind": "email", "address": "a@example.org"},
    ):
        broker.subscribe(channel)
    broker.publish("a")
    eventually(
        lambda: sum(own["state"] == "failing" for own in broker.items("/health")) == 6
    )
    shown = (
        json.dumps([broker.items(path) for path in ("/health", "/audit")])
        + broker.call("GET /me", token="Hush").text
    )
    broker.kill()
    log, store = (
        (broker.folder / "log").read_text(),
        b"".join(map(Path.read_bytes, broker.folder.glob("*/xsieve.db*"))),
    )
    lines = [json.loads(line) for line in log.splitlines()]
    assert any(
        "channel" in own and own["level"] == "WARN" and own["timestamp"]
        for own in lines
    )
    for secret in ("Hush", token, ADMIN, session.cookies["xsieve_session"]):
        assert secret not in log + shown and secret.encode() not in store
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
    assert [own["act"] for own in entries] == [
        "user.create",
        "token.create",
        *(own[0] for own in acts if own[0]),
    ]
    assert {own["actor"] for own in entries} == {"admin"}
    assert re.search(
        r"user.change +ada +publisher", broker.command("audit", "user.change")
    )


def test_promtool_accepts_the_metrics(start):
    broker = start()
    broker.subscribe({"kind": "feed"})
    broker.publish("a")
    broker.delivery(lambda own: own["state"] == "delivered")
    text = requests.get(f"{broker.url}/metrics").text
    checked = subprocess.run(
        ["promtool", "check", "metrics"],
        input=text,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (checked.returncode, checked.stderr) == (
        0,
        "",
    ) and "xsieve_alerts_opened_total 1" in text


def test_bash_completes_a_command_and_each_has_a_man_page(tmp_path):
    script = f'source <({XSIEVE} completions bash); COMP_WORDS=(xsieve bac); COMP_CWORD=1; _xsieve xsieve bac xsieve; echo "$COMPREPLY"'
    assert (
        subprocess.run(
            ["bash", "-c", script], capture_output=True, text=True, check=True
        ).stdout
        == "backup\n"
    )
    assert ".TH xsieve 1" in run("man").stdout and run("man", tmp_path).returncode == 0
    assert "listen" in (tmp_path / "xsieve-serve.1").read_text()


def test_the_readmes_walk_through_works(tmp_path):
    section = (
        (ROOT / "README.md").read_text().split("## A first alert")[1].split("\n## ")[0]
    )
    script = "\n".join(
        line[4:] for line in section.splitlines() if line.startswith("    ")
    )
    address = f"127.0.0.1:{free_port()}"
    script = "trap 'kill $(jobs -p)' EXIT\n" + script.replace(
        "xsieve serve", f"xsieve serve --listen {address}"
    )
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
    assert done.returncode == 0 and re.search(
        r"open .*High load .*wn03", done.stdout
    ), done.stdout + done.stderr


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
create_subscription.sync(client=client, body=SubscriptionSpec(name="Load", view="v", xpath="//h[@load > 5]"))
receipt = publish.sync("v", client=client, body=File(BytesIO(b"<c><h n='a' load='9'/></c>")))
print(receipt.opened, [alert.key for alert in list_alerts.sync(client=client).items])
"""


def test_a_generated_client_publishes_and_subscribes(start, tmp_path):
    api = f"{start().url}/api/v1"
    generate = f"openapi-python-client generate --url {api}/openapi.json --meta none --output-path generated"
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
