"""Several nodes on one PostgreSQL."""

import json
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest
import requests
from conftest import ADMIN, QUICK_RETRIES, XSIEVE, eventually
from databases import Postgres
from soap import LOOPBACK, address_in, notify, post, subscribe, topic


@pytest.fixture
def db():
    server = Postgres()
    yield server.new_database()
    server.close()


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.reports.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.reports, server.url = [], f"http://127.0.0.1:{server.server_port}/"
    server.told = lambda: [(item["key"], report["id"]) for report in server.reports for item in report["items"]]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


def shared(db):
    return f"database = '{db.url}'\npublic_url = 'http://xsieve.example.org'\n{LOOPBACK}{QUICK_RETRIES}"


def send(nodes, number, size):
    """To one node after another, until one acknowledges it."""
    records = "".join(f'<h n="{number}.{own}" load="9"/>' for own in range(size))
    headers, turns = {"Authorization": f"Bearer {ADMIN}", "Idempotency-Key": str(number)}, count(number)

    def is_acknowledged():
        route = f"{nodes[next(turns) % len(nodes)].url}/api/v1/views/v/publications?scope=s{number % 5}"
        try:
            response = requests.post(route, f"<c>{records}</c>", headers=headers, timeout=3)
        except requests.RequestException:
            return False
        assert response.ok or response.status_code == 503 and response.headers["Retry-After"], response.text
        return response.ok

    eventually(is_acknowledged, 120)


def cluster(start, db, receiver):
    nodes = [start(shared(db)) for _ in range(3)]
    nodes[0].subscribe({"kind": "webhook", "address": receiver.url})
    nodes[1].ok("PATCH /views/v", {"mode": "stream"})
    return nodes


def test_with_no_fault_nothing_is_repeated(start, db, receiver):
    nodes = cluster(start, db, receiver)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: send(nodes, number, 10), range(100)))
    eventually(lambda: len(receiver.told()) >= 1000)
    assert Counter(Counter(key for key, _ in receiver.told()).values()) == {1: 1000}


def test_every_acknowledged_record_is_told_while_nodes_and_the_database_fail(start, db, receiver):
    nodes = killed, frozen, steady = cluster(start, db, receiver)

    def load(first, last, fault):
        with ThreadPoolExecutor(6) as pool:
            sent = [pool.submit(send, nodes, number, 50) for number in range(first, last)]
            sent[10].result()
            fault()
            for own in sent:
                own.result()
        eventually(lambda: len({key for key, _ in receiver.told()}) == 50 * last, 120)

    def restart_the_database():
        db.stop()
        assert requests.get(f"{steady.url}/readyz").status_code == 503
        db.start()

    load(0, 70, killed.kill)
    load(70, 100, lambda: frozen.process.send_signal(signal.SIGSTOP))
    frozen.process.send_signal(signal.SIGCONT)
    load(100, 200, restart_the_database)
    assert len(set(receiver.told())) == 10_000, "a repeat came under another id"
    eventually(lambda: all(requests.get(f"{node.url}/readyz").ok for node in (frozen, steady)))


def test_an_installation_moves_to_postgresql_whole(start, db, tmp_path):
    old = start("public_url = 'http://xsieve.example.org'\nwatch_host = false\n")
    token = old.ok("POST /users", {"name": "ada"})["token"]
    old.subscribe({"kind": "feed"}, token)
    box = address_in(post(f"{old.url}/wsn/broker", "<n:CreatePullPoint/>").element)
    post(f"{old.url}/wsn/broker", subscribe(box, topic("a", tag="n:TopicExpression")))
    post(f"{old.url}/wsn/broker", notify("a", "<m>before</m>"))
    old.publish(*(f"h{number}" for number in range(450)))
    eventually(lambda: [own["state"] for own in old.ok("GET /deliveries?all=true")["items"]] == ["delivered"] * 2)
    (tmp_path / "new.toml").write_text(shared(db))

    def migrate():
        command = [XSIEVE, "migrate", "--config", tmp_path / "new.toml", "--data", old.folder / "xsieve-data"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stderr

    assert "already using" in migrate()
    old.kill()
    assert migrate() == "" and "already used" in migrate()
    new, other, pulled = start(shared(db)), start(shared(db)), []
    new.publish("h0")
    states = Counter(own["state"] for own in other.ok("GET /alerts?limit=1000", token=token)["items"])
    assert states == {"open": 1, "gone": 449}
    post(f"{new.url}/wsn/broker", notify("a", "<m>after</m>"))
    box = box.replace("http://xsieve.example.org", other.url)
    eventually(lambda: pulled.extend(post(box, "<n:GetMessages/>").element.iter("m")) or len(pulled) == 2)
    assert [own.text for own in pulled] == ["before", "after"]


def test_capture_and_its_pattern_move_on_when_their_node_dies(start, db):
    app = db.connect()
    app("CREATE TABLE t (n INT)")
    view = "[[view]]\nname = 'db'\nmode = 'stream'\nreaders = []\n"
    source = f"[[source]]\nkind = 'changes'\nview = 'db'\ndatabase = '{db.url}'\ntables = ['t']\ninstall = true\n"
    first = start(shared(db) + view + source)
    row = first.ok("POST /subscriptions", {"name": "Row", "view": "db", "xpath": "/change", "message": "{new/n}"})
    pattern = {"detect": "SEQ(r, r)", "events": {"r": {"subscription": row["id"]}}}
    first.ok("POST /subscriptions", {"name": "Two", "pattern": pattern, "message": "{event[1]//n} {event[2]//n}"})
    eventually(lambda: app("SELECT 1 FROM pg_trigger WHERE tgrelid = 't'::regclass"))
    app("INSERT INTO t VALUES (1)")
    eventually(first.alerts)
    second = start(shared(db) + view + source)
    first.kill()
    app("INSERT INTO t VALUES (2)")
    eventually(lambda: len(second.alerts()) >= 3)
    assert sorted(own["message"] for own in second.alerts()) == ["1", "1 2", "2"]
