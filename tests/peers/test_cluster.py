"""Several nodes on one PostgreSQL."""

import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import requests
from brokers import ADMIN, LOOPBACK, QUICK_RETRIES, run, signed_in
from loopback import eventually
from soap import address_in, notify, post, pull, subscribe, topic


def shared(postgres):
    return (
        f"database = '{postgres.url}'\n"
        "public_url = 'http://xsieve.example.org'\n"
        f"{LOOPBACK}{QUICK_RETRIES}"
    )


def send(nodes, number, size):
    """Publishes to one node after another, until one acknowledges it."""
    records = "".join(f'<h n="{number}.{index}" load="9"/>' for index in range(size))
    headers = {"Authorization": f"Bearer {ADMIN}", "Idempotency-Key": str(number)}
    turns = count(number)

    def is_acknowledged():
        node = nodes[next(turns) % len(nodes)]
        route = f"{node.url}/api/v1/views/v/publications?scope=s{number % 5}"
        try:
            response = requests.post(
                route, f"<c>{records}</c>", headers=headers, timeout=3
            )
        except requests.RequestException:
            return False
        if not response.ok:
            assert response.status_code == 503, response.text
            assert response.headers["Retry-After"], response.text
        return response.ok

    eventually(is_acknowledged, 120)


def cluster(start, postgres, receiver):
    nodes = [start(shared(postgres)) for _ in range(3)]
    nodes[0].subscribe({"kind": "webhook", "address": receiver.url})
    nodes[1].ok("PATCH /views/v", {"mode": "stream"})
    return nodes


def test_with_no_fault_nothing_is_repeated(start, postgres, receiver):
    nodes = cluster(start, postgres, receiver)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: send(nodes, number, 10), range(100)))
    eventually(lambda: len(receiver.told()) >= 1000)
    times_told = Counter(key for key, _ in receiver.told())
    assert len(times_told) == 1000
    assert set(times_told.values()) == {1}


def test_every_acknowledged_record_is_told_while_nodes_and_the_database_fail(
    start, postgres, receiver
):
    nodes = cluster(start, postgres, receiver)
    killed, frozen, steady = nodes

    def load(first, last, fault):
        with ThreadPoolExecutor(6) as pool:
            sent = [
                pool.submit(send, nodes, number, 50) for number in range(first, last)
            ]
            sent[10].result()
            fault()
            for future in sent:
                future.result()
        eventually(lambda: len({key for key, _ in receiver.told()}) == 50 * last, 120)

    def restart_the_database():
        postgres.stop()
        assert requests.get(f"{steady.url}/readyz").status_code == 503
        assert "xsieve_store_up 0" in requests.get(f"{steady.url}/metrics").text
        postgres.start()

    load(0, 70, killed.kill)
    load(70, 100, lambda: frozen.process.send_signal(signal.SIGSTOP))
    frozen.process.send_signal(signal.SIGCONT)
    load(100, 200, restart_the_database)
    assert len(set(receiver.told())) == 10_000, "a repeat came under another id"
    eventually(
        lambda: all(requests.get(f"{node.url}/readyz").ok for node in (frozen, steady))
    )


def test_an_installation_moves_to_postgresql_whole(start, postgres, tmp_path):
    old = start("public_url = 'http://xsieve.example.org'\nwatch_host = false\n")
    token = old.ok("POST /users", {"name": "ada"})["token"]
    old.subscribe({"kind": "feed"}, token)
    box = address_in(post(f"{old.url}/wsn/broker", "<n:CreatePullPoint/>").element)
    post(f"{old.url}/wsn/broker", subscribe(box, topic("a", tag="n:TopicExpression")))
    post(f"{old.url}/wsn/broker", notify("a", "<m>before</m>"))
    old.publish(*(f"h{number}" for number in range(450)))

    def delivery_states():
        deliveries = old.ok("GET /deliveries?all=true")["items"]
        return [delivery["state"] for delivery in deliveries]

    eventually(lambda: delivery_states() == ["delivered", "delivered"])
    (tmp_path / "new.toml").write_text(shared(postgres))

    def migrate():
        data = old.folder / "xsieve-data"
        return run("migrate", "--config", tmp_path / "new.toml", "--data", data).stderr

    assert "already using" in migrate()
    old.kill()
    assert migrate() == ""
    assert "already used" in migrate()
    new = start(shared(postgres))
    other = start(shared(postgres))
    new.publish("h0")
    alerts = other.ok("GET /alerts?limit=1000", token=token)["items"]
    states = Counter(alert["state"] for alert in alerts)
    assert states == {"open": 1, "gone": 449}
    post(f"{new.url}/wsn/broker", notify("a", "<m>after</m>"))
    box = box.replace("http://xsieve.example.org", other.url)
    pulled = pull(box, until=lambda texts: len(texts) == 2)
    assert pulled == ["before", "after"]


def test_capture_and_its_pattern_move_on_when_their_node_dies(start, postgres):
    app = postgres.connect()
    app("CREATE TABLE t (n INT)")
    view = "[[view]]\nname = 'db'\nmode = 'stream'\nreaders = []\n"
    source = (
        "[[source]]\n"
        "kind = 'changes'\n"
        "view = 'db'\n"
        f"database = '{postgres.url}'\n"
        "tables = ['t']\n"
        "install = true\n"
    )
    first = start(shared(postgres) + view + source)
    row = first.ok(
        "POST /subscriptions",
        {"name": "Row", "view": "db", "xpath": "/change", "message": "{new/n}"},
    )
    pattern = {"detect": "SEQ(r, r)", "events": {"r": {"subscription": row["id"]}}}
    first.ok(
        "POST /subscriptions",
        {"name": "Two", "pattern": pattern, "message": "{event[1]//n} {event[2]//n}"},
    )
    eventually(lambda: app("SELECT 1 FROM pg_trigger WHERE tgrelid = 't'::regclass"))
    app("INSERT INTO t VALUES (1)")
    eventually(first.alerts)
    second = start(shared(postgres) + view + source)
    first.kill()
    app("INSERT INTO t VALUES (2)")
    eventually(lambda: len(second.alerts()) >= 3)
    assert sorted(alert["message"] for alert in second.alerts()) == ["1", "1 2", "2"]


def test_logins_streams_and_tables_work_through_any_node(start, postgres):
    first = start(shared(postgres))
    second = start(shared(postgres))
    first.subscribe({"kind": "feed"})
    session = signed_in(first, "admin", ADMIN)
    assert "Load" in session.get(f"{second.url}/subscriptions").text

    headers = {"Authorization": f"Bearer {ADMIN}"}
    url = f"{second.url}/api/v1/reports/stream"
    with requests.get(url, headers=headers, stream=True, timeout=30) as stream:
        first.publish("a")
        lines = stream.iter_lines(chunk_size=None)
        report = next(line for line in lines if line.startswith(b"data"))
        assert b'"key":"a"' in report

    table = "CREATE TABLE T (n INTEGER PRIMARY KEY)"
    producer = first.ok("POST /producers", {"table": table})["id"]
    for number, (writer, reader) in enumerate([(second, first), (first, second)], 1):
        writer.ok(f"POST /producers/{producer}/rows", {"rows": [{"n": number}]})
        answer = reader.ok("POST /sql", {"sql": "SELECT count(*) FROM T"})
        assert answer["rows"] == [[number]]


def test_a_dead_node_shows_as_silent_and_one_that_stopped_is_gone(start, postgres):
    steady = start(shared(postgres))
    killed = start(shared(postgres))
    stopped = start(shared(postgres))
    assert steady.command("nodes").count(" ok ") == 3
    steady.ok(
        "POST /subscriptions",
        {"name": "Node", "view": "xsieve", "xpath": "//node[@state = 'silent']"},
    )
    killed.kill()
    stopped.process.terminate()
    [alert] = eventually(steady.alerts)
    assert alert["key"].endswith(killed.url.rsplit(":")[-1])
    assert sorted(node["state"] for node in steady.items("/nodes")) == ["ok", "silent"]
