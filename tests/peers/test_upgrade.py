"""What earlier releases stored opens whole. Each file in tests/stores is a dump of a store that one of them wrote."""

import sqlite3
from contextlib import closing

import pytest
from conftest import ROOT


@pytest.mark.parametrize("dump", sorted((ROOT / "tests/stores").glob("*.sql")), ids=lambda dump: dump.stem)
def test_an_earlier_store_goes_on_where_it_stopped(start, tmp_path, dump):
    with closing(sqlite3.connect(tmp_path / "xsieve.db")) as store:
        store.executescript(dump.read_text())
    broker = start(f"watch_host = false\ndata = '{tmp_path}'\n")
    assert {own["name"] for own in broker.ok("GET /users")["items"]} == {"admin", "ada"}
    [load] = broker.ok("GET /subscriptions")["items"]
    assert (load["name"], load["open"]) == ("Load", 2)
    pattern = {"detect": "end", "events": {"end": {"subscription": load["id"], "on": "gone"}}}
    broker.ok("POST /subscriptions", {"name": "Ended", "pattern": pattern, "channels": load["channels"]})
    broker.publish("a")
    assert [(own["key"], own["state"]) for own in broker.alerts()[:2]] == [("a", "open"), ("b", "gone")]
    broker.delivery(lambda _: len(broker.alerts()) == 3)
