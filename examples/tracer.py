"""Publishes a program's trace to xsieve, with nothing but the standard library.

The parent calls `start_trace` once, and gives the producer's id to each process, which
makes a `Tracer` of it. Both read XSIEVE_URL, and XSIEVE_TOKEN or XSIEVE_ADMIN_TOKEN.
"""

import itertools
import json
import os
import socket
import sys
import threading
import time
import urllib.error
import urllib.request
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from typing import Any, Self

URL = os.environ.get("XSIEVE_URL", "http://127.0.0.1:8480").rstrip("/")
TABLES = ["TraceProcess", "TraceBlock", "TraceMessage", "TraceEvent"]

SEND_EVERY_SECONDS = 0.5
SIGN_OF_LIFE_SECONDS = 60
ROWS_A_BATCH = 1000
# While the broker is away, a table's oldest rows give way to new ones beyond this.
MOST_WAITING_ROWS = 100_000

Row = dict[str, Any]


class TraceError(Exception):
    """The broker refused a call."""


class BrokerAway(TraceError):
    """The broker could not take a call now, but may later."""


def post(path: str, body: Row) -> Any:
    request = urllib.request.Request(f"{URL}/api/v1{path}", json.dumps(body).encode())
    token = os.environ.get("XSIEVE_TOKEN") or os.environ.get("XSIEVE_ADMIN_TOKEN", "")
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        with urllib.request.urlopen(request, timeout=10) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        cause = f"{URL} answered {error.code}: {error.read().decode(errors='replace')}"
        if error.code == 429 or error.code >= 500:
            raise BrokerAway(cause) from error
        raise TraceError(cause) from error
    except (OSError, HTTPException) as error:
        raise BrokerAway(f"{URL} cannot be reached: {error}") from error


def start_trace(name: str) -> str:
    """Returns the id of the producer that takes the new trace's rows."""
    return str(post("/traces", {"name": name})["producer"])


class Tracer:
    """One process's part of a trace, which lasts for a `with` statement.

    A thread sends the rows, so the program does not wait for the broker, and does not
    fail with it. A row that is sent twice does no harm, as its key is the same.
    """

    def __init__(self, producer: str, process: str, name: str) -> None:
        self.producer = producer
        self.process = process
        self.numbers = itertools.count(1)
        self.waiting: dict[str, deque[Row]] = {table: deque() for table in TABLES}
        self.lost_rows = 0
        self.last_error = ""
        self.lock = threading.Lock()
        self.has_ended = threading.Event()
        self.sender = threading.Thread(target=self.keep_sending, daemon=True)
        self.own_row = {
            "Name": name,
            "Host": socket.gethostname(),
            "Started": time.time(),
        }

    def __enter__(self) -> Self:
        self.add("TraceProcess", self.own_row)
        self.sender.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.has_ended.set()
        self.sender.join()
        self.add("TraceProcess", {**self.own_row, "Ended": time.time()})
        self.send_all()

        lost = self.lost_rows + sum(len(rows) for rows in self.waiting.values())
        if lost:
            print(f"{lost} rows are not traced: {self.last_error}", file=sys.stderr)

    @contextmanager
    def block(self, region: str, detail: str | None = None) -> Iterator[None]:
        """The block is published as it begins too, so it can be seen while it runs."""
        row = {
            "Block": next(self.numbers),
            "Region": region,
            "Started": time.time(),
            "Detail": detail,
        }
        self.add("TraceBlock", row)
        try:
            yield
        finally:
            self.add("TraceBlock", {**row, "Ended": time.time()})

    def event(self, name: str, detail: str | None = None) -> None:
        row = {
            "Event": next(self.numbers),
            "Name": name,
            "Occurred": time.time(),
            "Detail": detail,
        }
        self.add("TraceEvent", row)

    def sent(self, message: str, name: str) -> None:
        """`message` is an id that the receiver knows too, and no other message has."""
        self.add_side_of_message(message, "send", name)

    def received(self, message: str, name: str) -> None:
        self.add_side_of_message(message, "receive", name)

    def add_side_of_message(self, message: str, side: str, name: str) -> None:
        row = {"Message": message, "Side": side, "Name": name, "Occurred": time.time()}
        self.add("TraceMessage", row)

    def add(self, table: str, row: Row) -> None:
        with self.lock:
            rows = self.waiting[table]
            rows.append({**row, "Process": self.process})
            if len(rows) > MOST_WAITING_ROWS:
                rows.popleft()
                self.lost_rows += 1

    def keep_sending(self) -> None:
        alive_at = time.monotonic()
        while not self.has_ended.wait(SEND_EVERY_SECONDS):
            if time.monotonic() - alive_at > SIGN_OF_LIFE_SECONDS:
                alive_at = time.monotonic()
                self.add("TraceProcess", self.own_row)
            self.send_all()

    def send_all(self) -> None:
        try:
            for table, rows in self.waiting.items():
                for _ in range(0, len(rows), ROWS_A_BATCH):
                    self.send_batch(table)
        except BrokerAway as error:
            self.last_error = str(error)

    def send_batch(self, table: str) -> None:
        rows = self.waiting[table]
        with self.lock:
            batch = [rows.popleft() for _ in range(min(len(rows), ROWS_A_BATCH))]
        try:
            post(f"/producers/{self.producer}/rows", {"table": table, "rows": batch})
        except BrokerAway:
            with self.lock:
                rows.extendleft(reversed(batch))
            raise
        except TraceError as error:
            self.last_error = str(error)
            with self.lock:
                self.lost_rows += len(batch)
