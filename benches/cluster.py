"""One to three nodes on PostgreSQL, a large site's needs, and a hop between sites.

Its argument is the URL of a PostgreSQL server on this machine, without a database,
where it may make one. It needs nats-server.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import psycopg
from fleet import BUSY, CALM, NEVER, VIEW, snapshot, subscribe
from loopback import Receiver, Server, running, xsieve
from page import XSIEVE, build, publish, table

SITES = 100
SIZE = 100
ROUNDS = 12
CLIENTS = 6
WANTED = 100_000 / 60


class Cost(NamedTuple):
    """What was spent, either so far or on one host."""

    seconds: float
    in_nodes: float
    in_database: float
    logged_bytes: float


def processor_seconds(program: str) -> float:
    """Adds up all processes of this name, and their children that have ended."""
    ticks = 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, figures = file.read_text().rsplit(")", 1)
            if name.endswith(f"({program}"):
                # These fields are utime, stime, cutime and cstime.
                ticks += sum(int(figure) for figure in figures.split()[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def cost(url: str, nodes: list[Server], changing: int) -> Cost:
    """Sends each site's snapshots to one node after another.

    In each snapshot, `changing` hosts open an alert or end one.
    """
    dice = Random(changing)
    db = psycopg.connect(url, autocommit=True)

    def body(site: int, turn: int) -> bytes:
        is_busy = turn % 2 == 0
        loads = []
        for host in range(SIZE):
            load = BUSY if is_busy and host < changing else CALM
            loads.append((site * SIZE + host, load))
        return snapshot(loads, dice)

    def counters() -> Cost:
        [(logged,)] = db.execute("SELECT pg_current_wal_lsn() - '0/0'").fetchall()
        return Cost(
            seconds=time.perf_counter(),
            in_nodes=processor_seconds("xsieve"),
            in_database=processor_seconds("postgres"),
            logged_bytes=float(logged),
        )

    rounds = []
    for turn in range(ROUNDS):
        rounds.append([body(site, turn) for site in range(SITES)])

    def client(first_site: int) -> int:
        opened = 0
        for turn, bodies in enumerate(rounds):
            for site in range(first_site, SITES, CLIENTS):
                node = nodes[(site + turn) % len(nodes)]
                route = f"POST /views/v/publications?scope=s{site}"
                opened += node.call(route, bodies[site])["opened"]
        return opened

    before = counters()
    with ThreadPoolExecutor(CLIENTS) as pool:
        opened = sum(pool.map(client, range(CLIENTS)))
        if opened != changing * SITES * ROUNDS // 2:
            raise SystemExit("the alerts are not those expected")
    after = counters()
    hosts = SITES * SIZE * ROUNDS
    return Cost(
        seconds=(after.seconds - before.seconds) / hosts,
        in_nodes=(after.in_nodes - before.in_nodes) / hosts,
        in_database=(after.in_database - before.in_database) / hosts,
        logged_bytes=(after.logged_bytes - before.logged_bytes) / hosts,
    )


def throughput(server: str, count: int) -> tuple[Cost, Cost]:
    url = f"{server}/xsieve_benchmark"
    with psycopg.connect(server, autocommit=True) as db, ExitStack() as stack:
        db.execute("CREATE DATABASE xsieve_benchmark")
        stack.callback(db.execute, "DROP DATABASE xsieve_benchmark WITH (FORCE)")
        nodes = [
            stack.enter_context(xsieve(f"database = '{url}'")) for _ in range(count)
        ]
        subscribe(nodes[0], SITES * SIZE, NEVER, {"kind": "feed"})
        cost(url, nodes, 0)
        few_changing = cost(url, nodes, 1)
        all_changing = cost(url, nodes, SIZE)
        return few_changing, all_changing


def hop() -> str:
    nats_command = "/usr/sbin/nats-server -js -sd . -a 127.0.0.1 -p {port} -l log"
    with (
        tempfile.TemporaryDirectory() as folder,
        running(nats_command, "") as nats,
        ExitStack() as stack,
    ):
        make_key = [str(XSIEVE), "site-key", f"{folder}/key"]
        key = subprocess.check_output(make_key, text=True).strip()
        common = (
            "[[view]]\n"
            "name = 'v'\n"
            f"split = '{VIEW['split']}'\n"
            f"key = '{VIEW['key']}'\n"
            "[nats]\n"
            f"url = 'nats://127.0.0.1:{nats.port}'\n"
            "tls = 'none'\n"
        )
        exporting = (
            "site = 'north'\n"
            f"signing_key.file = '{folder}/key'\n"
            "[[nats.export]]\n"
            "view = 'v'"
        )
        importing = (
            "site = 'south'\n"
            "[[nats.import]]\n"
            "view = 'v'\n"
            "site = 'north'\n"
            f"public_keys = ['{key}']"
        )
        north = stack.enter_context(xsieve(common + exporting))
        south = stack.enter_context(xsieve(common + importing))
        near = Receiver()
        far = Receiver()
        for site, receiver in ((north, near), (south, far)):
            webhook = {"kind": "webhook", "address": receiver.url}
            site.subscriber("u", {"interval": "0s"}, webhook, "v", ["//h[@load > 1]"])

        dice = Random(3)
        near_times = []
        far_times = []
        for number in range(1, 201):
            busy_host = number % SIZE
            loads = [(n, BUSY if n == busy_host else CALM) for n in range(SIZE)]
            body = snapshot(loads, dice)
            start = time.perf_counter()
            north.call("POST /views/v/publications", body)
            near_times.append(1000 * (near.wait_for(number) - start))
            far_times.append(1000 * (far.wait_for(number) - start))
            time.sleep(0.02)
    here = statistics.median(near_times)
    there = statistics.median(far_times)
    return (
        f"A snapshot reaches a webhook at its own site in a median {here:.1f} ms, "
        f"and at a site that imports it in {there:.1f} ms: "
        f"a hop adds **{there - here:.1f} ms**.\n"
    )


def main(server: str) -> None:
    build()
    costs = {count: throughput(server, count) for count in (1, 2, 3)}
    rates = [["Nodes", "Hosts a second, 1% changing", "All changing"]]
    for count, both in costs.items():
        per_second = [f"{1 / host.seconds:,.0f}" for host in both]
        rates.append([str(count), *per_second])
    publish("nodes", f"{table(rates)}\n{hop()}")

    in_nodes = [f"{WANTED * host.in_nodes:.2f}" for host in costs[3]]
    in_database = [f"{WANTED * host.in_database:.2f}" for host in costs[3]]
    logged = [f"{WANTED * host.logged_bytes / 1e6:.1f}" for host in costs[3]]
    needs = [
        ["Estimate", "1% changing", "All changing"],
        ["Cores in the nodes, together", *in_nodes],
        ["Cores in PostgreSQL", *in_database],
        ["PostgreSQL's log, MB a second", *logged],
    ]
    publish("estimate", table(needs))


if __name__ == "__main__":
    main(sys.argv[1])
