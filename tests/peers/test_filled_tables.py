"""Sources that fill R-GMA's tables: the MDSProducer, NetLogger's tools, and summaries."""

import json
import socket

import pytest
from brokers import ADMIN, REAL, run
from directory import serving_ldap
from loopback import QuietHandler, eventually, free_port, serving

QUEUE = (
    "CREATE TABLE Queue (Name VARCHAR(9) PRIMARY KEY, Site VARCHAR(9), Jobs INTEGER)"
)
DEVICES = """
dn: cn=ce1,o=grid
objectClass: device
cn: ce1
serialNumber: 9
l: Oslo
l: Tromsø

dn: cn=ce2,o=grid
objectClass: device
cn: ce2
serialNumber: 10
"""


def source(table, settings):
    return f"[[source]]\nevery = '1s'\ntable = '{table}'\n{settings}\n"


@pytest.fixture
def filling(start):
    return lambda config: start(f"watch_host = false\n{config}")


def rows(broker, select, **more):
    """Gives `None` until the table exists."""
    return broker.call("POST /sql", {"sql": select, **more}).json().get("rows")


def comes_to(broker, select, expected, **more):
    eventually(lambda: rows(broker, select, **more) == expected)


def save(file, text):
    """A poll never sees half of the text."""
    draft = file.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(file)


def test_an_ldap_subtree_becomes_a_table_for_each_object_class(filling, tmp_path):
    with serving_ldap(tmp_path, DEVICES) as url:
        ldap = f"kind = 'ldap'\nurl = '{url}'\nbase = 'o=grid'\n"
        places = "CREATE TABLE Place (cn TEXT, l TEXT, PRIMARY KEY (cn, l))"
        broker = filling(
            f"[[source]]\nevery = '1s'\nobject_classes = ['*']\n{ldap}"
            + source(places, f"{ldap}filter = '(l=*)'")
            + "[[rgma.on_demand]]\n"
            + f"table = 'CREATE TABLE Now (DN TEXT PRIMARY KEY, l TEXT)'\n{ldap}"
        )
        devices = [["cn=ce1,o=grid", "Oslo\nTromsø"], ["cn=ce2,o=grid", None]]
        comes_to(broker, "SELECT DN, l FROM device ORDER BY serialNumber", devices)
        comes_to(broker, "SELECT o FROM organization", [["grid"]])
        comes_to(broker, "SELECT l FROM Place ORDER BY l", [["Oslo"], ["Tromsø"]])
        assert rows(broker, "SELECT * FROM Now WHERE l > ''")[0][:2] == devices[0]

        archiver = broker.ok("POST /producers", {"kind": "archiver", "table": "Now"})
        cause = eventually(
            lambda: broker.ok(f"GET /producers/{archiver['id']}")["failure"]
        )
        assert "nothing to archive" in cause

    # A server that is away has lost no entry.
    broker.wait_for_failure("object-classes", "cannot connect")
    assert rows(broker, "SELECT count(*) FROM device") == [[2]]


def test_the_tables_of_a_bdii_follow_its_entries(filling, tmp_path):
    file = tmp_path / "bdii.ldif"
    save(file, (REAL / "bdii-glue1-escaped-dn.ldif").read_text())
    broker = filling(
        "[[source]]\nevery = '1s'\nobject_classes = ['*']\n"
        f"kind = 'file'\npath = '{file}'\n"
    )
    comes_to(broker, "SELECT count(*) FROM GlueService", [[8]])
    [[name]] = rows(broker, "SELECT DN FROM GlueService WHERE DN LIKE '%comma%'")
    assert name == r"GlueServiceUniqueID=service_\,comma,mds-vo-name=resource,o=grid"

    long = (REAL / "bdii-glue1-long-dn.ldif").read_text()
    save(file, long)
    major = "SELECT GlueServiceType, GlueSchemaVersionMajor FROM GlueService"
    comes_to(broker, major, [["bdii", 1]])
    history = "SELECT count(DISTINCT DN) FROM GlueService"
    assert rows(broker, history, query="history") == [[9]]

    # A column of numbers becomes one of text, and a class without entries is empty.
    changed = long.replace("Major: 1", "Major: 01")
    save(file, changed.replace("objectClass: GlueKey\n", ""))
    comes_to(broker, major, [["bdii", "01"]])
    assert rows(broker, "SELECT count(*) FROM GlueKey") == [[0]]


def test_neither_entries_nor_publishers_write_where_they_should_not(filling, tmp_path):
    file = tmp_path / "bdii.ldif"
    save(file, "dn: o=a\nobjectClass: Site\n")
    broker = filling(
        f"[[source]]\nevery = '1s'\nobject_classes = ['*']\nkind = 'file'\npath = '{file}'"
    )
    broker.ok("POST /sql", {"sql": "CREATE TABLE Quota (DN TEXT PRIMARY KEY)"})
    save(file, "dn: o=b\nobjectClass: Site\nobjectClass: Quota\n")
    broker.wait_for_failure("object-classes", "Quota: a table has that name")
    assert rows(broker, "SELECT DN FROM Quota") == []
    assert rows(broker, "SELECT DN FROM Site") == [["o=b"]]

    eve = broker.ok("POST /users", {"name": "eve", "role": "publisher"})["token"]
    forged = {"sql": "INSERT INTO Site (DN) VALUES ('o=c')"}
    assert broker.call("POST /sql", forged, eve).status_code == 403


def test_a_netlogger_file_is_stored_once_across_a_kill(filling, tmp_path):
    lines = (REAL / "netlogger-pegasus.log").read_text().splitlines(keepends=True)
    log = tmp_path / "pegasus.log"
    log.write_text("".join(lines[:100]))
    table = (
        "CREATE TABLE Step (ts TIMESTAMP, event TEXT, job_id TEXT, exitcode INTEGER)"
    )
    broker = filling(source(table, f"kind = 'tail'\npath = '{log}'\nfrom_start = true"))
    count = "SELECT count(*) FROM Step"
    comes_to(broker, count, [[100]], query="history")
    broker.ok("POST /producers", {"kind": "archiver", "table": "Step"})
    ends = "SELECT job_id, ts FROM Step WHERE event = 'stampede.job_inst.main.end'"
    stream = broker.ok("POST /sql", {"sql": ends, "query": "continuous"})

    broker.kill()
    with log.open("a") as file:
        file.write("ts=never event=odd\n" + "".join(lines[100:]))
    broker.start()
    comes_to(broker, count, [[len(lines)]], query="history")
    broker.wait_for_failure("Step", "a part was left out: ts is TIMESTAMP")
    streamed = rows(broker, ends, query="continuous", cursor=stream["cursor"])
    assert len(streamed) == sum("main.end" in line for line in lines[100:]) > 0

    def archived():
        return [producer["rows"] for producer in broker.items("/producers")]

    eventually(lambda: archived() == [len(lines)] * 2)


def test_lines_from_the_network_are_summed_up_on_a_schedule(filling):
    port = free_port()
    transfers = "CREATE TABLE Transfer (host TEXT, bytes INTEGER, sender TEXT)"
    totals = "CREATE TABLE Total (host TEXT PRIMARY KEY, bytes INTEGER)"
    broker = filling(
        source(
            transfers,
            f"kind = 'listen'\naddress = '127.0.0.1:{port}'\nformat = 'netlogger'\n"
            "values = { sender = '../@sender' }",
        )
        + source(
            totals,
            "kind = 'rgma'\nquery = 'history'\nreaders = ['ada']\n"
            "select = 'SELECT host, sum(bytes) AS bytes FROM Transfer GROUP BY host'",
        )
    )
    eventually(lambda: broker.source("Transfer")["succeeded_at"])
    with socket.create_connection(("127.0.0.1", port)) as sender:
        sender.sendall(b"host=a bytes=5\nhost=a bytes=7\nhost=b bytes=1\n")

    summary = "SELECT host, bytes FROM Total ORDER BY host"
    comes_to(broker, summary, [["a", 12], ["b", 1]])
    senders = "SELECT DISTINCT sender FROM Transfer"
    assert rows(broker, senders, query="history") == [["127.0.0.1"]]

    def seen_by(token):
        return broker.ok("POST /sql", {"sql": summary}, token)["rows"]

    ada = broker.ok("POST /users", {"name": "ada"})["token"]
    bob = broker.ok("POST /users", {"name": "bob"})["token"]
    eventually(lambda: seen_by(ada))
    assert seen_by(bob) == []


def test_a_snapshot_replaces_the_last_but_a_faulty_one_replaces_nothing(
    filling, tmp_path
):
    file = tmp_path / "queues.json"
    save(file, json.dumps([{"name": "a", "jobs": 1}, {"name": "b", "jobs": 2}]))
    settings = f"""kind = 'file'\npath = '{file}'\nwhere = "Site = 'North'" """
    broker = filling(source(QUEUE, settings))
    select = "SELECT Name, Site, Jobs FROM Queue ORDER BY Name"
    both = [["a", "North", 1], ["b", "North", 2]]
    comes_to(broker, select, both)
    archiver = broker.ok("POST /producers", {"kind": "archiver", "table": "Queue"})
    eventually(lambda: broker.ok(f"GET /producers/{archiver['id']}")["rows"])

    for faulty, cause in [
        ({"error": "the scheduler is down"}, "the scheduler is down"),
        ([{"queue": "a"}], "none of its fields (queue)"),
        ([{"name": "a", "jobs": "many"}], "Jobs is INTEGER"),
        ([{"name": "a", "jobs": [1, 2]}], "Jobs has 2 values"),
    ]:
        save(file, json.dumps(faulty))
        broker.wait_for_failure("Queue", cause)
        assert rows(broker, select) == both

    far = filling(f"[[rgma.peer]]\nurl = '{broker.url}'\ntoken = '{ADMIN}'")
    archiver = far.ok("POST /producers", {"kind": "archiver", "table": "Queue"})
    eventually(lambda: far.ok(f"GET /producers/{archiver['id']}")["rows"])

    # No archiver's copy of b keeps it the latest, here or on a peer.
    save(file, json.dumps([{"name": "a", "jobs": 3}]))
    comes_to(broker, select, [["a", "North", 3]])
    assert rows(far, select) == [["a", "North", 3]]
    broker.ok("DELETE /tables/Queue")
    comes_to(broker, select, [["a", "North", 3]])
    save(file, "[]")
    comes_to(broker, select, [])


def test_an_error_page_is_no_empty_snapshot_and_new_settings_apply_at_once(
    filling, tmp_path
):
    file = tmp_path / "queues.xml"
    save(file, "<q><queue name='a'/></q>")
    settings = f"kind = 'file'\npath = '{file}'\n"
    broker = filling(source(QUEUE, settings))
    eve = broker.ok("POST /users", {"name": "eve"})["token"]
    names = "SELECT Name FROM Queue"
    comes_to(broker, names, [["a"]])

    def restart_with(more):
        broker.kill()
        (broker.folder / "xsieve.toml").write_text(source(QUEUE, settings + more))
        broker.start()

    save(file, "<busy retry='5'/>")
    restart_with("readers = []")
    broker.wait_for_failure("Queue", "busy")
    assert rows(broker, names) == [["a"]]
    eventually(lambda: broker.ok("POST /sql", {"sql": names}, eve)["rows"] == [])

    save(file, "<q><queue name='b'/></q>")
    restart_with("where = 'Jobs = 0'")
    comes_to(broker, names, [["b"]])


def test_a_producer_says_what_does_not_suit_its_table(filling, tmp_path):
    file = tmp_path / "queues.csv"
    save(file, "name,site,job\na,x,1\n")
    broker = filling(source(QUEUE, f"kind = 'file'\npath = '{file}'"))

    def warning():
        return [producer["warning"] or "" for producer in broker.items("/producers")]

    for text, doubt in [
        ("name,site,job\na,x,1\n", "a field for Queue's column Jobs"),
        ("name,site,jobs\na,x,1\na,y,2\n", 'several records have the key "a"'),
        ("name,site,jobs\n", "no record for Queue"),
    ]:
        save(file, text)
        eventually(lambda doubt=doubt: doubt in "".join(warning()))
    save(file, "name,site,jobs\na,x,1\n")
    eventually(lambda: warning() == [""])


def test_each_target_of_a_fleet_is_a_producer(filling, tmp_path):
    class Handler(QuietHandler):
        def do_GET(self):
            self.answer(200, b"<q><queue jobs='4'/></q>")

    targets = tmp_path / "targets.json"
    save(targets, json.dumps([{"targets": ["a", "b"]}]))
    with serving(Handler) as server:
        settings = (
            f"kind = 'http'\nurl = '{server.url}{{target}}'\n"
            f"targets = {{ file = '{targets}' }}\nvalues = {{ Name = '/*/@target' }}"
        )
        broker = filling(source(QUEUE, settings))
        select = "SELECT Name, Jobs FROM Queue ORDER BY Name"
        comes_to(broker, select, [["a", 4], ["b", 4]])
        # The view has each target, and the group of all.
        eventually(lambda: broker.ok("GET /views/Queue-targets")["records"] == 3)

        save(targets, json.dumps([{"targets": ["a"]}]))
        comes_to(broker, select, [["a", 4]])


def test_a_source_gives_no_data_to_a_table_that_a_publisher_made(filling, tmp_path):
    file = tmp_path / "queues.xml"
    file.write_text("<q><queue name='a'/></q>")
    broker = filling(source("Queue", f"kind = 'file'\npath = '{file}'"))
    broker.wait_for_failure("Queue", "there is no table Queue")

    eve = broker.ok("POST /users", {"name": "eve", "role": "publisher"})["token"]
    broker.ok("POST /sql", {"sql": QUEUE}, eve)
    broker.wait_for_failure("Queue", "the table Queue is eve's")
    assert rows(broker, "SELECT Name FROM Queue") == []

    broker.ok("DELETE /tables/Queue")
    broker.ok("POST /sql", {"sql": QUEUE})
    comes_to(broker, "SELECT Name FROM Queue", [["a"]])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("kind = 'host'\nview = 'v'", "either view or table"),
        ("kind = 'host'\nobject_classes = ['a']", "either table or object_classes"),
        ("kind = 'host'\nvalues = { Nmae = '@n' }", "Nmae, which is no column"),
        ("kind = 'host'\nwhere = 'Size > 1'", "no such column: Size"),
        ("kind = 'rgma'\nselect = 'SELECT 1'", "must name its readers"),
        ("kind = 'heartbeat'\nwithin = '1m'", "cannot fill a table"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, settings, cause):
    (tmp_path / "xsieve.toml").write_text(source(QUEUE, settings))
    assert cause in run("check", tmp_path / "xsieve.toml").stderr
