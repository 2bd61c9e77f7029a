"""What the tests of database sources share."""

import json

import pytest
from loopback import eventually
from lxml import etree

on_servers = pytest.mark.parametrize("db", ["postgres", "mysql"], indirect=True)
on_all = pytest.mark.parametrize("db", ["postgres", "mysql", "sqlite"], indirect=True)


def config(db, tables=("employee",), install="true"):
    view = "watch_host = false\n[[view]]\nname = 'db'\nmode = 'stream'\nreaders = ['admin']\n"
    source = f"kind = 'changes'\ndatabase = '{db.url}'\ntables = {json.dumps(tables)}\ninstall = {install}\n"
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
    """Oldest first."""

    def so_far():
        pages = [broker.ok("GET /alerts?limit=1000")]
        while pages[-1]["next"]:
            pages.append(
                broker.ok(f"GET /alerts?limit=1000&cursor={pages[-1]['next']}")
            )
        found = [
            own
            for page in pages
            for own in page["items"]
            if own["subscription"]["name"] == name
        ]
        return found[::-1] if len(found) >= count else None

    return eventually(so_far, 120)


def changes(broker, count, name="All"):
    return [
        etree.XML(broker.ok(f"GET /alerts/{own['id']}")["event"])
        for own in alerts(broker, name, count)
    ]


def failures(broker):
    return {
        own["name"]: own["error"]
        for own in broker.ok("GET /health")["items"]
        if own["error"]
    }


def watch(broker, name, xpath, **more):
    return broker.ok(
        "POST /subscriptions", {"name": name, "view": "db", "xpath": xpath, **more}
    )["id"]


def querying(url, select, settings=""):
    view = "watch_host = false\n[[view]]\nname = 'db'\nsplit = '/table/row'\nkey = 'id'\nreaders = ['admin']\n"
    source = f"kind = 'sql'\nview = 'db'\nevery = '1s'\ndatabase = '{url}'\nselect = '''{select} '''\n"
    return f"{view}[[source]]\n{source}{settings}\n"
