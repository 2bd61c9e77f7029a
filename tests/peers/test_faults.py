"""A store that fails, backups, shutdown, and more load than there is room for."""

import gzip
import resource
import select
import socket
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import requests
from brokers import ADMIN, LOOPBACK, run
from clocks import libfaketime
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
    return [alert["key"] for alert in broker.alerts()]


def reported_items(broker):
    return sum(delivery["items"] for delivery in broker.items("/deliveries"))


def limit_file_size(broker, size):
    limits = (size, resource.RLIM_INFINITY)
    resource.prlimit(broker.process.pid, resource.RLIMIT_FSIZE, limits)


def refusal(response, status):
    assert response.status_code == status, response.text
    assert response.headers["Retry-After"], response.text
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
    limit_file_size(broker, 2 << 20)
    for accepted in range(1000):
        response = publish(broker, accepted)
        if not response.ok:
            break
    assert "disk of the data folder has room" in refusal(response, 503)
    assert accepted > 0
    limit_file_size(broker, resource.RLIM_INFINITY)
    assert publish(broker, "after").ok
    broker.kill()
    broker.start()
    assert keys(broker) == [*map(str, range(accepted)), "after"]
    eventually(lambda: reported_items(broker) == accepted + 1)


def test_a_locked_store_is_named_and_loses_nothing(start):
    broker = stream(start(QUIET))
    publish(broker, "before")
    # This read applies the journal. One that had to do so under the lock would get 503.
    assert keys(broker) == ["before"]
    other = sqlite3.connect(store_of(broker), isolation_level=None, timeout=30)
    with closing(other):
        other.execute("BEGIN IMMEDIATE")
        assert "another program is writing" in refusal(publish(broker, "during"), 503)
        assert keys(broker) == ["before"]
    assert publish(broker, "after").ok
    assert keys(broker) == ["before", "after"]


@pytest.mark.parametrize("fault", ["damaged", "newer xsieve"])
def test_a_store_that_cannot_be_used_is_refused_untouched(start, fault):
    broker = stream(start(QUIET))
    stop(broker)
    file = store_of(broker)
    if fault == "damaged":
        file.write_bytes(b"x" * 200 + file.read_bytes()[200:])
    else:
        with closing(sqlite3.connect(file, isolation_level=None)) as store:
            store.execute(
                "INSERT INTO migrations SELECT max(number) + 1 FROM migrations"
            )
    before = file.read_bytes()
    served = run("serve", "--listen", "127.0.0.1:0", cwd=broker.folder)
    assert fault in served.stderr
    restored = run("restore", file, "--data", "new", cwd=broker.folder)
    assert "is no backup" in restored.stderr
    assert file.read_bytes() == before
    assert not (broker.folder / "new").exists()


@pytest.mark.parametrize("is_cluster", [False, True], ids=["sqlite", "postgresql"])
def test_a_backup_under_load_restores_into_either_database(
    start, postgres, tmp_path, is_cluster
):
    config = QUIET
    if is_cluster:
        config += f"database = '{postgres.url}'\n"
    broker = stream(start(config))
    acknowledged = []
    done = threading.Event()
    file = tmp_path / "backup.db"

    def load():
        while not done.is_set():
            assert publish(broker, len(acknowledged)).ok
            acknowledged.append(str(len(acknowledged)))

    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load)
        eventually(lambda: len(acknowledged) >= 10)
        before = len(acknowledged)
        try:
            broker.command("backup", "--config", "xsieve.toml", file)
        finally:
            done.set()
        loading.result()
    assert file.stat().st_mode & 0o077 == 0
    again = run("backup", "--config", "xsieve.toml", file, cwd=broker.folder)
    assert "exists already" in again.stderr
    stop(broker)

    def check_restoring(place):
        new_config = tmp_path / "new.toml"
        new_config.write_text(place)
        first = run("restore", "--config", new_config, file)
        assert first.stderr == ""
        second = run("restore", "--config", new_config, file)
        assert second.returncode == 2, "it replaced a store"
        restored = start(QUIET + place)
        found = keys(restored)
        assert len(found) >= before
        assert found == acknowledged[: len(found)]
        assert publish(restored, "after").ok
        eventually(lambda: reported_items(restored) == len(found) + 1)
        restored.kill()

    postgres.new_database()
    check_restoring(f"data = '{tmp_path}/new'\n")
    check_restoring(f"database = '{postgres.url}'\n")


def test_polls_go_on_when_the_clock_jumps_ahead_and_back(start, tmp_path):
    offset = tmp_path / "offset"
    polls = tmp_path / "polls"
    offset.write_text("+0")
    polls.touch()
    view = "[[view]]\nname = 'v'\nstale_after = '1h'\nexpire_after = '5h'\n"
    source = (
        "[[source]]\n"
        "view = 'v'\n"
        "kind = 'command'\n"
        "every = '1s'\n"
        f"command = ['sh', '-c', 'echo >> {polls}; echo \"<c/>\"']\n"
    )
    broker = start(
        QUIET + view + source,
        LD_PRELOAD=libfaketime(),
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
        scope = broker.items("/views/v/scopes")[0]
        published_at = datetime.fromisoformat(scope["published_at"])
        assert round((published_at - datetime.now(UTC)) / timedelta(days=1)) == days
        states = [(alert["id"], alert["state"]) for alert in broker.alerts()]
        assert states == [(first[0]["id"], "open")]


def half_sent(broker, size=100, sent=3):
    """Begins a publication. Returns the connection, and the rest of the body."""
    body = b'<c><h n="slow" load="9"/></c>'.ljust(size)
    port = int(broker.url.rsplit(":")[-1])
    client = socket.create_connection(("127.0.0.1", port), timeout=30)
    head = (
        "POST /api/v1/views/v/publications HTTP/1.1\r\n"
        "Host: x\r\n"
        f"Authorization: Bearer {ADMIN}\r\n"
    )
    client.sendall(
        f"{head}Expect: 100-continue\r\nContent-Length: {size}\r\n\r\n".encode()
    )
    assert b" 100 " in client.recv(1000)
    client.sendall(body[:sent])
    return client, body[sent:]


def test_sigterm_finishes_a_request_and_a_delivery_under_way(start):
    arrivals = []
    may_answer = threading.Event()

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

        def delivery_states():
            return [delivery["state"] for delivery in broker.items("/deliveries")]

        eventually(lambda: delivery_states() == ["delivered", "delivered"])
        assert len(arrivals) == 2
        assert keys(broker) == ["a", "slow"]


def test_overload_is_refused_at_once_and_probes_still_answer(start):
    limits = "[limits]\nrequests_at_once = 2\nbytes_at_once = 100_000\n"
    broker = stream(start(QUIET + limits))
    assert publish(broker, "alone", "x" * 200_000).ok
    held = [half_sent(broker, 90_000, 80_000)]

    def refused_previews():
        response = broker.call("POST /views/v/preview", b" " * 50_000)
        if response.status_code == 503:
            # A refusal is false by itself, so it would not end the wait.
            return [response]
        # Whichever body crosses the limit is refused, and that may be the held one.
        client, _ = held[0]
        answered, _, _ = select.select([client], [], [], 0)
        if answered:
            assert b" 503 " in client.recv(1000)
            client.close()
            held[0] = half_sent(broker, 90_000, 80_000)
        return []

    [large] = eventually(refused_previews)
    assert "bytes_at_once" in refusal(large, 503)
    packed = gzip.compress(b"<c/>".ljust(50_000))
    unpacked_too_large = broker.call("POST /views/v/publications", packed)
    assert "bytes_at_once" in refusal(unpacked_too_large, 503)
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
    head = socket.create_connection(body.getpeername(), timeout=30)
    deaf = socket.create_connection(body.getpeername(), timeout=30)
    head.sendall(b"GET /healthz HTTP/1.1\r\nHo")
    assert b" 408 " in body.recv(1000)
    assert head.recv(1000) == b""
    with pytest.raises(ConnectionError):
        while True:
            deaf.sendall(b"GET /assets/style.css HTTP/1.1\r\nHost: x\r\n\r\n" * 100)


def test_quotas_bind_each_user_alone_and_no_administrator(start):
    limits = (
        "[limits]\n"
        "subscriptions_per_user = 2\n"
        "channels_per_user = 1\n"
        "requests_per_second = 2\n"
    )
    broker = start(QUIET + limits)
    ada = broker.ok("POST /users", {"name": "ada"})["token"]
    bob = broker.ok("POST /users", {"name": "bob"})["token"]
    broker.subscribe({"kind": "feed"}, ada)
    lines = b'{"name": "n", "view": "v", "xpath": "/c"}\n' * 2
    second_channel = broker.call("POST /channels", {"kind": "feed"}, ada)
    assert "limits.channels_per_user" in second_channel.json()["detail"]
    imported = broker.call("POST /subscriptions/import", lines, ada)
    assert "line 2: ada may have 2 subscriptions" in imported.text
    [subscription] = broker.ok("GET /subscriptions", token=ada)["items"]
    broker.ok(f"DELETE /subscriptions/{subscription['id']}", token=ada)
    for token in (ada, bob, ADMIN, ADMIN):
        broker.ok("POST /subscriptions/import", lines, token)
    for _ in range(500):
        response = broker.call("GET /me", token=ada)
        if not response.ok:
            break
    assert "requests_per_second" in refusal(response, 429)
    assert broker.call("GET /me", token=bob).ok
    assert all(broker.call("GET /me").ok for _ in range(50))
    eventually(lambda: broker.call("GET /me", token=ada).ok)
