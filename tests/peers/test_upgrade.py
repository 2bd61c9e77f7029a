"""What earlier releases stored opens whole.

Each file in tests/stores is a dump of a store that one of them wrote.

`python tests/peers/test_upgrade.py > tests/stores/format-N.sql` makes another, with
today's binary.
"""

import re
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import requests
from brokers import ROOT, Broker
from clocks import MINUTE_ZERO, MovedClock
from loopback import eventually
from soap import address_in, notify, post, pull, subscribe, topic

DUMPS = sorted((ROOT / "tests/stores").glob("*.sql"))
CONFIG = """watch_host = false
[[source]]
view = "cron"
kind = "heartbeat"
within = "36500d"
"""
NO_ACCOUNTS_YET = """[smtp]
host = "127.0.0.1"
from = "x@example.org"
[accounts]
email = "{name}@example.org"
exclude = ["ada"]
new_per_hour = 0
"""
COUNTS = [0, *range(65)]


def fill(broker):
    broker.ok("POST /users", {"name": "ada"})
    broker.subscribe({"kind": "feed"})
    broker.publish("a", "b")

    broker.ok("POST /views/cron/heartbeats/backup/runs", {"exit": 1, "seconds": 2.5})
    broker.ok(
        "PUT /views/rows", {"split": "//row", "key": "n", "columns": ["n", "state"]}
    )

    table = "CREATE TABLE T (n INTEGER PRIMARY KEY, word VARCHAR(9))"
    producer = broker.ok(
        "POST /producers", {"name": "p", "table": table, "keep_history": "36500d"}
    )["id"]
    broker.ok(
        f"POST /producers/{producer}/rows", {"rows": [{"n": 1, "word": "before"}]}
    )

    for statement in [
        "CREATE TABLE Altered (n INTEGER PRIMARY KEY, old REAL, word TEXT)",
        "CREATE VIEW Words AS SELECT word FROM Altered",
    ]:
        broker.ok("POST /sql", {"sql": statement})
    altered = {"table": "Altered", "keep_history": "36500d"}
    producer = broker.ok("POST /producers", altered)["id"]
    row = {"n": 1, "old": 0.5, "word": "kept"}
    broker.ok(f"POST /producers/{producer}/rows", {"rows": [row]})
    broker.ok("POST /sql", {"sql": "ALTER TABLE Altered DROP old"})

    box = address_in(post(f"{broker.url}/wsn/broker", "<n:CreatePullPoint/>").element)
    post(
        f"{broker.url}/wsn/broker",
        subscribe(box, topic("jobs", tag="n:TopicExpression")),
    )
    post(f"{broker.url}/wsn/broker", notify("jobs", "<m>unseen</m>"))
    broker.ok("POST /publishers", {"name": "batch", "topics": ["jobs"]})
    job = broker.ok(
        "POST /subscriptions", {"name": "Job", "view": "jobs", "xpath": "/m"}
    )["id"]
    pattern = {"detect": "SEQ(j, j)", "events": {"j": {"subscription": job}}}
    broker.ok(
        "POST /subscriptions",
        {"name": "Two", "pattern": pattern, "message": "{event[1]//m} {event[2]//m}"},
    )
    post(f"{broker.url}/wsn/broker", notify("jobs", "<m>before</m>"))


def fill_history(broker):
    """Leaves packed and unpacked publications, a repeat, and a series."""
    view = {"split": "/c/h", "key": "@n", "fields": {"twice": "2 * @count"}}
    broker.ok("PUT /views/counts", view)
    xpath = "//h[@twice < previous(@twice)]"
    broker.ok("POST /subscriptions", {"name": "Fell", "view": "counts", "xpath": xpath})
    for count in COUNTS[:-2]:
        broker.ok("POST /views/counts/publications", counted(count))
    store = sqlite3.connect(broker.folder / "xsieve-data/xsieve.db")
    with closing(store):
        eventually(lambda: store.execute("SELECT * FROM history_runs").fetchall())
    for count in COUNTS[-2:]:
        broker.ok("POST /views/counts/publications", counted(count))


def fill_owners(broker):
    """Leaves an owner's alert, a choice, and a job that waits."""
    view = {"split": "/c/j", "key": "@n", "belongs_to": "@of", "readers": []}
    for name, mode in [("queue", "snapshot"), ("ended", "stream")]:
        broker.ok(f"PUT /views/{name}", {**view, "mode": mode})
        for_owners = {"name": name, "view": name, "xpath": "//j", "audience": "owners"}
        subscription = broker.ok("POST /subscriptions", for_owners)
    broker.ok(f"PATCH /subscriptions/{subscription['id']}/mine", {"opted_out": True})
    broker.ok("POST /views/queue/publications", b"<c><j n='1' of='admin'/></c>")
    broker.ok("POST /views/ended/publications", b"<c><j n='2' of='newcomer'/></c>")


def fill_on_call(broker):
    """Leaves a rotation, a team's channel, a critical alert, a silence and a label."""
    rotation = {
        "members": ["admin"],
        "period": "7d",
        "hand_over": "2027-01-04 09:00",
        "timezone": "Europe/Rome",
    }
    broker.ok("PUT /teams/ops", {"members": ["admin"], "rotation": rotation})
    wall = {"kind": "feed", "team": "ops", "name": "wall", "min_severity": "critical"}
    wall = broker.ok("POST /channels", wall)
    broker.ok("PUT /views/heat", {"split": "/c/h", "key": "@n", "host": "@host"})
    heat = {
        "name": "Heat",
        "team": "ops",
        "view": "heat",
        "xpath": "//h[@t > 70]",
        "critical_when": "@t > 90",
        "channels": [wall["id"], "@on-call"],
        "interval": "0s",
    }
    broker.ok("POST /subscriptions", heat)
    weekly = {"host": "r2n[01-40]", "schedule": "0 6 * * tue", "for": "2h"}
    broker.ok("POST /silences", {**weekly, "everyone": True, "xpath": "@t < 99"})
    broker.ok(
        "POST /views/heat/publications", b"<c><h n='cpu' host='r1n5' t='95'/></c>"
    )
    broker.ok("POST /alerts/ack", {"view": "heat"})
    site_file = "label = 'south'\nview = [{ name = 'spare' }]"
    broker.ok("POST /site/apply", {"files": [{"name": "f", "text": site_file}]})


def counted(count):
    others = "".join(f'<h n="{number * 7919}"/>' for number in range(1, 20))
    return f'<c><h n="a" count="{count}"/>{others}</c>'.encode()


@pytest.fixture
def opened(start, tmp_path, dump):
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        store.executescript(dump.read_text())
    return start(f"watch_host = false\ndata = '{tmp_path}'\n")


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_an_earlier_store_goes_on_where_it_stopped(opened, dump):
    def states():
        alerts = [alert for alert in opened.alerts() if alert["view"] == "v"]
        return [(alert["key"], alert["state"]) for alert in alerts]

    assert {user["name"] for user in opened.items("/users")} == {"admin", "ada"}
    [load] = [
        subscription
        for subscription in opened.items("/subscriptions")
        if subscription["name"] == "Load"
    ]
    assert load["open"] == 2
    if dump.stem == "format-1":
        assert opened.items("/subscriptions") == [load]
    pattern = {
        "detect": "end",
        "events": {"end": {"subscription": load["id"], "on": "gone"}},
    }
    opened.ok(
        "POST /subscriptions",
        {"name": "Ended", "pattern": pattern, "channels": load["channels"]},
    )
    opened.publish("a")
    eventually(lambda: states() == [("a", "open"), ("b", "gone"), ("b", "occurred")])


@pytest.mark.parametrize("dump", DUMPS[1:], ids=lambda dump: dump.stem)
def test_so_do_its_tables_pull_points_and_patterns(opened, dump):
    answer = opened.ok("POST /sql", {"sql": "SELECT n, word FROM T"})
    assert answer["rows"] == [[1, "before"]]
    assert [publisher["name"] for publisher in opened.items("/publishers")] == ["batch"]
    assert "table.create" in [entry["act"] for entry in opened.items("/audit")]
    post(f"{opened.url}/wsn/broker", notify("jobs", "<m>after</m>"))
    eventually(
        lambda: "before after" in [alert["message"] for alert in opened.alerts()]
    )
    box = re.search(r"pullpoint:([\w-]+)", dump.read_text())[1]
    address = f"{opened.url}/wsn/pullpoints/{box}"
    pulled = pull(address, until=lambda texts: len(texts) == 3)
    assert pulled == ["unseen", "before", "after"]


def test_reports_that_failed_before_the_upgrade_are_made_up_for(start, tmp_path):
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        store.executescript((ROOT / "tests/stores/format-2.sql").read_text())
        store.execute("UPDATE deliveries SET state = 'failed'")
        store.commit()
    broker = start(f"watch_host = false\ndata = '{tmp_path}'\n")
    broker.publish("a", "b", "c")
    [feed] = [
        channel for channel in broker.items("/channels") if channel["kind"] == "feed"
    ]

    def told():
        delivered = broker.ok(f"GET /deliveries?state=delivered&channel={feed['id']}")
        items = []
        for delivery in delivered["items"]:
            report = broker.ok(f"GET /deliveries/{delivery['id']}/report")
            items += report["items"]
        return {(item["status"], item["key"]) for item in items}

    expected = {("warning", None), ("matched", "a"), ("matched", "b"), ("matched", "c")}
    eventually(lambda: told() >= expected)


def test_a_job_s_last_run_and_a_view_s_columns_are_kept(start, tmp_path):
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        store.executescript((ROOT / "tests/stores/format-5.sql").read_text())
    broker = start(f"data = '{tmp_path}'\n{CONFIG}")
    assert broker.ok("POST /views/rows/publications", b"a|down\n")["records"] == 1

    broker.take_suggestion("cron", "A job has failed")
    eventually(lambda: broker.states().get("backup") == "open")


def test_a_table_s_dropped_column_and_its_view_are_kept(start, tmp_path):
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        store.executescript((ROOT / "tests/stores/format-6.sql").read_text())
    broker = start(f"watch_host = false\ndata = '{tmp_path}'\n")
    assert broker.ok("POST /sql", {"sql": "SELECT word FROM Words"})["rows"] == [
        ["kept"]
    ]


def test_packed_history_and_series_are_kept(start, tmp_path):
    dump = (ROOT / "tests/stores/format-7.sql").read_text()
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        store.executescript(dump)
        [[last_millis]] = store.execute("SELECT max(at) FROM history")
    # Days later the history and the series would rightly be forgotten.
    stopped = datetime.fromtimestamp(last_millis / 1000, UTC)
    clock = MovedClock(tmp_path, (stopped - MINUTE_ZERO) // timedelta(minutes=1) + 1)
    broker = start(f"watch_host = false\ndata = '{tmp_path}'\n", **clock.environment)

    points = broker.ok("GET /views/counts/series?key=a&field=twice")["points"]
    assert [point["value"] for point in points] == [2 * count for count in COUNTS]
    tenth_last = broker.ok("GET /views/counts/history")["items"][9]["id"]
    downloaded = broker.call(f"GET /views/counts/history/{tenth_last}").content
    assert downloaded == counted(COUNTS[-10])
    assert broker.ok("POST /views/counts/publications", counted(1))["opened"] == 1


def test_owners_alerts_choices_and_waiting_jobs_are_kept(start, tmp_path, mailbox):
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        store.executescript((ROOT / "tests/stores/format-8.sql").read_text())
    accounts = "[accounts]\nemail = '{name}@example.org'"
    broker = start(f"data = '{tmp_path}'\n{mailbox.config()}{accounts}")
    assert mailbox.wait(0)["To"] == "newcomer@example.org"

    by_name = {each["name"]: each for each in broker.items("/subscriptions")}
    assert by_name["queue"]["open"] == 1
    assert by_name["ended"]["for_owners"]["mine"]["opted_out"]
    broker.ok("POST /views/queue/publications", b"<c><j n='1' of='ada'/></c>")
    assert broker.states()["1"] == "cancelled"


def test_a_rotation_a_critical_alert_and_a_weekly_silence_are_kept(start, tmp_path):
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        store.executescript((ROOT / "tests/stores/format-9.sql").read_text())
    broker = start(f"watch_host = false\ndata = '{tmp_path}'\n")
    assert broker.ok("GET /teams/ops")["on_call"] == "admin"
    [silence] = broker.items("/silences")
    assert (silence["host"], silence["everyone"]) == ("r2n[01-40]", True)
    [alert] = broker.ok("GET /alerts?host=r1n5&severity=critical")["items"]
    assert alert["acknowledged"]

    [wall] = [channel for channel in broker.items("/channels") if channel["team"]]
    broker.ok(
        "POST /views/heat/publications", b"<c><h n='cpu' host='r1n5' t='80'/></c>"
    )
    eventually(lambda: "was critical, still open" in feed_text(broker, wall))

    emptied = [{"name": "f", "text": "label = 'south'"}]
    pruned = broker.ok("POST /site/apply", {"files": emptied, "prune": True})
    assert [change["name"] for change in pruned["changes"]] == ["spare"]


def feed_text(broker, channel):
    path = channel["url"].split("/feeds/")[1]
    return requests.get(f"{broker.url}/feeds/{path}", timeout=10).text


def write_dump():
    with tempfile.TemporaryDirectory() as folder:
        broker = Broker(Path(folder) / "broker", CONFIG + NO_ACCOUNTS_YET, 0, {})
        with closing(sqlite3.connect(broker.folder / "xsieve-data/xsieve.db")) as store:
            try:
                fill(broker)
                fill_history(broker)
                fill_owners(broker)
                fill_on_call(broker)
                eventually(
                    lambda: store.execute("SELECT * FROM pattern_states").fetchall()
                )
            finally:
                broker.process.terminate()
                broker.process.wait()
            # An idle pull point is deleted, and the dump must serve for years.
            store.execute("UPDATE wsn_pull_points SET used_at = used_at * 2")
            # Nor may a job that waits for its owner's account be forgotten.
            store.execute("UPDATE awaited_records SET at = at * 2")
            print(*store.iterdump(), sep="\n")


if __name__ == "__main__":
    write_dump()
