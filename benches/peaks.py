"""The most memory that the broker takes for one publication, and for one report.

It needs Linux. With arguments, it runs only the measures that they name, and leaves the
manual alone.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random

from fleet import CALM, NEVER, VIEW, host
from loopback import ADMIN, Receiver, Server, free_port, wait_until, xsieve
from page import Rows, run_measures

WAITING_MATCHES = 250_000
# An idle broker gives back within this time the memory that it has freed.
SETTLING_SECONDS = 2
DICE = Random(1)
TABLE = {"split": "/table/row", "key": "host"}


@dataclass
class Shape:
    title: str
    format: str
    megabytes: int
    view: dict[str, str]
    record: Callable[[int], str]
    head: str = ""
    tail: str = ""

    def body(self) -> bytes:
        text = bytearray(self.head.encode())
        for number in count():
            if len(text) >= self.megabytes * 1e6:
                break
            text += self.record(number).encode()
        return bytes(text) + self.tail.encode()


def job_as_json(number: int) -> str:
    return f'{{"host": "wn{number}", "state": "running", "load": {number % 97}.25}}'


def job_as_row(number: int) -> str:
    return f"wn{number},north,running,2026-01-05T12:00:00Z,{number % 97}.25,{number}\n"


SHAPES = [
    Shape("XML", "xml", 60, VIEW, lambda n: host(n, CALM, DICE), "<c>", "</c>"),
    Shape(
        "JSON",
        "json",
        60,
        {"split": "/json/item", "key": "host"},
        lambda n: job_as_json(n) + ",",
        "[",
        "{}]",
    ),
    Shape(
        "JSON Lines",
        "jsonl",
        12,
        {"split": "/json", "key": "host"},
        lambda n: job_as_json(n) + "\n",
    ),
    Shape("CSV", "csv", 60, TABLE, job_as_row, "host,site,state,since,load,job\n"),
    Shape(
        "CSV, with one digit in a cell",
        "csv",
        30,
        TABLE,
        lambda n: f"{n}{',1' * 50}\n",
        "host" + "".join(f",c{column}" for column in range(50)) + "\n",
    ),
    Shape("a million `<a/>` documents", "xml", 4, {}, lambda _: "<a/>"),
]


def peak_of(server: Server, work: Callable[[], object]) -> float:
    """Returns the bytes by which the work raises resident memory at its highest."""
    server.wait_until_idle()
    time.sleep(SETTLING_SECONDS)
    # This has Linux forget the peak so far.
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
    before = server.megabytes()
    work()
    server.wait_until_idle()
    return (server.megabytes("VmHWM") - before) * 1e6


def publication(shape: Shape) -> list[str]:
    body = shape.body()
    route = f"POST /api/v1/views/v/publications?format={shape.format}"
    with xsieve() as server:
        server.call("PUT /views/v", shape.view)
        server.subscriber("u", NEVER, {"kind": "feed"}, "v", ["//*[load > 100]"])
        peak = peak_of(server, lambda: server.exchange(route, body, "", ADMIN))
    return [
        f"{shape.megabytes} MB of {shape.title}",
        f"{peak / 1e6:,.0f} MB, **{peak / len(body):.1f} times** its size",
    ]


def publications() -> Rows:
    return [publication(shape) for shape in SHAPES]


def reports() -> Rows:
    """The digest fails, so that the next report has to make up for all of it."""
    receiver = Receiver()
    nowhere = f"http://127.0.0.1:{free_port()}"
    with xsieve("[delivery]\nretry = []") as server:
        server.call("PUT /views/v", {**VIEW, "mode": "update"})
        server.call("PATCH /me", NEVER)
        webhook = {"kind": "webhook", "address": nowhere, "max_items": 50}
        channel = server.call("POST /channels", webhook)["id"]
        subscription = {"name": "n", "view": "v", "xpath": "//h", "channels": [channel]}
        server.call("POST /subscriptions", subscription)

        def publish(numbers: range) -> None:
            hosts = "".join(f'<h n="h{number}"/>' for number in numbers)
            server.call("POST /views/v/publications", f"<c>{hosts}</c>".encode())

        def digest() -> None:
            server.call("PATCH /me", {"schedule": None, "interval": "0s"})
            wait_until(lambda: server.call("GET /deliveries?state=failed")["items"])

        def catch_up() -> None:
            server.call(f"PATCH /channels/{channel}", {"address": receiver.url})
            publish(range(WAITING_MATCHES, WAITING_MATCHES + 1))
            receiver.wait_for(1)

        for first in range(0, WAITING_MATCHES, 1000):
            publish(range(first, first + 1000))
        peaks = {
            f"A digest of 50 lines, for {WAITING_MATCHES:,} matches": peak_of(
                server, digest
            ),
            "The report that makes up for its failure": peak_of(server, catch_up),
        }
    return [
        [title, f"{peak / 1e6:,.0f} MB, {peak / WAITING_MATCHES:,.0f} B a match"]
        for title, peak in peaks.items()
    ]


if __name__ == "__main__":
    run_measures("peaks", [publications, reports])
