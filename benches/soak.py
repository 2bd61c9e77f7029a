"""An hour of steady load, with a retention of two minutes.

Memory and the store must level off.
"""

import time
from itertools import count
from random import Random

from fleet import BUSY, CALM, VIEW, snapshot, subscribe
from loopback import Receiver, xsieve
from page import build, publish, table

MINUTES = 60
EVERY = 10
SITES = 20
SIZE = 50
ROUNDS_A_SECOND = 10
RETENTION = (
    "[retention]\nalerts = '2m'\ndeliveries = '2m'\nhistory = '2m'\naudit = '2m'"
)


def main() -> None:
    build()
    dice = Random(11)
    receiver = Receiver()
    opened = 0
    rows = [["Minute", "Alerts so far", "Webhook calls so far", "Memory", "Store"]]
    with xsieve(RETENTION) as server:
        webhook = {"kind": "webhook", "address": receiver.url}
        subscribe(server, SITES * SIZE, {"interval": "0s"}, webhook)
        server.call("PUT /views/jobs", {**VIEW, "mode": "stream"})
        server.subscriber(
            "jobs", {"interval": "5s"}, webhook, "jobs", ["//h[@load > 1]"]
        )
        start = time.monotonic()
        for number in count():
            due = start + number / ROUNDS_A_SECOND
            time.sleep(max(0, due - time.monotonic()))
            site = number % SITES
            loads = (
                (site * SIZE + host, BUSY if dice.random() < 0.05 else CALM)
                for host in range(SIZE)
            )
            route = f"POST /views/v/publications?scope=s{site}"
            opened += server.call(route, snapshot(loads, dice))["opened"]
            job = snapshot([(number, BUSY)], dice)
            opened += server.call("POST /views/jobs/publications", job)["opened"]
            if site == 0:
                passing = server.call(
                    "POST /subscriptions",
                    {"name": "x", "view": "v", "xpath": f"//h[@n = {number}]"},
                )
                server.call(f"DELETE /subscriptions/{passing['id']}")
            minute = len(rows) * EVERY
            if minute * 60 <= time.monotonic() - start:
                memory = f"{server.megabytes():.0f} MB"
                store = f"{server.stored_megabytes():.0f} MB"
                calls = len(receiver.arrivals)
                rows.append([str(minute), f"{opened:,}", f"{calls:,}", memory, store])
                if minute >= MINUTES:
                    break
    publish("soak", table(rows))


if __name__ == "__main__":
    main()
