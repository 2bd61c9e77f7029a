#!/usr/bin/env python3
"""Measures the broker, beside Alertmanager where that compares, and updates the manual.

It needs Linux, Debian's prometheus-alertmanager and aiosmtpd, an otherwise idle
machine, and about 3 minutes. With arguments, it runs only the measures that they name,
and leaves the manual alone.
"""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from typing import Any

from aiosmtpd.controller import Controller
from fleet import NEVER, VIEW
from loopback import ADMIN, Receiver, Server, free_port, running, wait_until, xsieve
from page import Rows, run_measures

# A record has a name, a site and a note.
Batch = list[tuple[str, str, str]]
SITES = 10_000
BATCH = 100
BATCHES = 1000
CLIENTS = 4
AT_ONCE = {"interval": "0s"}


def send_all(server: Server, route: str, bodies: list[bytes], token: str) -> None:
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda body: server.request(route, body, token), bodies))


def wait_for_all_hosts(receiver: Receiver) -> None:
    wait_until(lambda: len(receiver.hosts) == BATCH * BATCHES, seconds=600)


def make_batches() -> list[Batch]:
    random = Random(1)
    records = []
    for number in range(BATCH * BATCHES):
        site = f"s{random.randrange(SITES)}"
        note = random.randbytes(177).hex()
        records.append((f"h{number}", site, note))
    return [records[start : start + BATCH] for start in range(0, len(records), BATCH)]


def as_publication(batch: Batch) -> bytes:
    hosts = "".join(
        f'<h n="{name}" site="{site}" load="9" note="{note}"/>'
        for name, site, note in batch
    )
    return f"<c>{hosts}</c>".encode()


def as_alerts(batch: Batch) -> bytes:
    alerts = [
        {"labels": {"n": name, "site": site}, "annotations": {"note": note}}
        for name, site, note in batch
    ]
    return json.dumps(alerts).encode()


def xsieve_throughput(batches: list[Batch], delivers: bool) -> tuple[float, float]:
    """Returns the alerts a second, and the megabytes resident afterwards."""
    receiver = Receiver()
    with xsieve() as server:
        server.call("PUT /views/v", {**VIEW, "mode": "update"})
        webhook = {"kind": "webhook", "address": f"{receiver.url}/hosts"}
        profile = {"interval": "1s"} if delivers else NEVER
        for user in range(100):
            sites = range(user, SITES, 100)
            xpaths = [f"/c/h[@site = 's{site}'][@load > 5]" for site in sites]
            server.subscriber(f"u{user}", profile, webhook, "v", xpaths)
        token = server.publisher()
        bodies = [as_publication(batch) for batch in batches]

        start = time.perf_counter()
        send_all(server, "POST /api/v1/views/v/publications", bodies, token)
        if delivers:
            wait_for_all_hosts(receiver)
        seconds = server.wait_until_idle() - start

        metrics = server.exchange("GET /metrics", None, "text/plain", ADMIN)
        if f"xsieve_alerts_opened_total {BATCH * BATCHES}\n".encode() not in metrics:
            raise SystemExit("not every record opened an alert")
        return BATCH * BATCHES / seconds, server.megabytes()


def alertmanager_throughput(
    batches: list[Batch], delivers: bool
) -> tuple[float, float]:
    """Returns the alerts a second, and the megabytes resident afterwards."""
    receiver = Receiver()
    routes = [
        {"matchers": [f"site = s{site}"], "receiver": f"u{site % 100}"}
        for site in range(SITES)
    ]
    receivers = [
        {"name": f"u{user}", "webhook_configs": [{"url": f"{receiver.url}/hosts"}]}
        for user in range(100)
    ]
    timing = (
        {"group_wait": "1s", "group_interval": "1s"}
        if delivers
        else {"group_wait": "1h"}
    )
    config = {
        "route": {"receiver": "u0", "routes": routes, **timing},
        "receivers": receivers,
    }
    flags = (
        "--config.file=config --storage.path=. --cluster.listen-address= "
        "--log.level=error --web.listen-address={address}"
    )
    with running(f"prometheus-alertmanager {flags}", json.dumps(config)) as server:
        bodies = [as_alerts(batch) for batch in batches]
        start = time.perf_counter()
        send_all(server, "POST /api/v2/alerts", bodies, ADMIN)
        if delivers:
            wait_for_all_hosts(receiver)
        # It is given no time to become idle, as its groups' timers keep it busy.
        seconds = time.perf_counter() - start
        return BATCH * BATCHES / seconds, server.megabytes()


def compared(ours: float, theirs: float) -> str:
    return (
        f"**{ours:,.0f}**, on disk; Alertmanager {theirs:,.0f}, "
        f"in memory (**{ours / theirs:.1f} times**)"
    )


def throughput() -> Rows:
    batches = make_batches()
    ours, our_memory = xsieve_throughput(batches, delivers=False)
    theirs, their_memory = alertmanager_throughput(batches, delivers=False)
    return [
        ["Alerts accepted a second", compared(ours, theirs)],
        [
            "Resident memory with those 100,000 alerts open",
            f"{our_memory:.0f} MB; Alertmanager {their_memory:.0f} MB",
        ],
    ]


def delivery() -> Rows:
    batches = make_batches()
    ours, _ = xsieve_throughput(batches, delivers=True)
    theirs, _ = alertmanager_throughput(batches, delivers=True)
    return [["Alerts accepted and delivered a second", compared(ours, theirs)]]


def told_within(
    server: Server, receiver: Receiver, rounds: int, calls: int
) -> list[float]:
    """Returns the milliseconds from each publication to the last call it causes."""
    times = []
    for number in range(rounds):
        start = time.perf_counter()
        before = len(receiver.arrivals)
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
        webhook = {"kind": "webhook", "address": receiver.url}
        server.subscriber("u", AT_ONCE, webhook, "v", ["//h[@load > 5]"])
        times = told_within(server, receiver, 300, 1)
    return [
        [
            'Publication to webhook at `interval = "0s"`',
            f"median {times[150]:.1f} ms, 99th percentile {times[297]:.1f} ms",
        ]
    ]


def unchanged() -> Rows:
    hosts = "".join(f"<h n='{number}' load='9'/>" for number in range(10_000))
    body = f"<c>{hosts}</c>".encode()
    with xsieve() as server:
        server.call("PUT /views/v", VIEW)
        server.subscriber("u", NEVER, {"kind": "feed"}, "v", ["//h[@load > 5]"])
        written = []
        for _ in range(6):
            before = server.figure("io", "wchar")
            server.call("POST /views/v/publications", body)
            server.wait_until_idle()
            written.append((server.figure("io", "wchar") - before) / 1000)
    return [
        [
            "Written for a snapshot that opens 10,000 alerts, and for the same again",
            f"{written[0]:,.0f} kB, {statistics.median(written[1:]):,.0f} kB",
        ]
    ]


def dead_receiver() -> Rows:
    medians = []
    for first_path in ("alive", "dead"):
        receiver = Receiver()
        with xsieve() as server:
            server.call("PUT /views/v", VIEW)
            paths = [first_path] + ["alive"] * 999
            for number, path in enumerate(paths):
                webhook = {"kind": "webhook", "address": f"{receiver.url}/{path}"}
                server.subscriber(
                    f"u{number}", AT_ONCE, webhook, "v", ["//h[@load > 5]"]
                )
            times = told_within(server, receiver, 7, paths.count("alive"))
            medians.append(statistics.median(times))
    return [
        [
            (
                "One publication to 1,000 webhooks; and with one that never answers, "
                "to the other 999"
            ),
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
    extra = (
        "<EXTRA_DATA>"
        '<EXTRA_ELEMENT NAME="GROUP" VAL="system"/>'
        '<EXTRA_ELEMENT NAME="DESC" VAL="What this metric measures, at some length"/>'
        '<EXTRA_ELEMENT NAME="TITLE" VAL="A metric"/>'
        "</EXTRA_DATA>"
    )
    names = [f"metric_{n}" for n in range(32)] + ["load_one"]
    metrics = ""
    for name in names:
        value = random.uniform(300, 9000)
        age = random.randrange(180)
        metrics += (
            f'<METRIC NAME="{name}" VAL="{value:.2f}" TYPE="float" UNITS="KB" '
            f'TN="{age}" TMAX="180" DMAX="0" SLOPE="both">{extra}</METRIC>\n'
        )
    return f'<HOST NAME="wn{number:04}.example.org" TN="2">{metrics}</HOST>'


def ganglia_cluster(random: Random) -> bytes:
    hosts = "".join(ganglia_host(random, number) for number in range(5000))
    return f"<GANGLIA_XML><CLUSTER>{hosts}</CLUSTER></GANGLIA_XML>".encode()


def storm() -> Rows:
    random = Random(2)
    mailbox = Mailbox()
    port = free_port()
    body = ganglia_cluster(random)
    smtp = Controller(mailbox, hostname="127.0.0.1", port=port)
    smtp.start()
    config = (
        "[smtp]\n"
        "host = '127.0.0.1'\n"
        f"port = {port}\n"
        "tls = 'none'\n"
        "from = 'x@example.org'"
    )
    with xsieve(config) as server, ThreadPoolExecutor(1) as pool:

        def all_is_mailed() -> bool:
            if len(mailbox.sizes) != 200:
                return False
            return not server.call("GET /deliveries?all=true&state=pending")["items"]

        server.call("PUT /views/v", VIEW)
        server.call(
            "PUT /views/ganglia", {"split": "/GANGLIA_XML/CLUSTER/HOST", "key": "@NAME"}
        )
        for user in range(200):
            xpath = f"//HOST[METRIC[@NAME = 'load_one']/@VAL > {user + 1}]"
            email = {"kind": "email", "address": f"u{user}@example.org"}
            server.subscriber(f"u{user}", AT_ONCE, email, "ganglia", [xpath])
        start = time.perf_counter()
        waits = []
        receipt = pool.submit(server.call, "POST /views/ganglia/publications", body)
        while not receipt.done():
            asked = time.perf_counter()
            server.call(
                "POST /views/v/publications", f'<c><h n="{asked}"/></c>'.encode()
            )
            waits.append((time.perf_counter() - asked) * 1000)
            time.sleep(0.05)
        accepted = time.perf_counter() - start
        wait_until(all_is_mailed)
        mailed = server.wait_until_idle() - start
        peak = server.megabytes("VmHWM")
        stored = server.stored_megabytes()
    smtp.stop()
    one_email_each = all(len(sizes) == 1 for sizes in mailbox.sizes.values())
    if receipt.result()["opened"] != 1_000_000 or not one_email_each:
        raise SystemExit("the storm did not give a million alerts and one email each")
    return [
        [
            (
                f"A storm: 5,000 hosts of {len(body) / 5e6:.0f} KB, 200 subscribers, "
                "a million alerts"
            ),
            (
                f"accepted in {accepted:.1f} s; one email each, "
                f"all sent and idle after **{mailed:.1f} s**"
            ),
        ],
        ["Its store, and peak memory", f"{stored:.0f} MB, {peak:,.0f} MB"],
        [
            "A publication to another view meanwhile",
            f"median {statistics.median(waits):.0f} ms, longest {max(waits):,.0f} ms",
        ],
    ]


if __name__ == "__main__":
    run_measures(
        "broker", [throughput, delivery, latency, unchanged, dead_receiver, storm]
    )
