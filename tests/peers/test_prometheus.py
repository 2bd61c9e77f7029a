"""A site's own Prometheus and Alertmanager, with xsieve behind them."""

import json
import subprocess
from contextlib import contextmanager

import pytest
import requests
from loopback import QuietHandler, eventually, free_port, is_listening, serving

VIEW = "watch_host = false\n[[view]]\nname = 'firing'\nrecipe = 'prometheus-alerts'\n"
RULE = {
    "alert": "HighLoad",
    "expr": "load > 5",
    "labels": {"severity": "critical"},
    "annotations": {"summary": "The load of {{ $labels.host }} is {{ $value }}"},
}


@contextmanager
def running(*command):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def written(file, settings):
    """JSON is YAML too."""
    file.write_text(json.dumps(settings))
    return file


@contextmanager
def running_alertmanager(folder, settings):
    """Gives its URL."""
    port = free_port()
    with running(
        "prometheus-alertmanager",
        f"--config.file={written(folder / 'alertmanager.yml', settings)}",
        f"--storage.path={folder}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
    ):
        eventually(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def broker(start, mailbox):
    broker = start(VIEW + mailbox.config())
    broker.tell_by_email()
    broker.token = broker.ok("POST /tokens", {"name": "t", "view": "firing"})["token"]
    return broker


def test_a_rule_reaches_an_inbox_and_is_then_restored(broker, mailbox, tmp_path):
    class Exporter(QuietHandler):
        def do_GET(self):
            self.answer(200, f'load{{host="wn03"}} {exporter.load}\n'.encode())

    # The subscription says nothing of firing, and has no message.
    broker.command(
        "subscribe",
        "firing",
        "//alert[labels/host = 'wn03']",
        "name=Mine",
        "channels=email",
    )
    rules = written(
        tmp_path / "rules.yml", {"groups": [{"name": "g", "rules": [RULE]}]}
    )
    with serving(Exporter) as exporter:
        exporter.load = 9
        instance = f"127.0.0.1:{exporter.server_port}"
        xsieve = {
            "static_configs": [{"targets": [broker.url.removeprefix("http://")]}],
            "path_prefix": "/api/v1/views/firing",
            "authorization": {"credentials": broker.token},
        }
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(rules)],
            "scrape_configs": [
                {"job_name": "node", "static_configs": [{"targets": [instance]}]}
            ],
            "alerting": {"alertmanagers": [xsieve]},
        }
        with running(
            "prometheus",
            f"--config.file={written(tmp_path / 'prometheus.yml', settings)}",
            f"--storage.tsdb.path={tmp_path / 'tsdb'}",
            f"--web.listen-address=127.0.0.1:{free_port()}",
        ):
            # An alert that fires before Prometheus has found xsieve comes a minute later.
            eventually(lambda: mailbox.messages, seconds=120)
            assert "The load of wn03 is 9" in mailbox.text(0)
            exporter.load = 1
            assert mailbox.wait(1)["Subject"].startswith("Restored: ")

    labels = f'host="wn03",instance="{instance}",job="node",severity="critical"'
    assert broker.states() == {f"HighLoad{{{labels}}}": "restored"}


def test_alertmanager_s_webhook_opens_and_restores(broker, tmp_path):
    broker.take_suggestion("firing", "A critical alert is firing")
    webhook = {
        "url": f"{broker.url}/api/v1/views/firing/publications",
        "http_config": {"authorization": {"credentials": broker.token}},
    }
    settings = {
        "route": {"receiver": "x", "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "x", "webhook_configs": [webhook]}],
    }
    alert = {
        "labels": {"alertname": "Disk", "severity": "critical"},
        "annotations": {"summary": "/var is full"},
        "startsAt": "2020-01-01T00:00:00Z",
    }
    key = 'Disk{severity="critical"}'

    with running_alertmanager(tmp_path, settings) as base_url:
        url = f"{base_url}/api/v2/alerts"
        requests.post(url, json=[alert]).raise_for_status()
        eventually(lambda: broker.states() == {key: "open"})
        assert "/var is full" in broker.command("alerts")

        ended = {**alert, "endsAt": "2020-01-02T00:00:00Z"}
        requests.post(url, json=[ended]).raise_for_status()
        eventually(lambda: broker.states() == {key: "restored"})


def test_grafana_s_webhook_opens_and_restores(broker):
    broker.take_suggestion("firing", "An alert is firing")
    for status, state in [("firing", "open"), ("resolved", "restored")]:
        alert = {
            "status": status,
            "labels": {"alertname": "Memory", "grafana_folder": "Nodes"},
            "annotations": {"description": "Little is free"},
            "startsAt": "2026-03-04T11:00:00+01:00",
            "endsAt": "0001-01-01T00:00:00Z",
            "values": {"B": 44.2},
            "fingerprint": "c6eadffa33fcdf37",
        }
        body = {"receiver": "xsieve", "status": status, "orgId": 1, "alerts": [alert]}
        broker.ok("POST /views/firing/publications", body, broker.token)
        assert broker.states() == {'Memory{grafana_folder="Nodes"}': state}


def test_a_view_without_the_recipe_says_what_it_lacks(broker):
    broker.ok("PUT /views/plain", {})
    refusal = broker.call("POST /views/plain/api/v2/alerts", [])
    assert refusal.status_code == 409
    assert "prometheus-alerts" in refusal.json()["detail"]
