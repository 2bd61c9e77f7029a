"""A store loses nothing and tells nothing twice when its recipes have been mended.

This command wrote the store:

    XSIEVE=OLD-BINARY python tests/peers/test_mended_recipes.py >FILE

FILE was tests/stores/recipes/format-2.sql.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from brokers import ROOT, Broker
from loopback import eventually

DUMP = ROOT / "tests/stores/recipes/format-2.sql"
SAMPLES = ROOT / "tests/samples"
CONFIG = "watch_host = false\n[[view]]\nname = 'cluster'\nrecipe = 'pacemaker'\n"


def cap(identifier, sender="met", kind="Alert", references=""):
    info = "<info><expires>2200-01-01T00:00:00Z</expires></info>"
    fields = (
        f"<identifier>{identifier}</identifier><sender>{sender}</sender><msgType>"
        f"{kind}</msgType>"
    )
    return (
        f"<alert>{fields}<references>{references}</references>{info}</alert>".encode()
    )


def bundle(*failures):
    replicas = "".join(
        f"<replica id='{number}'><resource id='web' failed='{failed}'/></replica>"
        for number, failed in enumerate(failures)
    )
    return (
        f"<crm_mon><resources><bundle>{replicas}</bundle><resource id='ip' failed='1'/>"
        "</resources></crm_mon>"
    ).encode()


def tasks(*numbers):
    jobs = "".join(
        f"<job_list><JB_job_number>7</JB_job_number><tasks>{n}</tasks></job_list>"
        for n in numbers
    )
    return f"<job_info>{jobs}</job_info>".encode()


def fill(broker):
    broker.ok("PATCH /me", {"interval": "0s"})
    feed = broker.ok("POST /channels", {"kind": "feed"})["id"]
    broker.ok("PUT /views/warnings", {"recipe": "cap"})
    broker.ok("PUT /views/jobs", {"recipe": "gridengine-jobs"})
    broker.ok(
        "PUT /views/own-key",
        {"recipe": "gridengine-jobs", "key": "concat('job ', JB_job_number)"},
    )
    broker.ok("PUT /views/nodes", {"recipe": "slurm-nodes"})
    broker.ok("PUT /views/bricks", {"recipe": "gluster-volumes"})
    broker.ok("PUT /views/brief", {"recipe": "gluster-volumes", "keep_missing": "5m"})
    watched = {
        "warnings": {"xpath": "/alert[identifier != 'unwatched']"},
        "cluster": {"xpath": "//resource[@failed = '1']"},
        "jobs": {"xpath": "//job_list"},
        "nodes": {"xpath": "/json/nodes", "watch": "state"},
    }
    for view, options in watched.items():
        broker.ok(
            "POST /subscriptions",
            {
                "name": view,
                "view": view,
                "channels": [feed],
                "remind_after": None,
                **options,
            },
        )
    for view, body in [
        ("warnings", cap("1")),
        ("warnings", cap("unwatched")),
        (
            "warnings",
            cap("3", kind="Cancel", references="met,cancelled,2026-01-05T11:00:00Z"),
        ),
        ("cluster", bundle(0, 1)),
        ("jobs", tasks(1, 2)),
        ("nodes", (SAMPLES / "slurm-node-flag.json").read_bytes()),
    ]:
        broker.ok(f"POST /views/{view}/publications", body)
    broker.command("ack", "--subscription", "cluster", "-m", "on it")
    broker.command("ack", "--subscription", "jobs", "-m", "on it")
    broker.command("ack", "--subscription", "warnings", "-m", "on it")


@pytest.fixture
def upgraded(start, tmp_path):
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        store.executescript(DUMP.read_text())
    return start(f"data = '{tmp_path}'\n{CONFIG}")


def alert_ids(store):
    return store.execute("SELECT id FROM alerts ORDER BY id").fetchall()


def open_keys(broker, view):
    return [
        alert["key"]
        for alert in broker.alerts()
        if (alert["view"], alert["state"]) == (view, "open")
    ]


def test_a_mended_key_costs_no_alert_and_nobody_is_told_twice(upgraded, tmp_path):
    # A read has the journal applied to the table.
    upgraded.alerts()
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        ids = alert_ids(store)
    with closing(sqlite3.connect(":memory:")) as earlier:
        earlier.executescript(DUMP.read_text())
        assert ids[:-1] == alert_ids(earlier)
    upgraded.kill()
    upgraded.start()
    for view, body in [
        ("warnings", cap("1")),
        ("cluster", bundle(0, 1)),
        ("jobs", tasks(1, 2)),
        ("nodes", (SAMPLES / "slurm-node-flag.json").read_bytes()),
    ]:
        receipt = upgraded.ok(f"POST /views/{view}/publications", body)
        assert receipt["opened"] == 0, view
        assert receipt["restored"] == 0, view
        assert receipt["gone"] == 0, view
    alerts = upgraded.alerts()
    assert {alert["state"] for alert in alerts} == {"open"}
    assert [alert["key"] for alert in alerts] == [
        "met,1",
        "resource web in replica 1",
        "resource ip",
        "7.1",
        "wn04",
        "7.2",
    ]
    unacknowledged = [alert["key"] for alert in alerts if not alert["acknowledgement"]]
    assert unacknowledged == ["wn04"]

    upgraded.ok("POST /views/jobs/publications", tasks(1))
    reports = eventually(lambda: upgraded.items("/deliveries"))
    items = upgraded.ok(f"GET /deliveries/{reports[-1]['id']}/report")["items"]
    assert [(item["status"], item["key"]) for item in items] == [("gone", "7.2")]


def test_stored_records_go_on_under_their_mended_keys(upgraded):
    receipt = upgraded.ok("POST /views/warnings/publications", cap("cancelled"))
    assert receipt["opened"] == 0
    upgraded.ok(
        "POST /subscriptions", {"name": "All", "view": "warnings", "xpath": "/alert"}
    )
    keys = sorted(open_keys(upgraded, "warnings"))
    assert keys == ["met,1", "met,1", "met,unwatched"]
    cancel = cap("4", kind="Cancel", references="met,1,2026-01-05T11:00:00Z")
    assert upgraded.ok("POST /views/warnings/publications", cancel)["gone"] == 2


def test_earlier_views_get_what_was_mended_unless_their_owners_chose_otherwise(
    upgraded,
):
    def view(name):
        return upgraded.ok(f"GET /views/{name}")

    down = (SAMPLES / "slurm-nodes-ctld-down.json").read_bytes()
    assert upgraded.call("POST /views/nodes/publications", down).status_code == 422
    assert view("cluster")["refuse"]
    assert view("bricks")["keep_missing"] == "1d"
    assert view("brief")["keep_missing"] == "5m"
    assert view("own-key")["key"] == "concat('job ', JB_job_number)"

    upgraded.ok("PATCH /views/bricks", {"refuse": None, "keep_missing": None})
    upgraded.kill()
    upgraded.start()
    assert view("bricks")["refuse"] is None
    assert view("bricks")["keep_missing"] is None


def write_dump():
    with tempfile.TemporaryDirectory() as folder:
        broker = Broker(Path(folder) / "broker", CONFIG, 0, {})

        def delivery_states():
            return {report["state"] for report in broker.items("/deliveries")}

        with closing(sqlite3.connect(broker.folder / "xsieve-data/xsieve.db")) as store:
            try:
                fill(broker)
                eventually(
                    lambda: not store.execute("SELECT * FROM notices").fetchall()
                )
                eventually(lambda: delivery_states() == {"delivered"})
            finally:
                broker.process.terminate()
                broker.process.wait()
            # Old reports are deleted in time, and the dump must serve for years.
            store.execute("DELETE FROM deliveries")
            # So is the memory of a cancellation.
            cancelled_at = "'$.lifetimes.replaced_at.cancelled', '2200-01-01T00:00:00Z'"
            store.execute(
                f"UPDATE scopes SET data = json_replace(data, {cancelled_at})"
            )
            print(*store.iterdump(), sep="\n")


if __name__ == "__main__":
    write_dump()
