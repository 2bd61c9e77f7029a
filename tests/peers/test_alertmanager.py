"""A real Alertmanager takes xsieve's alerts, and resolves them when the data does."""

from datetime import UTC, datetime, timedelta

import pytest
import requests
from brokers import LOOPBACK
from loopback import eventually
from test_prometheus import running_alertmanager


class Alertmanager:
    """It tells `receiver` of each host's alerts, as it would tell a pager."""

    def __init__(self, url, receiver):
        self.url = url
        self.receiver = receiver

    def alerts(self):
        return requests.get(f"{self.url}/api/v2/alerts", timeout=10).json()

    def firing(self):
        labels = [alert["labels"] for alert in self.alerts()]
        return {(each["key"], each["severity"]) for each in labels}

    def told(self, status):
        alerts = [one for report in self.receiver.reports for one in report["alerts"]]
        labels = [alert["labels"] for alert in alerts if alert["status"] == status]
        return {(each["key"], each["severity"]) for each in labels}


@pytest.fixture
def alertmanager(tmp_path, receiver):
    settings = {
        # An alert that came with no end would be resolved almost at once.
        "global": {"resolve_timeout": "1s"},
        "route": {
            "receiver": "pager",
            "group_by": ["key"],
            "group_wait": "0s",
            "group_interval": "1s",
        },
        "receivers": [{"name": "pager", "webhook_configs": [{"url": receiver.url}]}],
    }
    with running_alertmanager(tmp_path, settings) as url:
        yield Alertmanager(url, receiver)


@pytest.fixture
def broker(start, alertmanager):
    broker = start(LOOPBACK)
    address = alertmanager.url
    broker.subscribe(
        {"kind": "webhook", "format": "alertmanager-api", "address": address}
    )
    return broker


def edit(broker, **fields):
    subscriptions = broker.items("/subscriptions")
    [subscription] = [found for found in subscriptions if found["name"] == "Load"]
    broker.ok(f"PATCH /subscriptions/{subscription['id']}", fields)


def publish(broker, **loads):
    hosts = "".join(f'<h n="{name}" load="{load}"/>' for name, load in loads.items())
    broker.ok("POST /views/v/publications", f"<c>{hosts}</c>".encode())


def time_left(alert):
    return datetime.fromisoformat(alert["endsAt"]) - datetime.now(UTC)


def test_an_alert_fires_until_the_data_shows_its_recovery(broker, alertmanager):
    edit(broker, runbook="https://wiki.example.org/load")
    publish(broker, a=9, b=9)
    both = {("a", "warning"), ("b", "warning")}
    eventually(lambda: alertmanager.told("firing") == both)
    for alert in alertmanager.alerts():
        assert alert["labels"]["alertname"] == "Load"
        assert alert["annotations"]["runbook_url"] == "https://wiki.example.org/load"
        assert time_left(alert) > timedelta(days=300)

    edit(broker, name="Renamed")
    publish(broker, a=1, b=9)
    eventually(lambda: alertmanager.told("resolved") == {("a", "warning")})
    assert alertmanager.firing() == {("b", "warning")}


def test_a_rise_and_a_fall_resolve_nothing_and_strand_nothing(broker, alertmanager):
    def present_severities():
        alerts = alertmanager.alerts()
        return {alert["annotations"]["current_severity"] for alert in alerts}

    edit(broker, critical_when="@load > 20")
    publish(broker, a=9)
    eventually(lambda: alertmanager.told("firing"))
    publish(broker, a=30)
    both = {("a", "warning"), ("a", "critical")}
    eventually(lambda: alertmanager.told("firing") == both)

    publish(broker, a=9)
    eventually(lambda: present_severities() == {"warning"})
    assert alertmanager.firing() == both
    assert not alertmanager.told("resolved")

    publish(broker, a=1)
    eventually(lambda: alertmanager.told("resolved") == both)
    assert not alertmanager.alerts()


@pytest.mark.parametrize("cause", ["edit", "deleted view"])
def test_what_is_no_longer_watched_fires_for_one_more_day(broker, alertmanager, cause):
    def noted():
        alerts = [one for one in alertmanager.alerts() if "key" in one["labels"]]
        return [alert for alert in alerts if "note" in alert["annotations"]]

    publish(broker, a=9)
    eventually(lambda: alertmanager.told("firing"))
    if cause == "edit":
        edit(broker, xpath="//h[@load > 50]")
    else:
        broker.ok("DELETE /views/v")

    [alert] = eventually(noted)
    assert "no longer watches" in alert["annotations"]["note"]
    assert timedelta(hours=23) < time_left(alert) <= timedelta(hours=24)
    assert not alertmanager.told("resolved")
