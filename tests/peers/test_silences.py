"""A silence that names a subscription shares that subscription's fate."""

import json
import sqlite3
from contextlib import closing

import pytest


@pytest.fixture
def broker(start):
    broker = start("watch_host = false")
    broker.subscribe({"kind": "feed"})
    return broker


@pytest.fixture
def subscription(broker):
    """The id of a subscription that has a silence."""
    (subscription,) = broker.items("/subscriptions")
    broker.ok("POST /silences", {"subscription": subscription["id"], "for": "1h"})
    return subscription["id"]


def test_a_silence_ends_with_its_subscription(broker, subscription):
    other = broker.ok("POST /silences", {"key": "a", "for": "1h"})
    broker.ok(f"DELETE /subscriptions/{subscription}")
    assert broker.items("/silences") == [other]


def test_a_stored_silence_of_a_deleted_subscription_is_not_listed(broker, subscription):
    broker.kill()
    (store,) = broker.folder.rglob("*.db")
    with closing(sqlite3.connect(store)) as database, database:
        rows = database.execute("SELECT id, data FROM catalog").fetchall()
        (row,) = (number for number, data in rows if "subscription" in json.loads(data))
        database.execute("UPDATE catalog SET data = NULL WHERE id = ?", [row])
    broker.start()
    assert broker.items("/subscriptions") == []
    assert broker.items("/silences") == []


def test_a_silence_passes_to_a_team_with_its_subscription_and_keeps_its_maker(
    broker, subscription
):
    bob = broker.ok("POST /users", {"name": "bob"})["token"]
    broker.ok("PUT /teams/ops", {"members": ["admin", "bob"]})
    broker.ok(f"PATCH /subscriptions/{subscription}", {"team": "ops"})
    broker.publish("a")
    assert broker.alerts()[0]["held"] == "silenced"

    (silence,) = broker.ok("GET /silences", token=bob)["items"]
    changed = broker.ok(f"PATCH /silences/{silence['id']}", {"comment": "disks"}, bob)
    assert changed == {**silence, "comment": "disks"}
