"""`kill -9` at random moments under mixed load, checked against a model. XSIEVE_ROUNDS=200 is the long form."""

import os
import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import requests
from brokers import ADMIN, LOOPBACK, QUICK_RETRIES
from loopback import eventually, free_port

ROUNDS, SEED = (
    int(os.environ.get("XSIEVE_ROUNDS", "12")),
    int(os.environ.get("XSIEVE_SEED", "1")),
)
MODES = ("snapshot", "update", "stream")


def transitions(mode, matching, loads):
    """What must be told of a publication. Brings `matching` up to date."""
    told = {}
    for key in loads.keys() | (matching if mode == "snapshot" else set()):
        if loads.get(key, 0) > 5 and (key not in matching or mode == "stream"):
            told[key] = "matched"
            matching.add(key)
        elif loads.get(key, 0) <= 5 and key in matching and mode != "stream":
            told[key] = "restored" if key in loads else "gone"
            matching.remove(key)
    return told


def test_nothing_acknowledged_is_lost_and_nothing_false_is_told(start, receiver):
    broker, done = (
        start(f"watch_host = false\n{LOOPBACK}{QUICK_RETRIES}", free_port()),
        threading.Event(),
    )
    broker.ok("PATCH /me", {"interval": "0s"})
    channel = broker.ok("POST /channels", {"kind": "webhook", "address": receiver.url})[
        "id"
    ]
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
    expected, made, deleted = defaultdict(list), set(), set()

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
        dice, matching = random.Random(f"{SEED} {mode} {scope}"), set()
        for number in count():
            loads = {
                f"h{own}": dice.choice([1, 9])
                for own in range(6)
                if dice.random() < 0.7
            }
            body = (
                "<c>"
                + "".join(
                    f'<h n="{key}" load="{load}"/>' for key, load in loads.items()
                )
                + "</c>"
            )
            path = f"/views/{mode}/publications?scope={scope}"
            eventually(
                lambda path=path, key=str(number), body=body: attempt(
                    "POST", path, key, data=body
                ),
                120,
            )
            for key, status in transitions(mode, matching, loads).items():
                expected[mode, scope, key].append(status)
            if done.wait(dice.random() / 20):
                return

    def edit():
        dice = random.Random(SEED)
        while not done.wait(dice.random() / 5):
            if len(made) > 5:
                made.remove(old := min(made))
                deleted.update(
                    [old] if attempt("DELETE", f"/subscriptions/{old}") else []
                )
            elif new := attempt(
                "POST",
                "/subscriptions",
                json={
                    "name": "x",
                    "view": dice.choice(MODES),
                    "xpath": "//h[@n = 'h0']",
                },
            ):
                made.add(new.json()["id"])
            attempt("POST", "/alerts/ack", json={"view": "snapshot"})

    with ThreadPoolExecutor(7) as pool:
        dice, load = (
            random.Random(SEED),
            [pool.submit(publish, mode, scope) for mode in MODES for scope in "ab"],
        )
        load.append(pool.submit(edit))
        try:
            for _ in range(ROUNDS):
                # The moment is the test's input.
                time.sleep(dice.random())
                broker.kill()
                # Some kills are to hit the start, and the recovery from the last.
                broker.launch() if dice.random() < 0.3 else broker.start()
        finally:
            done.set()
        for own in load:
            own.result()

    def told():
        reports, statuses = {}, defaultdict(list)
        for report in list(receiver.reports):
            assert reports.setdefault(report["id"], report) == report, (
                "a repeat differs"
            )
        for item in (item for report in reports.values() for item in report["items"]):
            statuses[item["view"], item["scope"], item["key"]].append(item["status"])
        return statuses

    total = sum(map(len, expected.values()))
    eventually(lambda: sum(map(len, told().values())) >= total, 120)
    assert told() == expected and total > 10 * ROUNDS
    left = {own["id"] for own in broker.items("/subscriptions")}
    assert made and made <= left and not deleted & left
    repeats = len(receiver.reports) - len({own["id"] for own in receiver.reports})
    print(
        f"{ROUNDS} kills, {total} transitions, {len(receiver.reports)} reports, {repeats} repeats"
    )
