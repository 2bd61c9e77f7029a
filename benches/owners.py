#!/usr/bin/env python3
"""What 10,000 owners cost, beside one reader with the same records and alerts.

It needs Linux, aiosmtpd and an otherwise idle machine. With arguments, it runs only the
measures that they name, and leaves the manual alone.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from random import Random
from typing import NamedTuple

from aiosmtpd.controller import Controller
from loopback import Server, free_port, wait_until, xsieve
from page import Rows, run_measures
from trends import PACKING_SECONDS

from broker import Mailbox

OWNERS = 10_000
RECORDS = 50_000
ROUNDS = 30
# No report falls due, so what is measured ends with the alerts and notices on disk.
IN_A_LEAP_YEAR = {"schedule": "0 0 29 2 *"}
ENDED = {"name": "Ended", "view": "jobs", "xpath": "/jobs/job[state != 'RUNNING']"}

# Subscribes somebody, and takes the profile that they are to have.
Subscribe = Callable[[Server, dict[str, str]], None]


class Cost(NamedTuple):
    """The broker's CPU for a publication.

    The history is packed in bursts, which the median leaves out and the mean has.
    """

    median_seconds: float
    mean_seconds: float


def job(number: int, state: str) -> str:
    return (
        f"<job><id>{number}</id><user>u{number % OWNERS}</user><name>fit{number}</name>"
        f"<state>{state}</state><queue>batch</queue><cores>4</cores>"
        f"<started>{1790000000 + number}</started><node>wn{number % 500}</node></job>"
    )


def publications(mode: str) -> Iterator[bytes]:
    """In each, a fifth of the jobs have ended. The next has new jobs in their place."""
    dice = Random(1)
    numbers = list(range(RECORDS))
    while True:
        ended = set(dice.sample(range(RECORDS), RECORDS // 5))
        jobs = [
            job(number, "COMPLETED" if place in ended else "RUNNING")
            for place, number in enumerate(numbers)
        ]
        yield f"<jobs>{''.join(jobs)}</jobs>".encode()
        for place in ended if mode == "snapshot" else range(RECORDS):
            numbers[place] += RECORDS


@contextmanager
def site(mode: str, mailbox: Mailbox) -> Iterator[Server]:
    smtp = Controller(mailbox, hostname="127.0.0.1", port=free_port())
    smtp.start()
    config = (
        f"[smtp]\nhost = '127.0.0.1'\nport = {smtp.port}\ntls = 'none'\n"
        "from = 'x@example.org'\n"
        f"[accounts]\nemail = '{{name}}@example.org'\nnew_per_hour = {OWNERS}"
    )
    view = {"mode": mode, "split": "/jobs/job", "key": "id", "belongs_to": "user"}
    with xsieve(config) as server:
        server.call("PUT /views/jobs", view | {"readers": []})
        yield server
    smtp.stop()


def one_reader(server: Server, profile: dict[str, str]) -> None:
    email = {"kind": "email", "address": "reader@example.org"}
    server.subscriber("reader", profile, email, "jobs", [ENDED["xpath"]])


def add_owners(server: Server, profile: dict[str, str]) -> list[str]:
    tokens = []
    for number in range(OWNERS):
        token = server.call("POST /users", {"name": f"u{number}"})["token"]
        server.call("PATCH /me", profile, token)
        tokens.append(token)
    return tokens


def one_for_all_owners(server: Server, profile: dict[str, str]) -> None:
    add_owners(server, profile)
    server.call("POST /subscriptions", ENDED | {"audience": "owners"})


def one_for_each_owner(server: Server, profile: dict[str, str]) -> None:
    for token in add_owners(server, profile):
        [channel] = server.call("GET /channels", None, token)["items"]
        server.call("POST /subscriptions", ENDED | {"channels": [channel["id"]]}, token)


def cost_of(mode: str, subscribe: Subscribe) -> Cost:
    with site(mode, Mailbox()) as server:
        subscribe(server, IN_A_LEAP_YEAR)
        server.wait_until_idle()
        at_first = server.cpu_seconds()
        rounds = []
        for body in islice(publications(mode), ROUNDS):
            before = server.cpu_seconds()
            receipt = server.call("POST /views/jobs/publications", body)
            if receipt["opened"] != RECORDS // 5:
                raise SystemExit(f"the alerts are not the same: {receipt}")
            server.wait_until_idle()
            rounds.append(server.cpu_seconds() - before)
        time.sleep(PACKING_SECONDS)
        server.wait_until_idle()
        in_all = server.cpu_seconds() - at_first
        return Cost(statistics.median(rounds), in_all / ROUNDS)


def compared(owners: float, reader: float) -> str:
    ratio = f"**{owners / reader:.2f} times**"
    return f"{owners * 1000:.0f} ms against {reader * 1000:.0f} ({ratio})"


def alerts() -> Rows:
    rows = []
    for mode in ["snapshot", "stream"]:
        reader = cost_of(mode, one_reader)
        for name, subscribe in [
            ("one subscription for all owners", one_for_all_owners),
            ("a subscription of each owner's own", one_for_each_owner),
        ]:
            owners = cost_of(mode, subscribe)
            median = compared(owners.median_seconds, reader.median_seconds)
            mean = compared(owners.mean_seconds, reader.mean_seconds)
            rows.append([f"A {mode}; {name}", f"median {median}; mean {mean}"])
    return rows


def first_mail() -> Rows:
    mailbox = Mailbox()
    jobs = "".join(job(number, "COMPLETED") for number in range(OWNERS))
    with site("stream", mailbox) as server:
        server.call("POST /subscriptions", ENDED | {"audience": "owners"})
        cpu_before = server.cpu_seconds()
        start = time.perf_counter()
        server.call("POST /views/jobs/publications", f"<jobs>{jobs}</jobs>".encode())
        wait_until(lambda: len(mailbox.sizes) == OWNERS, seconds=600)
        seconds = time.perf_counter() - start
        server.wait_until_idle()
        cpu = server.cpu_seconds() - cpu_before
        megabytes = server.megabytes("VmHWM")
    if any(len(sizes) != 1 for sizes in mailbox.sizes.values()):
        raise SystemExit("somebody got more than one email")
    result = (
        f"{seconds:.0f} s; {cpu / OWNERS * 1000:.1f} ms of CPU each, "
        f"and a peak of {megabytes:.0f} MB"
    )
    return [["10,000 people get an account and their first email", result]]


if __name__ == "__main__":
    run_measures("owners", [alerts, first_mail])
