#!/usr/bin/env python3
"""Measures the broker, beside Alertmanager where that compares, and updates the manual.

Needs Linux, Debian's prometheus-alertmanager and aiosmtpd, an otherwise idle machine, and about 3 minutes.
With arguments, runs only the measures that they name, and leaves the manual alone.
"""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from typing import Any

from aiosmtpd.controller import Controller
from fleet import NEVER, VIEW
from loopback import Receiver, Server, free_port, running, wait_until, xsieve
from page import build, publish, table

Rows = list[list[str]]
SITES, BATCH, BATCHES, CLIENTS = 10_000, 100, 1000, 4
AT_ONCE = {"interval": "0s"}


def rate(server: Server, route: str, bodies: list[bytes]) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda body: server.request(route, body), bodies))
    return len(bodies) * BATCH / (time.perf_counter() - start)


def throughput() -> Rows:
    random = Random(1)
    records = [
        (f"h{n}", f"s{random.randrange(SITES)}", random.randbytes(177).hex())
        for n in range(BATCH * BATCHES)
    ]
    batches = [
        records[start : start + BATCH] for start in range(0, len(records), BATCH)
    ]
    receiver = Receiver()
    with xsieve() as server:
        server.call("PUT /views/v", {**VIEW, "mode": "update"})
        for user in range(100):
            xpaths = [
                f"/c/h[@site = 's{site}'][@load > 5]"
                for site in range(user, SITES, 100)
            ]
            server.subscriber(
                f"u{user}",
                NEVER,
                {"kind": "webhook", "address": receiver.url},
                "v",
                xpaths,
            )
        hosts = (
            "".join(
                f'<h n="{n}" site="{site}" load="9" note="{note}"/>'
                for n, site, note in batch
            )
            for batch in batches
        )
        ours = rate(
            server,
            "POST /api/v1/views/v/publications",
            [f"<c>{batch}</c>".encode() for batch in hosts],
        )
        metrics = server.local.connection
        metrics.request("GET", "/metrics")
        if (
            f"xsieve_alerts_opened_total {len(records)}\n".encode()
            not in metrics.getresponse().read()
        ):
            raise SystemExit("not every record opened an alert")
        our_memory = server.megabytes()

    routes = [
        {"matchers": [f"site = s{site}"], "receiver": f"u{site % 100}"}
        for site in range(SITES)
    ]
    receivers = [
        {"name": f"u{user}", "webhook_configs": [{"url": receiver.url}]}
        for user in range(100)
    ]
    config = json.dumps(
        {
            "route": {"receiver": "u0", "group_wait": "1h", "routes": routes},
            "receivers": receivers,
        }
    )
    flags = "--config.file=config --storage.path=. --cluster.listen-address= --log.level=error --web.listen-address={address}"
    with running(f"prometheus-alertmanager {flags}", config) as server:
        alerts = (
            [
                {"labels": {"n": n, "site": site}, "annotations": {"note": note}}
                for n, site, note in batch
            ]
            for batch in batches
        )
        theirs = rate(
            server,
            "POST /api/v2/alerts",
            [json.dumps(batch).encode() for batch in alerts],
        )
        their_memory = server.megabytes()
    return [
        [
            "Alerts accepted a second",
            f"**{ours:,.0f}**, on disk; Alertmanager {theirs:,.0f}, in memory ({ours / theirs:.1f} times)",
        ],
        [
            "Resident memory with those 100,000 alerts open",
            f"{our_memory:.0f} MB; Alertmanager {their_memory:.0f} MB",
        ],
    ]


def told_within(
    server: Server, receiver: Receiver, rounds: int, calls: int
) -> list[float]:
    """Milliseconds from sending a publication to the last of the calls that it causes."""
    times = []
    for number in range(rounds):
        start, before = time.perf_counter(), len(receiver.arrivals)
        server.call(
            "POST /views/v/publications", f'<c><h n="h{number}" load="9"/></c>'.encode()
        )
        times.append((receiver.wait_for(before + calls) - start) * 1000)
        time.sleep(0.01)
    return sorted(times)


def latency() -> Rows:
    receiver = Receiver()
    with xsieve() as server:
        server.call("PUT /views/v", VIEW)
        server.subscriber(
            "u",
            AT_ONCE,
            {"kind": "webhook", "address": receiver.url},
            "v",
            ["//h[@load > 5]"],
        )
        times = told_within(server, receiver, 300, 1)
    return [
        [
            'Publication to webhook at `interval = "0s"`',
            f"median {times[150]:.1f} ms, 99th percentile {times[297]:.1f} ms",
        ]
    ]


def unchanged() -> Rows:
    body = f"<c>{''.join(f'<h n={str(n)!r} load={str(9)!r}/>' for n in range(10_000))}</c>".encode()
    with xsieve() as server:
        server.call("PUT /views/v", VIEW)
        server.subscriber("u", NEVER, {"kind": "feed"}, "v", ["//h[@load > 5]"])
        written = []
        for _ in range(6):
            before = server.figure("io", "wchar")
            server.call("POST /views/v/publications", body)
            written.append((server.figure("io", "wchar") - before) / 1000)
    return [
        [
            "Written for a snapshot that opens 10,000 alerts, and for the same again",
            f"{written[0]:,.0f} kB, {statistics.median(written[1:]):,.0f} kB",
        ]
    ]


def dead_receiver() -> Rows:
    medians = []
    for last in ("alive", "dead"):
        receiver = Receiver()
        with xsieve() as server:
            server.call("PUT /views/v", VIEW)
            for number, path in enumerate([last, *["alive"] * 999]):
                server.subscriber(
                    f"u{number}",
                    AT_ONCE,
                    {"kind": "webhook", "address": f"{receiver.url}/{path}"},
                    "v",
                    ["//h[@load > 5]"],
                )
            medians.append(
                statistics.median(
                    told_within(server, receiver, 7, 1000 if last == "alive" else 999)
                )
            )
    return [
        [
            "One publication to 1,000 webhooks; and with one that never answers, to the other 999",
            f"{medians[0]:,.0f} ms, {medians[1]:,.0f} ms",
        ]
    ]


class Mailbox:
    def __init__(self) -> None:
        self.sizes: dict[str, list[int]] = {}

    async def handle_DATA(self, server: object, session: object, envelope: Any) -> str:
        self.sizes.setdefault(envelope.rcpt_tos[0], []).append(len(envelope.content))
        return "250 OK"


def ganglia_host(random: Random, number: int) -> str:
    extra = '<EXTRA_DATA><EXTRA_ELEMENT NAME="GROUP" VAL="system"/><EXTRA_ELEMENT NAME="DESC" VAL="What this metric measures, at some length"/>'
    extra += '<EXTRA_ELEMENT NAME="TITLE" VAL="A metric"/></EXTRA_DATA>'
    names = [*(f"metric_{n}" for n in range(32)), "load_one"]
    metric = '<METRIC NAME="{}" VAL="{:.2f}" TYPE="float" UNITS="KB" TN="{}" TMAX="180" DMAX="0" SLOPE="both">{}</METRIC>\n'
    metrics = "".join(
        metric.format(name, random.uniform(300, 9000), random.randrange(180), extra)
        for name in names
    )
    return f'<HOST NAME="wn{number:04}.example.org" TN="2">{metrics}</HOST>'


def storm() -> Rows:
    random, mailbox, port = Random(2), Mailbox(), free_port()
    body = f"<GANGLIA_XML><CLUSTER>{''.join(ganglia_host(random, n) for n in range(5000))}</CLUSTER></GANGLIA_XML>".encode()
    smtp = Controller(mailbox, hostname="127.0.0.1", port=port)
    smtp.start()
    with (
        xsieve(
            f"[smtp]\nhost = '127.0.0.1'\nport = {port}\ntls = 'none'\nfrom = 'x@example.org'"
        ) as server,
        ThreadPoolExecutor(1) as pool,
    ):
        server.call("PUT /views/v", VIEW)
        server.call(
            "PUT /views/ganglia", {"split": "/GANGLIA_XML/CLUSTER/HOST", "key": "@NAME"}
        )
        for user in range(200):
            xpath = f"//HOST[METRIC[@NAME = 'load_one']/@VAL > {user + 1}]"
            server.subscriber(
                f"u{user}",
                AT_ONCE,
                {"kind": "email", "address": f"u{user}@example.org"},
                "ganglia",
                [xpath],
            )
        start, waits = time.perf_counter(), []
        receipt = pool.submit(server.call, "POST /views/ganglia/publications", body)
        while not receipt.done():
            asked = time.perf_counter()
            server.call(
                "POST /views/v/publications", f'<c><h n="{asked}"/></c>'.encode()
            )
            waits.append((time.perf_counter() - asked) * 1000)
            time.sleep(0.05)
        accepted = time.perf_counter() - start
        wait_until(
            lambda: (
                len(mailbox.sizes) == 200
                and not server.call("GET /deliveries?all=true&state=pending")["items"]
            )
        )
        mailed, peak = time.perf_counter() - start, server.megabytes("VmHWM")
        stored = server.stored_megabytes()
    smtp.stop()
    if receipt.result()["opened"] != 1_000_000 or any(
        len(sizes) != 1 for sizes in mailbox.sizes.values()
    ):
        raise SystemExit("the storm did not give a million alerts and one email each")
    return [
        [
            f"A storm: 5,000 hosts of {len(body) / 5e6:.0f} KB, 200 subscribers, a million alerts",
            f"accepted in **{accepted:.1f} s**; one email each, all sent after {mailed:.1f} s",
        ],
        ["Its store, and peak memory", f"{stored:.0f} MB, {peak:,.0f} MB"],
        [
            "A publication to another view meanwhile",
            f"median {statistics.median(waits):.0f} ms, longest {max(waits):,.0f} ms",
        ],
    ]


def main() -> None:
    measures = {
        measure.__name__: measure
        for measure in (throughput, latency, unchanged, dead_receiver, storm)
    }
    if sys.argv[1:]:
        for name in sys.argv[1:]:
            print(*measures[name](), sep="\n", flush=True)
        return
    build()
    publish(
        "broker",
        table(
            [
                ["Measure", "Result"],
                *(row for measure in measures.values() for row in measure()),
            ]
        ),
    )


if __name__ == "__main__":
    main()
