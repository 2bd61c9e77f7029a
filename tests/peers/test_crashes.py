"""`kill -9` at random moments under mixed load, checked against a model.

XSIEVE_ROUNDS=200 is the long form.
"""

import os
import random
import sqlite3
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count

import pytest
import requests
from brokers import ADMIN, LOOPBACK, QUICK_RETRIES
from loopback import eventually, free_port

ROUNDS = int(os.environ.get("XSIEVE_ROUNDS", "12"))
MOST_ROUNDS = 10 * ROUNDS
SEED = int(os.environ.get("XSIEVE_SEED", "1"))
MODES = ("snapshot", "update", "stream")
# A batch of this size makes the journal's worker pause, so that kills find entries waiting.
BULK = 300


def transitions(mode, matching, loads):
    """Returns what must be told of a publication, and brings `matching` up to date."""
    keys = set(loads)
    if mode == "snapshot":
        keys |= matching
    told = {}
    for key in keys:
        is_high = loads.get(key, 0) > 5
        if is_high and (key not in matching or mode == "stream"):
            told[key] = "matched"
            matching.add(key)
        elif not is_high and key in matching and mode != "stream":
            told[key] = "restored" if key in loads else "gone"
            matching.remove(key)
    return told


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """Returns the setting that names a store, and a function that counts its journal."""
    count_entries = "SELECT count(*) FROM journal"
    if request.param == "postgres":
        postgres = request.getfixturevalue("postgres")
        session = postgres.connect()
        return f"database = '{postgres.url}'", lambda: session(count_entries)[0][0]

    def count_in_file():
        # A connection that may write would recover the log in the broker's place.
        address = f"file:{tmp_path}/xsieve.db?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            return connection.execute(count_entries).fetchone()[0]

    return f"data = '{tmp_path}'", count_in_file


def test_nothing_acknowledged_is_lost_and_nothing_false_is_told(start, receiver, store):
    setting, journal_length = store
    config = (
        f"{setting}\npublic_url = 'http://xsieve.example.org'\n"
        f"watch_host = false\n{LOOPBACK}{QUICK_RETRIES}"
    )
    broker = start(config, free_port())
    done = threading.Event()
    broker.ok("PATCH /me", {"interval": "0s"})
    webhook = {"kind": "webhook", "address": receiver.url}
    channel = broker.ok("POST /channels", webhook)["id"]
    for mode in MODES:
        broker.ok(f"PUT /views/{mode}", {"mode": mode, "split": "/c/h", "key": "@n"})
        subscription = {
            "name": mode,
            "view": mode,
            "xpath": "//h[@load > 5]",
            "channels": [channel],
            "remind_after": None,
        }
        broker.ok("POST /subscriptions", subscription)
    broker.ok("PUT /views/bulk", {"mode": "update", "split": "/c/h", "key": "@n"})
    in_bulk = {"name": "bulk", "view": "bulk", "xpath": "//h[@load > 5]"}
    in_bulk = broker.ok("POST /subscriptions", in_bulk)["id"]
    expected = defaultdict(list)
    made = set()
    deleted = set()

    def attempt(method, path, key="", **content):
        headers = {"Authorization": f"Bearer {ADMIN}", "Idempotency-Key": key}
        try:
            response = requests.request(
                method,
                f"{broker.url}/api/v1{path}",
                headers=headers,
                timeout=60,
                **content,
            )
        except requests.RequestException:
            return None
        assert response.ok, response.text
        return response

    def publish(mode, scope):
        dice = random.Random(f"{SEED} {mode} {scope}")
        matching = set()
        for number in count():
            loads = {}
            for host in range(6):
                if dice.random() < 0.7:
                    loads[f"h{host}"] = dice.choice([1, 9])
            hosts = "".join(
                f'<h n="{key}" load="{load}"/>' for key, load in loads.items()
            )
            path = f"/views/{mode}/publications?scope={scope}"
            send = partial(attempt, "POST", path, str(number), data=f"<c>{hosts}</c>")
            eventually(send, 120)
            for key, status in transitions(mode, matching, loads).items():
                expected[mode, scope, key].append(status)
            if done.wait(dice.random() / 20):
                return

    def publish_in_bulk():
        """Each batch leaves one more alert open. Returns how many there were."""
        for number in count(1):
            calm = "".join(f'<h n="c{host}" load="1"/>' for host in range(BULK))
            body = f'<c>{calm}<h n="{number}" load="9"/></c>'
            path = "/views/bulk/publications"
            eventually(partial(attempt, "POST", path, str(number), data=body), 120)
            if done.wait(0.02):
                return number

    def edit():
        dice = random.Random(SEED)
        while not done.wait(dice.random() / 5):
            if len(made) > 5:
                oldest = min(made)
                made.remove(oldest)
                if attempt("DELETE", f"/subscriptions/{oldest}"):
                    deleted.add(oldest)
            else:
                view = dice.choice(MODES)
                subscription = {"name": "x", "view": view, "xpath": "//h[@n = 'h0']"}
                response = attempt("POST", "/subscriptions", json=subscription)
                if response:
                    made.add(response.json()["id"])
            attempt("POST", "/alerts/ack", json={"view": "snapshot"})

    def count_of(statuses):
        return sum(len(of_record) for of_record in list(statuses.values()))

    def progress():
        return (
            f"{kills} kills, {kills_before_the_worker} with entries in the journal, "
            f"{count_of(expected)} transitions, {len(made)} subscriptions"
        )

    def has_shown_enough():
        is_busy = count_of(expected) > 10 * ROUNDS and len(made) > 0
        return kills >= ROUNDS and kills_before_the_worker > 0 and is_busy

    with ThreadPoolExecutor(8) as pool:
        dice = random.Random(SEED)
        load = []
        for mode in MODES:
            for scope in ("a", "b"):
                load.append(pool.submit(publish, mode, scope))
        load.append(pool.submit(edit))
        batches = pool.submit(publish_in_bulk)
        kills = 0
        kills_before_the_worker = 0
        try:
            while not has_shown_enough():
                assert kills < MOST_ROUNDS, f"too little is done: {progress()}"
                # On a slow machine one edit can take seconds, so extra rounds get longer.
                longest_life = max(1, kills / ROUNDS)
                # The moment is the test's input.
                time.sleep(dice.random() * longest_life)
                broker.kill()
                kills += 1
                kills_before_the_worker += journal_length() > 0
                # Some kills are to hit the start, and the recovery from the last.
                if dice.random() < 0.3:
                    broker.launch()
                else:
                    broker.start()
        finally:
            done.set()
        for future in load:
            future.result()

    def told():
        reports = {}
        statuses = defaultdict(list)
        for report in list(receiver.reports):
            first = reports.setdefault(report["id"], report)
            assert first == report, "a repeat differs"
        for report in reports.values():
            for item in report["items"]:
                place = (item["view"], item["scope"], item["key"])
                statuses[place].append(item["status"])
        return statuses

    total = count_of(expected)
    eventually(lambda: count_of(told()) >= total, 120)
    assert told() == expected
    assert broker.ok(f"GET /subscriptions/{in_bulk}")["open"] == batches.result()
    left = {subscription["id"] for subscription in broker.items("/subscriptions")}
    assert made
    assert made <= left
    assert not deleted & left
    repeats = len(receiver.reports) - len({report["id"] for report in receiver.reports})
    print(f"{progress()}, {len(receiver.reports)} reports, {repeats} repeats")
