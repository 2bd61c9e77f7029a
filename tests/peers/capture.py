"""What the tests of database sources share."""

import json

import pytest
from loopback import eventually
from lxml import etree

on_servers = pytest.mark.parametrize("db", ["postgres", "mysql"], indirect=True)
on_all = pytest.mark.parametrize("db", ["postgres", "mysql", "sqlite"], indirect=True)


def config(db, tables=("employee",), install="true"):
    view = (
        "watch_host = false\n"
        "[[view]]\n"
        "name = 'db'\n"
        "mode = 'stream'\n"
        "readers = ['admin']\n"
    )
    source = (
        "kind = 'changes'\n"
        f"database = '{db.url}'\n"
        f"tables = {json.dumps(tables)}\n"
        f"install = {install}\n"
    )
    return f"{view}[[source]]\nview = 'db'\nevery = '1s'\n{source}"


def installed(broker):
    eventually(
        lambda: "has all that it needs" in broker.command("capture", "xsieve.toml")
    )
    return broker


def capturing(broker):
    watch(broker, "All", "/change", message="{new/id} {new/salary}")
    return installed(broker)


def alerts(broker, name, count):
    """Waits for `count` alerts of the subscription `name`. The oldest comes first."""

    def so_far():
        page = broker.ok("GET /alerts?limit=1000")
        listed = page["items"]
        while page["next"]:
            page = broker.ok(f"GET /alerts?limit=1000&cursor={page['next']}")
            listed += page["items"]
        found = [alert for alert in listed if alert["subscription"]["name"] == name]
        if len(found) < count:
            return None
        return found[::-1]

    return eventually(so_far, 120)


def changes(broker, count, name="All"):
    events = []
    for alert in alerts(broker, name, count):
        details = broker.ok(f"GET /alerts/{alert['id']}")
        events.append(etree.XML(details["event"]))
    return events


def failures(broker):
    parts = broker.ok("GET /health")["items"]
    return {part["name"]: part["error"] for part in parts if part["error"]}


def watch(broker, name, xpath, **more):
    subscription = {"name": name, "view": "db", "xpath": xpath, **more}
    return broker.ok("POST /subscriptions", subscription)["id"]


def querying(url, select, settings=""):
    view = (
        "watch_host = false\n"
        "[[view]]\n"
        "name = 'db'\n"
        "split = '/table/row'\n"
        "key = 'id'\n"
        "readers = ['admin']\n"
    )
    source = (
        "kind = 'sql'\n"
        "view = 'db'\n"
        "every = '1s'\n"
        f"database = '{url}'\n"
        f"select = '''{select} '''\n"
    )
    return f"{view}[[source]]\n{source}{settings}\n"
