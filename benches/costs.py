"""What the broker spends on data that changes nothing, and the memory that it keeps.

It needs Linux and an otherwise idle machine. With arguments, it runs only the measures
that they name, and leaves the manual alone.
"""

import asyncio
import json
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from random import Random

from fleet import BURNING, CALM, LIMITS, NEVER, VIEW, snapshot, subscribe, xpaths_of
from loopback import Server, xsieve
from page import XSIEVE, Rows, run_measures

MODES = ("snapshot", "update", "stream")
HOSTS = 5000
RECORDS_IN_A_PUBLICATION = 100
PUBLICATIONS = 2000
CLIENTS = 32
REQUESTS = 64_000
MANY_HOSTS = 100_000
# An idle broker gives back within this time the memory that it has freed.
SETTLING_SECONDS = 2


def calm_publications() -> list[tuple[int, bytes]]:
    """Returns each one's first host, and its body. They go round all hosts in turn."""
    dice = Random(1)
    publications = []
    for number in range(PUBLICATIONS):
        first = number * RECORDS_IN_A_PUBLICATION % HOSTS
        hosts = range(first, first + RECORDS_IN_A_PUBLICATION)
        publications.append((first, snapshot(((host, CALM) for host in hosts), dice)))
    return publications


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def match_cpu(bodies: list[bytes]) -> float:
    """Returns the seconds of `xsieve match`, less those of loading subscriptions."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "subs").write_text("\n".join(xpaths_of(range(HOSTS))))
        (folder / "all.xml").write_bytes(b"\n".join(bodies))
        (folder / "one.xml").write_bytes(bodies[0])

        def cpu_of(file: str) -> float:
            before = children_cpu()
            options = ["--split", VIEW["split"], "--key", VIEW["key"], "--count"]
            command = [str(XSIEVE), "match", "--subscriptions", "subs", *options, file]
            done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
            if done.stdout != b"0\n":
                raise SystemExit(f"unexpected: {done}")
            return children_cpu() - before

        return statistics.median(
            cpu_of("all.xml") - cpu_of("one.xml") for _ in range(5)
        )


def quiet_records() -> Rows:
    publications = calm_publications()
    records = PUBLICATIONS * RECORDS_IN_A_PUBLICATION
    filter_seconds = match_cpu([body for _, body in publications])
    rows = []
    for mode in MODES:
        with xsieve() as server:
            subscribe(server, HOSTS, NEVER, {"kind": "feed"}, mode)
            token = server.publisher()
            server.wait_until_idle()
            before = server.cpu_seconds()
            for first, body in publications:
                server.call(f"POST /views/v/publications?scope={first}", body, token)
            server.wait_until_idle()
            seconds = server.cpu_seconds() - before
        rows.append(
            [
                f"CPU for a record that changes no alert, in {mode} mode",
                (
                    f"{seconds / records * 1e6:.1f} µs; `xsieve match` "
                    f"{filter_seconds / records * 1e6:.1f} µs "
                    f"(**{seconds / filter_seconds:.1f} times**)"
                ),
            ]
        )
    return rows


async def ask_repeatedly(port: int, request: bytes, count: int) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for _ in range(count):
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        length = int(head.lower().split(b"content-length:")[1].split()[0])
        body = await reader.readexactly(length)
        if not head.startswith(b"HTTP/1.1 200"):
            raise SystemExit(f"unexpected: {head + body!r}")
    writer.close()


def microseconds_a_request(server: Server, request: str) -> float:
    async def all_clients() -> None:
        count = REQUESTS // CLIENTS
        clients = [
            ask_repeatedly(server.port, request.encode(), count) for _ in range(CLIENTS)
        ]
        await asyncio.gather(*clients)

    server.wait_until_idle()
    before = server.cpu_seconds()
    asyncio.run(all_clients())
    server.wait_until_idle()
    return (server.cpu_seconds() - before) / REQUESTS * 1e6


def lone_event() -> Rows:
    event = f'<c><h n="h1" load="{CALM}"/></c>'
    with xsieve() as server:
        subscribe(server, HOSTS, NEVER, {"kind": "feed"}, "stream")
        publication = (
            "POST /api/v1/views/v/publications HTTP/1.1\r\nHost: x\r\n"
            f"Authorization: Bearer {server.publisher()}\r\n"
            f"Content-Type: application/xml\r\nContent-Length: {len(event)}\r\n\r\n{event}"
        )
        probe = microseconds_a_request(
            server, "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"
        )
        ours = microseconds_a_request(server, publication)
    return [
        [
            f"CPU for a lone small event that matches nothing, from {CLIENTS} clients",
            f"{ours:.0f} µs; `/healthz` {probe:.0f} µs (**{ours / probe:.1f} times**)",
        ]
    ]


def settled_bytes(server: Server) -> float:
    server.wait_until_idle()
    time.sleep(SETTLING_SECONDS)
    return server.megabytes() * 1e6


def memory() -> Rows:
    count = MANY_HOSTS * len(LIMITS)
    dice = Random(1)
    with xsieve() as server:
        empty = settled_bytes(server)
        subscribe(server, MANY_HOSTS, NEVER, {"kind": "feed"})
        subscribed = settled_bytes(server)
        for first in range(0, MANY_HOSTS, 1000):
            hosts = range(first, first + 1000)
            body = snapshot(((host, BURNING) for host in hosts), dice)
            receipt = server.call(f"POST /views/v/publications?scope={first}", body)
            if receipt["opened"] != len(hosts) * len(LIMITS):
                raise SystemExit(f"unexpected: {json.dumps(receipt)}")
        alerted = settled_bytes(server)
    return [
        [
            "Memory for each of a million subscriptions, after their import",
            f"**{(subscribed - empty) / count:,.0f} B**",
        ],
        [
            "Memory for each of a million open alerts, ten to a record",
            f"**{(alerted - subscribed) / count:,.0f} B**",
        ],
    ]


if __name__ == "__main__":
    run_measures("costs", [quiet_records, lone_event, memory])
