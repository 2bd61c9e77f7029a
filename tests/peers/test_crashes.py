"""`kill -9` at random moments under mixed load, checked against a model.

XSIEVE_ROUNDS=200 is the long form.
"""

import os
import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import requests
from brokers import ADMIN, LOOPBACK, QUICK_RETRIES
from loopback import eventually, free_port

ROUNDS = int(os.environ.get("XSIEVE_ROUNDS", "12"))
SEED = int(os.environ.get("XSIEVE_SEED", "1"))
MODES = ("snapshot", "update", "stream")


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


def test_nothing_acknowledged_is_lost_and_nothing_false_is_told(start, receiver):
    broker = start(f"watch_host = false\n{LOOPBACK}{QUICK_RETRIES}", free_port())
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

    with ThreadPoolExecutor(7) as pool:
        dice = random.Random(SEED)
        load = []
        for mode in MODES:
            for scope in ("a", "b"):
                load.append(pool.submit(publish, mode, scope))
        load.append(pool.submit(edit))
        try:
            for _ in range(ROUNDS):
                # The moment is the test's input.
                time.sleep(dice.random())
                broker.kill()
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

    def count_of(statuses):
        return sum(len(of_record) for of_record in statuses.values())

    total = count_of(expected)
    eventually(lambda: count_of(told()) >= total, 120)
    assert told() == expected
    assert total > 10 * ROUNDS
    left = {subscription["id"] for subscription in broker.items("/subscriptions")}
    assert made
    assert made <= left
    assert not deleted & left
    repeats = len(receiver.reports) - len({report["id"] for report in receiver.reports})
    print(
        f"{ROUNDS} kills, {total} transitions, {len(receiver.reports)} reports, "
        f"{repeats} repeats"
    )
