"""Twenty minutes of steady load with a retention of two: memory and the store must level off."""

import time
from itertools import count
from random import Random

from fleet import BUSY, CALM, VIEW, snapshot, subscribe
from loopback import Receiver, xsieve
from page import build, publish, table

MINUTES, EVERY, SITES, SIZE, ROUNDS_A_SECOND = 20, 4, 20, 50, 10
RETENTION = (
    "[retention]\nalerts = '2m'\ndeliveries = '2m'\nhistory = '2m'\naudit = '2m'"
)


def main() -> None:
    build()
    dice, receiver, opened = Random(11), Receiver(), 0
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
            time.sleep(max(0, start + number / ROUNDS_A_SECOND - time.monotonic()))
            site = number % SITES
            loads = (
                (site * SIZE + own, BUSY if dice.random() < 0.05 else CALM)
                for own in range(SIZE)
            )
            opened += server.call(
                f"POST /views/v/publications?scope=s{site}", snapshot(loads, dice)
            )["opened"]
            opened += server.call(
                "POST /views/jobs/publications", snapshot([(number, BUSY)], dice)
            )["opened"]
            if site == 0:
                passing = server.call(
                    "POST /subscriptions",
                    {"name": "x", "view": "v", "xpath": f"//h[@n = {number}]"},
                )
                server.call(f"DELETE /subscriptions/{passing['id']}")
            if (minute := len(rows) * EVERY) * 60 <= time.monotonic() - start:
                sizes = [
                    f"{own:.0f} MB"
                    for own in (server.megabytes(), server.stored_megabytes())
                ]
                rows.append(
                    [str(minute), f"{opened:,}", f"{len(receiver.arrivals):,}", *sizes]
                )
                if minute >= MINUTES:
                    break
    publish("soak", table(rows))


if __name__ == "__main__":
    main()
