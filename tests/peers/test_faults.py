"""A store that fails, backups, shutdown, and more load than there is room for."""

import gzip
import resource
import socket
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest
import requests
from brokers import ADMIN, LOOPBACK, run
from loopback import QuietHandler, eventually, is_listening, serving

QUIET = "watch_host = false\n"


def stream(broker):
    broker.subscribe({"kind": "feed"})
    broker.ok("PATCH /views/v", {"mode": "stream"})
    return broker


def publish(broker, key, padding=""):
    return broker.call(
        "POST /views/v/publications",
        f'<c><h n="{key}" load="9">{padding}</h></c>'.encode(),
    )


def keys(broker):
    return [own["key"] for own in broker.alerts()]


def refusal(response, status):
    assert response.status_code == status and response.headers["Retry-After"], (
        response.text
    )
    return response.json()["detail"]


def store_of(broker):
    return broker.folder / "xsieve-data/xsieve.db"


def stop(broker):
    broker.process.terminate()
    assert broker.process.wait(30) == 0


def test_a_full_disk_refuses_publications_until_there_is_room(start):
    broker = stream(start(QUIET))
    broker.kill()
    # Python ignores SIGXFSZ, so then a write beyond the limit fails as on a full disk.
    broker.start(restore_signals=False, stderr=subprocess.DEVNULL)
    resource.prlimit(
        broker.process.pid, resource.RLIMIT_FSIZE, (2 << 20, resource.RLIM_INFINITY)
    )
    last, response = next(
        (key, own) for key in range(1000) if not (own := publish(broker, key)).ok
    )
    assert "disk of the data folder has room" in refusal(response, 503) and last > 0
    resource.prlimit(
        broker.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2
    )
    assert publish(broker, "after").ok
    broker.kill()
    broker.start()
    assert keys(broker) == [*map(str, range(last)), "after"]
    eventually(
        lambda: sum(own["items"] for own in broker.items("/deliveries")) == last + 1
    )


def test_a_locked_store_is_named_and_loses_nothing(start):
    broker = stream(start(QUIET))
    publish(broker, "before")
    with closing(
        sqlite3.connect(store_of(broker), isolation_level=None, timeout=30)
    ) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "another program is writing" in refusal(publish(broker, "during"), 503)
        assert keys(broker) == ["before"]
    assert publish(broker, "after").ok and keys(broker) == ["before", "after"]


@pytest.mark.parametrize("fault", ["damaged", "newer xsieve"])
def test_a_store_that_cannot_be_used_is_refused_untouched(start, fault):
    stop(broker := stream(start(QUIET)))
    if fault == "damaged":
        store_of(broker).write_bytes(b"x" * 200 + store_of(broker).read_bytes()[200:])
    else:
        with closing(sqlite3.connect(store_of(broker), isolation_level=None)) as store:
            store.execute(
                "INSERT INTO migrations SELECT max(number) + 1 FROM migrations"
            )
    before = store_of(broker).read_bytes()
    assert fault in run("serve", "--listen", "127.0.0.1:0", cwd=broker.folder).stderr
    assert (
        "is no backup"
        in run("restore", store_of(broker), "--data", "new", cwd=broker.folder).stderr
    )
    assert (
        store_of(broker).read_bytes() == before and not (broker.folder / "new").exists()
    )


@pytest.mark.parametrize("is_cluster", [False, True], ids=["sqlite", "postgresql"])
def test_a_backup_under_load_restores_into_either_database(
    start, postgres, tmp_path, is_cluster
):
    broker = stream(start(QUIET + f"database = '{postgres.url}'\n" * is_cluster))
    acknowledged, done, file = [], threading.Event(), tmp_path / "backup.db"

    def load():
        while not done.is_set():
            assert publish(broker, len(acknowledged)).ok
            acknowledged.append(str(len(acknowledged)))

    with ThreadPoolExecutor(1) as pool:
        loading, before = (
            pool.submit(load),
            len(eventually(lambda: acknowledged[9:] and acknowledged[:])),
        )
        try:
            broker.command("backup", "--config", "xsieve.toml", file)
        finally:
            done.set()
        loading.result()
    assert file.stat().st_mode & 0o077 == 0
    assert (
        "exists already"
        in run("backup", "--config", "xsieve.toml", file, cwd=broker.folder).stderr
    )
    stop(broker)
    for place in (
        f"data = '{tmp_path}/new'\n",
        f"database = '{postgres.new_database().url}'\n",
    ):
        (tmp_path / "new.toml").write_text(place)
        assert run("restore", "--config", tmp_path / "new.toml", file).stderr == ""
        assert (
            run("restore", "--config", tmp_path / "new.toml", file).returncode == 2
        ), "it replaced a store"
        restored = start(QUIET + place)
        found = keys(restored)
        assert len(found) >= before and found == acknowledged[: len(found)]
        assert publish(restored, "after").ok
        eventually(
            lambda at=restored, old=found: (
                sum(own["items"] for own in at.items("/deliveries")) == len(old) + 1
            )
        )
        restored.kill()


def test_polls_go_on_when_the_clock_jumps_ahead_and_back(start, tmp_path):
    offset, polls = tmp_path / "offset", tmp_path / "polls"
    offset.write_text("+0")
    polls.touch()
    view = "[[view]]\nname = 'v'\nstale_after = '1h'\nexpire_after = '5h'\n"
    source = f"[[source]]\nview = 'v'\nkind = 'command'\nevery = '1s'\ncommand = ['sh', '-c', 'echo >> {polls}; echo \"<c/>\"']\n"
    broker = start(
        QUIET + view + source,
        LD_PRELOAD=str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        FAKETIME_TIMESTAMP_FILE=str(offset),
        FAKETIME_CACHE_DURATION="1",
        FAKETIME_DONT_FAKE_MONOTONIC="1",
    )
    broker.ok("POST /subscriptions", {"name": "Any", "view": "v", "xpath": "/c"})
    for days in (2, -2):
        first = eventually(broker.alerts)
        (tmp_path / "next").write_text(f"{days:+}d")
        (tmp_path / "next").replace(offset)
        wanted = polls.stat().st_size + 4
        eventually(lambda wanted=wanted: polls.stat().st_size >= wanted)
        published_at = datetime.fromisoformat(
            broker.items("/views/v/scopes")[0]["published_at"]
        )
        assert round((published_at - datetime.now(UTC)) / timedelta(days=1)) == days
        assert [(own["id"], own["state"]) for own in broker.alerts()] == [
            (first[0]["id"], "open")
        ]


def half_sent(broker, size=100, sent=3):
    """A publication whose body has only begun, and the rest of it."""
    body = b'<c><h n="slow" load="9"/></c>'.ljust(size)
    client = socket.create_connection(
        ("127.0.0.1", int(broker.url.rsplit(":")[-1])), timeout=30
    )
    head = f"POST /api/v1/views/v/publications HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN}\r\n"
    client.sendall(
        f"{head}Expect: 100-continue\r\nContent-Length: {size}\r\n\r\n".encode()
    )
    assert b" 100 " in client.recv(1000)
    client.sendall(body[:sent])
    return client, body[sent:]


def test_sigterm_finishes_a_request_and_a_delivery_under_way(start):
    arrivals, may_answer = [], threading.Event()

    class Slow(QuietHandler):
        def do_POST(self):
            arrivals.append(self.body())
            may_answer.wait(30)
            self.answer(204)

    with serving(Slow) as receiver:
        broker = start(QUIET + LOOPBACK)
        broker.subscribe({"kind": "webhook", "address": receiver.url})
        broker.publish("a")
        eventually(lambda: arrivals)
        client, rest = half_sent(broker)
        broker.process.terminate()
        eventually(lambda: not is_listening(client.getpeername()[1]))
        client.sendall(rest)
        assert b" 200 " in client.recv(1000)
        may_answer.set()
        assert broker.process.wait(30) == 0
        broker.start()
        eventually(
            lambda: (
                [own["state"] for own in broker.items("/deliveries")]
                == ["delivered"] * 2
            )
        )
        assert len(arrivals) == 2 and keys(broker) == ["a", "slow"]


def test_overload_is_refused_at_once_and_probes_still_answer(start):
    broker = stream(
        start(QUIET + "[limits]\nrequests_at_once = 2\nbytes_at_once = 100_000\n")
    )
    assert publish(broker, "alone", "x" * 200_000).ok
    held = [half_sent(broker, 90_000, 80_000)]
    large = eventually(
        lambda: [
            own
            for own in [broker.call("POST /views/v/preview", b" " * 50_000)]
            if own.status_code == 503
        ]
    )
    assert "bytes_at_once" in refusal(large[0], 503)
    packed = gzip.compress(b"<c/>".ljust(50_000))
    assert "bytes_at_once" in refusal(
        broker.call("POST /views/v/publications", packed), 503
    )
    held.append(half_sent(broker))
    assert "requests_at_once" in refusal(publish(broker, "refused"), 503)
    assert requests.get(f"{broker.url}/readyz").ok
    for client, rest in held:
        client.sendall(rest)
        assert b" 200 " in client.recv(1000)
    assert keys(broker) == ["alone", "slow", "slow"]


def test_slow_clients_time_out(start):
    broker = stream(start(QUIET + "[limits]\nclient_timeout = '1s'\n"))
    body, _ = half_sent(broker)
    head, deaf = (
        socket.create_connection(body.getpeername(), timeout=30) for _ in range(2)
    )
    head.sendall(b"GET /healthz HTTP/1.1\r\nHo")
    assert b" 408 " in body.recv(1000) and head.recv(1000) == b""
    with pytest.raises(ConnectionError):
        for _ in count():
            deaf.sendall(b"GET /assets/style.css HTTP/1.1\r\nHost: x\r\n\r\n" * 100)


def test_quotas_bind_each_user_alone_and_no_administrator(start):
    broker = start(
        QUIET
        + "[limits]\nsubscriptions_per_user = 2\nchannels_per_user = 1\nrequests_per_second = 2\n"
    )
    ada, bob = (
        broker.ok("POST /users", {"name": name})["token"] for name in ("ada", "bob")
    )
    broker.subscribe({"kind": "feed"}, ada)
    lines = b'{"name": "n", "view": "v", "xpath": "/c"}\n' * 2
    assert (
        "limits.channels_per_user"
        in broker.call("POST /channels", {"kind": "feed"}, ada).json()["detail"]
    )
    assert (
        "line 2: ada may have 2 subscriptions"
        in broker.call("POST /subscriptions/import", lines, ada).text
    )
    [own] = broker.ok("GET /subscriptions", token=ada)["items"]
    broker.ok(f"DELETE /subscriptions/{own['id']}", token=ada)
    for token in (ada, bob, ADMIN, ADMIN):
        broker.ok("POST /subscriptions/import", lines, token)
    response = next(
        own for _ in range(500) if not (own := broker.call("GET /me", token=ada)).ok
    )
    assert "requests_per_second" in refusal(response, 429)
    assert broker.call("GET /me", token=bob).ok and all(
        broker.call("GET /me").ok for _ in range(50)
    )
    eventually(lambda: broker.call("GET /me", token=ada).ok)
