"""The usual size and ten times that, on SQLite.

Time and memory must grow no faster than the work.
"""

import statistics
import time
from random import Random

from fleet import BURNING, CALM, LIMITS, NEVER, snapshot, subscribe
from loopback import Server, xsieve
from page import build, publish, table

Figures = dict[str, tuple[float, str]]


def published(
    server: Server, hosts: int, load: float, opened: int, seed: int
) -> tuple[float, str]:
    body = snapshot(((number, load) for number in range(hosts)), Random(seed))
    start = time.perf_counter()
    receipt = server.call("POST /views/v/publications", body)
    seconds = server.wait_until_idle() - start
    if (receipt["records"], receipt["opened"]) != (hosts, opened):
        raise SystemExit(f"unexpected: {receipt}")
    return seconds, "s"


def measure(hosts: int) -> Figures:
    found: Figures = {}
    with xsieve() as server:
        start = time.perf_counter()
        subscribe(server, hosts, NEVER, {"kind": "feed"})
        found["Importing the subscriptions"] = time.perf_counter() - start, "s"
        found["Memory with them"] = server.megabytes(), "MB"
        found["A snapshot that opens no alert"] = published(server, hosts, CALM, 0, 1)
        found["One that opens an alert for every subscription"] = published(
            server, hosts, BURNING, hosts * len(LIMITS), 2
        )
        found["One with new values, that leaves them open"] = published(
            server, hosts, BURNING, 0, 3
        )
        found["Memory with those alerts open"] = server.megabytes(), "MB"
        found["One that ends them all"] = published(server, hosts, CALM, 0, 4)
        found["Peak memory"] = server.megabytes("VmHWM"), "MB"
        found["The store"] = server.stored_megabytes(), "MB"
    return found


def medians(runs: list[Figures]) -> Figures:
    found = {}
    for name, (_, unit) in runs[0].items():
        values = [run[name][0] for run in runs]
        found[name] = statistics.median(values), unit
    return found


def main() -> None:
    build()
    usual_runs = []
    large_runs = []
    for _ in range(3):
        usual_runs.append(measure(10_000))
        large_runs.append(measure(100_000))
    usual = medians(usual_runs)
    large = medians(large_runs)
    rows = [
        [
            "Measure",
            "5 MB, 10,000 hosts, 100,000 subscriptions",
            "Ten times that",
            "Ratio",
        ]
    ]
    for name, (small, unit) in usual.items():
        digits = 2 if unit == "s" else 0
        big = large[name][0]
        rows.append(
            [
                name,
                f"{small:,.{digits}f} {unit}",
                f"{big:,.{digits}f} {unit}",
                f"{big / small:.1f}",
            ]
        )
    publish("scale", table(rows))


if __name__ == "__main__":
    main()
