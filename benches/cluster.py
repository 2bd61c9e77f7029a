"""One, two and three nodes on PostgreSQL; what a large site would need; and a hop between two sites.

Its argument is the URL of a PostgreSQL server on this machine, without a database, where it may make one. Needs
nats-server.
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

SITES, SIZE, ROUNDS, CLIENTS = 100, 100, 12, 6
WANTED = 100_000 / 60


class Cost(NamedTuple):
    """For one host."""

    seconds: float
    in_nodes: float
    in_database: float
    logged_bytes: float


def processor_seconds(program: str) -> float:
    """Of all processes of this name, and of their children that have ended."""
    ticks = 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, figures = file.read_text().rsplit(")", 1)
            ticks += (
                sum(map(int, figures.split()[11:15]))
                if name.endswith(f"({program}")
                else 0
            )
    return ticks / os.sysconf("SC_CLK_TCK")


def cost(url: str, nodes: list[Server], changing: int) -> Cost:
    """Each site's snapshots go to one node after another. In each, `changing` hosts open an alert or end one."""
    dice, db = Random(changing), psycopg.connect(url, autocommit=True)

    def body(site: int, turn: int) -> bytes:
        is_busy = turn % 2 == 0
        return snapshot(
            (
                (site * SIZE + n, BUSY if is_busy and n < changing else CALM)
                for n in range(SIZE)
            ),
            dice,
        )

    def counters() -> list[float]:
        [(logged,)] = db.execute("SELECT pg_current_wal_lsn() - '0/0'").fetchall()
        return [
            time.perf_counter(),
            processor_seconds("xsieve"),
            processor_seconds("postgres"),
            float(logged),
        ]

    bodies = [[body(site, turn) for site in range(SITES)] for turn in range(ROUNDS)]

    def client(first: int) -> int:
        return sum(
            nodes[(site + turn) % len(nodes)].call(
                f"POST /views/v/publications?scope=s{site}", own[site]
            )["opened"]
            for turn, own in enumerate(bodies)
            for site in range(first, SITES, CLIENTS)
        )

    before = counters()
    with ThreadPoolExecutor(CLIENTS) as pool:
        if sum(pool.map(client, range(CLIENTS))) != changing * SITES * ROUNDS // 2:
            raise SystemExit("the alerts are not those expected")
    return Cost(
        *(
            (now - then) / (SITES * SIZE * ROUNDS)
            for now, then in zip(counters(), before, strict=True)
        )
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
        return cost(url, nodes, 1), cost(url, nodes, SIZE)


def hop() -> str:
    with (
        tempfile.TemporaryDirectory() as folder,
        running(
            "/usr/sbin/nats-server -js -sd . -a 127.0.0.1 -p {port} -l log", ""
        ) as nats,
        ExitStack() as stack,
    ):
        key = subprocess.check_output(
            [XSIEVE, "site-key", f"{folder}/key"], text=True
        ).strip()
        links = {
            "north": f"signing_key.file = '{folder}/key'\n[[nats.export]]\nview = 'v'",
            "south": f"[[nats.import]]\nview = 'v'\nsite = 'north'\npublic_keys = ['{key}']",
        }
        common = (
            f"[[view]]\nname = 'v'\nsplit = '{VIEW['split']}'\nkey = '{VIEW['key']}'\n"
        )
        common += f"[nats]\nurl = 'nats://127.0.0.1:{nats.port}'\ntls = 'none'\n"
        sites = [
            stack.enter_context(xsieve(f"{common}site = '{name}'\n{link}"))
            for name, link in links.items()
        ]
        near, far, dice, times = Receiver(), Receiver(), Random(3), []
        for site, receiver in zip(sites, (near, far), strict=True):
            site.subscriber(
                "u",
                {"interval": "0s"},
                {"kind": "webhook", "address": receiver.url},
                "v",
                ["//h[@load > 1]"],
            )
        for number in range(1, 201):
            body = snapshot(
                ((n, BUSY if n == number % SIZE else CALM) for n in range(SIZE)), dice
            )
            start = time.perf_counter()
            sites[0].call("POST /views/v/publications", body)
            times.append([1000 * (own.wait_for(number) - start) for own in (near, far)])
            time.sleep(0.02)
    here, there = (statistics.median(own) for own in zip(*times, strict=True))
    return (
        f"A snapshot reaches a webhook at its own site in a median {here:.1f} ms, and at a site that imports it in "
        f"{there:.1f} ms: a hop adds **{there - here:.1f} ms**.\n"
    )


def main(server: str) -> None:
    build()
    costs = {count: throughput(server, count) for count in (1, 2, 3)}
    rates = [
        [str(count), *(f"{1 / own.seconds:,.0f}" for own in both)]
        for count, both in costs.items()
    ]
    publish(
        "nodes",
        table([["Nodes", "Hosts a second, 1% changing", "All changing"], *rates])
        + f"\n{hop()}",
    )
    needs = [
        ["Estimate", "1% changing", "All changing"],
        [
            "Cores in the nodes, together",
            *(f"{WANTED * own.in_nodes:.2f}" for own in costs[3]),
        ],
        [
            "Cores in PostgreSQL",
            *(f"{WANTED * own.in_database:.2f}" for own in costs[3]),
        ],
        [
            "PostgreSQL's log, MB a second",
            *(f"{WANTED * own.logged_bytes / 1e6:.1f}" for own in costs[3]),
        ],
    ]
    publish("estimate", table(needs))


if __name__ == "__main__":
    main(sys.argv[1])
