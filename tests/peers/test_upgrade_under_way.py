"""A store opens whole even if its release stopped with work under way.

Each file in tests/stores/under-way has notices that wait for their report, records in
update mode, and a large commit whose rows have yet to reach their tables.

`python tests/peers/test_upgrade_under_way.py > tests/stores/under-way/format-N.sql`
makes another, with today's binary.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from brokers import ROOT, Broker
from loopback import eventually

DUMPS = sorted((ROOT / "tests/stores/under-way").glob("*.sql"))
# Format 2 set a commit aside only if it had more than 5,000 rows.
HOSTS = [f"h{number}" for number in range(72)]
SUBSCRIPTIONS = 72


def fill_with_waiting_news(broker):
    feed = broker.subscribe({"kind": "feed"})
    broker.ok("PATCH /views/v", {"mode": "update"})
    broker.ok("PATCH /me", {"interval": "10s"})
    broker.publish("told")
    eventually(lambda: broker.ok("GET /deliveries?state=delivered")["items"])
    broker.publish("waiting")
    broker.alerts()

    broker.ok("PUT /views/bulk", {"split": "/c/h", "key": "@n"})
    bulk = {"name": "Bulk", "view": "bulk", "xpath": "//h"}
    lines = [json.dumps(bulk)] * (SUBSCRIPTIONS - 1)
    broker.ok("POST /subscriptions/import", "\n".join(lines).encode())
    broker.ok("POST /subscriptions", {**bulk, "channels": [feed["id"]]})


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_what_was_accepted_is_told_once(start, tmp_path, dump):
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        store.executescript(dump.read_text())
    broker = start(f"watch_host = false\ndata = '{tmp_path}'\n")
    [feed] = broker.items("/channels")
    broker.ok("PATCH /me", {"interval": "0s"})

    def matched():
        keys = []
        for delivery in broker.items("/deliveries"):
            report = broker.ok(f"GET /deliveries/{delivery['id']}/report")
            keys += [
                item["key"] for item in report["items"] if item["status"] == "matched"
            ]
        return [key for key in keys if key != "told"]

    eventually(lambda: sorted(matched()) == sorted(["waiting", *HOSTS]))
    open_alerts = sum(each["open"] for each in broker.items("/subscriptions"))
    assert open_alerts == len(HOSTS) * SUBSCRIPTIONS + 2

    on_records = {"name": "New", "view": "v", "xpath": "//h", "channels": [feed["id"]]}
    made = broker.ok("POST /subscriptions", on_records)
    assert broker.ok(f"GET /subscriptions/{made['id']}")["open"] == 2
    receipt = broker.ok("POST /views/bulk/publications", b'<c><h n="h0"/></c>')
    assert receipt["opened"] == 0
    assert receipt["gone"] == (len(HOSTS) - 1) * SUBSCRIPTIONS


def write_dump():
    with tempfile.TemporaryDirectory() as folder:
        broker = Broker(Path(folder) / "broker", "watch_host = false\n", 0, {})
        file = broker.folder / "xsieve-data/xsieve.db"
        with closing(sqlite3.connect(file, isolation_level=None)) as store:
            try:
                fill_with_waiting_news(broker)
                [[table]] = store.execute(
                    "SELECT name FROM sqlite_master "
                    "WHERE name IN ('backlog', 'journal')"
                )
                store.execute(
                    f"CREATE TRIGGER stuck BEFORE DELETE ON {table} "
                    "BEGIN SELECT RAISE(ABORT, 'stuck'); END"
                )
                hosts = "".join(f'<h n="{name}"/>' for name in HOSTS)
                broker.ok("POST /views/bulk/publications", f"<c>{hosts}</c>".encode())
            finally:
                broker.kill()
            store.execute("DROP TRIGGER stuck")
            for waiting in (table, "notices"):
                assert store.execute(f"SELECT * FROM {waiting}").fetchall(), waiting
            print(*store.iterdump(), sep="\n")


if __name__ == "__main__":
    write_dump()
