"""Change capture does not harm the application, and misses nothing in silence."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from brokers import ROOT
from capture import (
    alerts,
    capturing,
    changes,
    config,
    failures,
    installed,
    on_all,
    watch,
)
from databases import EMPLOYEE, Mariadb, Mysql
from loopback import eventually

on_postgres = pytest.mark.parametrize("db", ["postgres"], indirect=True)


@on_postgres
def test_installing_holds_no_table_while_it_waits_for_another(start, db):
    owner = db.connect()
    application = db.connect()
    owner("CREATE TABLE a (n INT)", "CREATE TABLE b (n INT)")
    application("BEGIN", "INSERT INTO b VALUES (1)")
    broker = start(config(db, ["a", "b"]))
    # Otherwise the application's next write to `a` would close a circle, and either
    # side could be made to fail.
    held_by_waiters = (
        "SELECT array_agg(relation::regclass::text) FROM pg_locks "
        "WHERE relation IN ('a'::regclass, 'b'::regclass) "
        "GROUP BY pid HAVING NOT bool_and(granted)"
    )
    assert eventually(lambda: owner(held_by_waiters)) == [(["b"],)]
    application("INSERT INTO a VALUES (1)", "COMMIT")
    installed(broker)


@on_all
def test_a_writer_reads_back_its_own_id(start, db):
    serial, last_id = {
        "postgres": ("SERIAL PRIMARY KEY", "lastval()"),
        "mysql": ("INT AUTO_INCREMENT PRIMARY KEY", "last_insert_id()"),
        "sqlite": ("INTEGER PRIMARY KEY", "last_insert_rowid()"),
    }[db.kind]
    application = db.connect()
    application(
        f"CREATE TABLE orders (id {serial}, n INT)",
        "INSERT INTO orders (n) VALUES (0), (0)",
    )
    broker = capturing(start(config(db, ["orders", "employee"])))
    insert = "INSERT INTO orders (n) VALUES (1)"
    assert application(insert, f"SELECT {last_id}") == [(3,)]
    assert application("UPDATE orders SET n = 2", f"SELECT {last_id}") == [(3,)]
    ids = [change.findtext("new/id") for change in changes(broker, 4)]
    assert ids == ["3", "1", "2", "3"]


@on_postgres
def test_a_late_commit_that_shares_its_id_with_another_change_is_told(start, db):
    broker = capturing(start(config(db)))
    slow = db.connect()
    # Two writers see the same position only by chance, so here they are made to.
    db.connect()("ALTER TABLE xsieve_db ALTER id SET DEFAULT 7")
    slow("BEGIN", "INSERT INTO employee VALUES (1, 'slow', 1)")
    # The quick change is told, and the slow one commits before xsieve can delete it.
    holder = db.connect()
    broker.kill()
    db.connect()("INSERT INTO employee VALUES (2, 'quick', 1)")
    holder("BEGIN", "SELECT * FROM xsieve_db FOR UPDATE")
    broker.start()
    changes(broker, 1)
    broker.kill()
    slow("COMMIT")
    holder("COMMIT")
    broker.start()
    assert [change.findtext("new/name") for change in changes(broker, 2)] == [
        "quick",
        "slow",
    ]


@on_postgres
@pytest.mark.parametrize("install", ["true", "false"])
def test_a_log_with_a_sequence_is_converted_with_no_change_lost_repeated_or_out_of_order(
    start, db, install
):
    owner = db.connect()
    holder = db.connect()
    owner("INSERT INTO employee VALUES (1, 'x', 0)", "CREATE SEQUENCE own START 42")
    owner((ROOT / "tests/captures/postgres-sequence.sql").read_text())
    owner("ALTER TABLE xsieve_db ALTER id RESTART 5000000000")
    raise_salary = "UPDATE employee SET salary = salary + 1"

    # One change is told but still in the log, and another is waiting, when the
    # conversion begins.
    broker = start(config(db, install="false"))
    watch(broker, "All", "/change", message="{new/salary} {@version}")
    eventually(lambda: "lastval()" in str(failures(broker)))
    broker.kill()
    owner(raise_salary)
    holder("BEGIN", "SELECT * FROM xsieve_db FOR UPDATE")
    broker.start()
    changes(broker, 1)
    broker.kill()
    owner(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity "
        "WHERE application_name = 'xsieve'"
    )
    holder("COMMIT")
    owner(raise_salary)
    assert owner("SELECT count(*) FROM xsieve_db") == [(2,)]

    is_converted = threading.Event()

    def write():
        session = db.connect()
        while not is_converted.is_set():
            session("BEGIN", raise_salary, "SELECT pg_sleep(0.02)", "COMMIT")
        session(raise_salary)

    (broker.folder / "xsieve.toml").write_text(config(db, install=install))
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(write) for _ in range(2)]
        try:
            broker.start()
            if install == "false":
                alerts(broker, "All", 5)
                broker.command("capture", "xsieve.toml", "--apply")
            installed(broker)
        finally:
            is_converted.set()
        for writer in writers:
            writer.result()

    assert owner("SELECT nextval('own')", raise_salary, "SELECT lastval()") == [(42,)]
    [(count,)] = owner("SELECT salary FROM employee")
    salaries = []
    versions = []
    for alert in alerts(broker, "All", count):
        salary, version = alert["message"].split()
        salaries.append(int(salary))
        versions.append(int(version))
    assert salaries == list(range(1, count + 1))
    assert versions == sorted(set(versions))

    def log_is_empty():
        return owner("SELECT count(*) FROM xsieve_db") == [(0,)]

    eventually(lambda: log_is_empty() and not failures(broker))


@pytest.mark.parametrize(
    ("encoding", "stored", "told", "lossy"),
    [
        ("SQL_ASCII", r"\xc3\xa9 \xe9", "é \ufffd", "true"),
        ("WIN1252", r"\xe9 \x81", "é \x81", None),
    ],
)
def test_a_byte_that_is_no_character_stops_no_capture(
    start, postgres, capfd, encoding, stored, told, lossy
):
    postgres.new_database(f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    application = postgres.connect()
    application(EMPLOYEE)
    broker = capturing(start(config(postgres)))
    application(f"INSERT INTO employee VALUES (1, E'{stored}', 1), (2, 'next', 1)")
    odd, following = changes(broker, 2)
    assert odd.findtext("new/name") == told
    assert odd.get("lossy") == lossy
    assert following.findtext("new/name") == "next"
    assert following.get("lossy") is None
    assert ("not valid text were replaced" in capfd.readouterr().err) == bool(lossy)


@on_postgres
def test_the_rows_of_children_and_partitions_are_told_once_as_their_parents(start, db):
    owner = db.connect()
    owner(
        "CREATE TABLE manager () INHERITS (employee)",
        "CREATE TABLE director () INHERITS (manager, employee)",
        "CREATE TABLE listed () INHERITS (employee)",
        "CREATE TABLE parted (id INT) PARTITION BY RANGE (id)",
        "CREATE TABLE part PARTITION OF parted DEFAULT",
    )
    broker = capturing(start(config(db, ["employee", "listed", "parted"])))
    owner("CREATE TABLE later () INHERITS (employee)")
    installed(broker)
    tables = ("manager", "director", "later", "listed", "part")
    for number, table in enumerate(tables):
        owner(f"INSERT INTO {table} VALUES ({number})")
    owner(
        "UPDATE employee SET salary = 5 WHERE id = 1",
        "ALTER TABLE listed NO INHERIT employee",
    )
    owner("TRUNCATE employee", "DELETE FROM parted")
    told = [
        (change.get("table"), change.get("op"), change.findtext("*/id"))
        for change in changes(broker, 8)
    ]
    assert told == [
        ("public.employee", "insert", "0"),
        ("public.employee", "insert", "1"),
        ("public.employee", "insert", "2"),
        ("public.listed", "insert", "3"),
        ("public.parted", "insert", "4"),
        ("public.employee", "update", "1"),
        ("public.employee", "truncate", None),
        ("public.parted", "delete", "4"),
    ]


@on_postgres
def test_a_replicating_session_is_seen_once_the_triggers_are_enabled_always(start, db):
    broker = capturing(start(config(db)))
    owner = db.connect()
    replica = db.connect()
    rows = owner("SELECT tgname FROM pg_trigger WHERE tgrelid = 'employee'::regclass")
    triggers = [name for (name,) in rows]
    replica(
        "SET session_replication_role = replica",
        "INSERT INTO employee VALUES (1, 'unseen', 1)",
    )
    for name in triggers:
        owner(f"ALTER TABLE employee ENABLE ALWAYS TRIGGER {name}")
    assert "has all that it needs" in broker.command("capture", "xsieve.toml")
    replica("INSERT INTO employee VALUES (2, 'replicated', 1)")
    # Triggers that fire for replication alone would miss the application, so they are
    # made anew.
    for name in triggers:
        owner(f"ALTER TABLE employee ENABLE REPLICA TRIGGER {name}")
    installed(broker)
    owner("INSERT INTO employee VALUES (3, 'ordinary', 1)")
    names = [change.findtext("new/name") for change in changes(broker, 2)]
    assert names == ["replicated", "ordinary"]


@pytest.mark.parametrize("db", ["mysql"], indirect=True)
def test_every_kind_of_geometry_is_told_as_bytes(start, db):
    shapes = {
        "POINT": "(1 2)",
        "MULTILINESTRING": "((0 0, 1 1))",
        "POLYGON": "((0 0, 1 0, 1 1, 0 0))",
        "GEOMETRYCOLLECTION": "(POINT(1 2))",
    }
    owner = db.connect()
    columns = ", ".join(f"a_{kind} {kind}" for kind in shapes)
    owner(f"CREATE TABLE shapes ({columns})")
    broker = capturing(start(config(db, ["shapes"])))
    values = ", ".join(
        f"ST_GeomFromText('{kind}{text}')" for kind, text in shapes.items()
    )
    owner(f"INSERT INTO shapes VALUES ({values})")
    [stored] = owner("SELECT * FROM shapes")
    [change] = changes(broker, 1)
    told = [change.findtext(f"new/a_{kind}") for kind in shapes]
    assert told == [value.hex() for value in stored]


class LoggingMariadb(Mariadb):
    """MariaDB with a binary log, which MySQL keeps by default."""

    def command(self):
        return [*super().command(), "--log-bin=binary"]


@pytest.fixture
def logging_server():
    server = Mysql() if Mysql.program else LoggingMariadb()
    yield server.new_database()
    server.close()


def test_installing_on_a_server_with_a_binary_log_names_the_privilege_that_it_needs(
    start, logging_server
):
    owner = logging_server.connect()
    owner(
        EMPLOYEE,
        f"GRANT ALL ON {logging_server.database}.* TO {logging_server.login('bob')}",
    )
    broker = start(config(logging_server).replace("root@", "bob@"))
    watch(broker, "All", "/change")
    cause = eventually(lambda: failures(broker))["db"]
    assert "SUPER" in cause
    assert "log_bin_trust_function_creators" in cause
    owner(
        "INSERT INTO employee VALUES (1, 'unharmed', 1)",
        "SET GLOBAL log_bin_trust_function_creators = 1",
    )
    installed(broker)
    owner("INSERT INTO employee VALUES (2, 'seen', 1)")
    assert [change.findtext("new/name") for change in changes(broker, 1)] == ["seen"]
