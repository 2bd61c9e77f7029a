"""What functions of time cost, and how quickly records and their history are read.

It needs Linux, libfaketime and an otherwise idle machine. With arguments, it runs only
the measures that they name, and leaves the manual alone.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple

from loopback import Server, xsieve
from page import Rows, run_measures

SERIES = 20_000
SUBSCRIPTIONS = 10_000
# Twenty values in a window are what a scrape every 15 seconds gives to five minutes.
PAUSE_SECONDS = 0.5
RATE = "rate(@errors, '10s')"
WARMING_ROUNDS = 24
MEASURED_ROUNDS = 40
NEVER = 10**12

MINUTES_OF_A_DAY = 24 * 60
LISTED_RECORDS = 100_000
# The broker looks this often for history to pack.
PACKING_SECONDS = 5


class Layout(NamedTuple):
    name: str
    mode: str
    scopes: int
    names_a_record: bool


LAYOUTS = [
    Layout("One snapshot; each subscription tests every record", "snapshot", 1, False),
    Layout("One snapshot; each names one record", "snapshot", 1, True),
    Layout("Snapshots of 200 scopes; each tests every record", "snapshot", 200, False),
    Layout("Update mode; each tests every record", "update", 1, False),
]


class Cost(NamedTuple):
    reply_seconds: float
    cpu_seconds: float


def rounds(records: int, scopes: int) -> Iterator[list[bytes]]:
    """Gives a publication for each scope, again and again. Every counter rises."""
    dice = Random(1)
    counters = [dice.randrange(10**9) for _ in range(records)]
    while True:
        counters = [counter + dice.randrange(1, 1000) for counter in counters]
        lines = [
            f'<port name="p{number}" state="up" errors="{counter}"/>'
            for number, counter in enumerate(counters)
        ]
        parts = ["".join(lines[scope::scopes]) for scope in range(scopes)]
        yield [f"<ports>{part}</ports>".encode() for part in parts]


def add_view(server: Server, mode: str) -> None:
    server.call("PUT /views/v", {"split": "/ports/port", "key": "@name", "mode": mode})


def publish(server: Server, bodies: list[bytes]) -> float:
    """Returns the seconds until the last reply."""
    start = time.perf_counter()
    for scope, body in enumerate(bodies):
        receipt = server.call(f"POST /views/v/publications?scope={scope}", body)
        if receipt["warnings"] or receipt["opened"]:
            raise SystemExit(f"unexpected: {receipt}")
    return time.perf_counter() - start


def subscribe(server: Server, layout: Layout, value: str) -> None:
    """A hundred users each have a hundred thresholds, and no two are equal."""
    xpaths = []
    for number in range(SUBSCRIPTIONS):
        record = f"[@name = 'p{2 * number}']" if layout.names_a_record else ""
        xpaths.append(f"/ports/port{record}[{value} > {NEVER + number}]")
    for user in range(100):
        server.subscriber(f"u{user}", {}, {"kind": "feed"}, "v", xpaths[user::100])


def cost_of_a_round(layout: Layout, value: str) -> Cost:
    coming = rounds(SERIES, layout.scopes)
    prepared = [next(coming) for _ in range(WARMING_ROUNDS + MEASURED_ROUNDS)]
    with xsieve() as server:
        add_view(server, layout.mode)
        subscribe(server, layout, value)
        seconds = []
        for number, bodies in enumerate(prepared):
            if number == WARMING_ROUNDS:
                cpu_before = server.cpu_seconds()
            seconds.append(publish(server, bodies))
            time.sleep(max(0, PAUSE_SECONDS - seconds[-1]))
        cpu_seconds = server.cpu_seconds() - cpu_before

        everything = {"xpath": f"/ports/port[{value} > 0]"}
        if server.call("POST /views/v/preview", everything)["matches"] != SERIES:
            raise SystemExit(f"{value} is not known of every record")
    reply_seconds = statistics.mean(seconds[WARMING_ROUNDS:])
    return Cost(reply_seconds, cpu_seconds / MEASURED_ROUNDS)


def compared(with_rates: float, plain: float) -> str:
    ratio = with_rates / plain
    return (
        f"{with_rates * 1000:.0f} ms against {plain * 1000:.0f} (**{ratio:.2f} times**)"
    )


def rates() -> Rows:
    rows = []
    for layout in LAYOUTS:
        plain = cost_of_a_round(layout, "@errors")
        with_rates = cost_of_a_round(layout, RATE)
        reply = compared(with_rates.reply_seconds, plain.reply_seconds)
        cpu = compared(with_rates.cpu_seconds, plain.cpu_seconds)
        rows.append([layout.name, f"reply {reply}; CPU {cpu}"])
    return rows


def set_clock(file: Path, minute: int) -> None:
    now = datetime(2030, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)
    upcoming = file.with_name("upcoming")
    upcoming.write_text(f"{now:%Y-%m-%d %H:%M:%S}")
    upcoming.replace(file)


def clock_environment(file: Path) -> dict[str, str]:
    return {
        # The broker would log each step of the clock as an error.
        "XSIEVE_LOG": "off",
        "TZ": "UTC",
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }


def slowest_chart(server: Server, field: str) -> float:
    seconds = []
    for number in range(0, SERIES, 1000):
        route = f"GET /views/v/series?key=p{number}&field={field}"
        taken, series = server.timed(route, None)
        if len(series["points"]) != MINUTES_OF_A_DAY or series["warnings"]:
            raise SystemExit(
                f"unexpected: {len(series['points'])} {series['warnings']}"
            )
        seconds.append(taken)
    return max(seconds)


def chart() -> Rows:
    coming = rounds(SERIES, 1)
    published_bytes = 0
    with tempfile.TemporaryDirectory() as folder:
        clock = Path(folder) / "clock"
        set_clock(clock, 0)
        with xsieve(**clock_environment(clock)) as server:
            add_view(server, "snapshot")
            for minute in range(MINUTES_OF_A_DAY):
                set_clock(clock, minute)
                bodies = next(coming)
                publish(server, bodies)
                published_bytes += len(bodies[0])
                # A day comes in minutes here, so packing is given time to keep up.
                if minute % 240 == 239:
                    time.sleep(PACKING_SECONDS)
                    server.wait_until_idle()

            value = slowest_chart(server, "errors")
            rate = slowest_chart(server, "rate(@errors,'5m')")
            stored_bytes = server.call("GET /views/v/coverage")["bytes"]
    return [
        [
            "A day's chart of one record among 20,000, the slowest of 20",
            f"**{value * 1000:.0f} ms**; of its rate, {rate * 1000:.0f} ms",
        ],
        [
            "That day's history",
            f"{stored_bytes / 1e6:.0f} MB, of {published_bytes / 1e6:,.0f} MB published",
        ],
    ]


def listing() -> Rows:
    rows = []
    for mode in ["snapshot", "update"]:
        with xsieve() as server:
            add_view(server, mode)
            publish(server, next(rounds(LISTED_RECORDS, 1)))
            server.wait_until_idle()
            figures = []
            for query in ["", "sort=errors&descending=true", "search=p77777"]:
                seconds, _ = server.timed(f"GET /views/v/records?{query}", None)
                figures.append(f"{seconds * 1000:.0f} ms")
        name = f"A page of 100,000 records in {mode} mode: first, then sorted, then searched"
        rows.append([name, ", ".join(figures)])
    return rows


if __name__ == "__main__":
    run_measures("trends", [rates, chart, listing])
