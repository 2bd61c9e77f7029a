"""Change capture and queries, on PostgreSQL, MariaDB and SQLite."""

from concurrent.futures import ThreadPoolExecutor

from capture import (
    alerts,
    capturing,
    changes,
    config,
    failures,
    installed,
    on_all,
    on_servers,
    watch,
)
from databases import EMPLOYEE
from loopback import eventually


@on_servers
def test_the_papers_monitor_of_employees(start, db):
    broker = capturing(start(config(db)))
    interest = (
        "/change[contains(@table, '.employee')]"
        "[@user = 'bob' or @user = 'charles']"
        "[new/salary <= 1000]"
    )
    watch(broker, "Low", interest, message="{@user} {@op} {new/name}")
    bob = db.connect("bob")
    charles = db.connect("charles")
    dave = db.connect("dave")
    bob("INSERT INTO employee VALUES (1, 'Ann', 900), (2, 'Ben', 1001)")
    dave("INSERT INTO employee VALUES (3, 'Cy', 500)")
    bob("BEGIN", "INSERT INTO employee VALUES (4, 'Never', 1)", "ROLLBACK")
    charles("UPDATE employee SET salary = 1000 WHERE id = 2")
    last = changes(broker, 4)[-1]
    assert last.findtext("old/salary") == "1001"
    assert last.findtext("new/salary") == "1000"
    messages = [alert["message"] for alert in alerts(broker, "Low", 2)]
    assert messages == ["bob insert Ann", "charles update Ben"]


@on_servers
def test_the_papers_weather_sequence(start, db):
    db.connect()("CREATE TABLE weather (city VARCHAR(20), temperature INT, wind INT)")
    broker = capturing(start(config(db, ["weather"])))
    watch(broker, "Cold", "/change[new/temperature < 0]", key="new/city")
    watch(broker, "Storm", "/change[new/wind > 60]", key="new/city")
    events = ["-e", "cold=Cold", "-e", "storm=Storm"]
    broker.command("pattern", "SEQ(cold, storm)", *events, "--same", "key", "name=Both")
    for reading in ("'Oslo', 5, 70", "'Oslo', -3, 9", "'Rome', 9, 80", "'Oslo', 1, 65"):
        db.connect()(f"INSERT INTO weather VALUES ({reading})")
    [both] = changes(broker, 1, "Both")
    assert both.get("key") == "Oslo"
    assert both.xpath("event/change/new/wind/text()") == ["9", "65"]
    assert '"subscription":"Storm"' in broker.command("subscriptions", "export")


@on_all
def test_ten_thousand_changes_arrive_once_each_and_in_order_across_a_kill(start, db):
    db.connect()(*(f"INSERT INTO employee VALUES ({row}, 'x', 0)" for row in range(20)))
    broker = capturing(start(config(db)))

    def write(writer):
        session = db.connect()
        for turn in range(500):
            rows = sorted({(writer + turn + 3 * step) % 20 for step in range(5)})
            updates = [
                f"UPDATE employee SET salary = salary + 1 WHERE id = {row}"
                for row in rows
            ]
            session("BEGIN", *updates, "COMMIT")

    with ThreadPoolExecutor(4) as pool:
        writers = pool.map(write, range(4))
        eventually(broker.alerts)
        broker.kill()
        broker.start()
        list(writers)
    seen = {}
    for alert in alerts(broker, "All", 10_000):
        row, salary = alert["message"].split()
        seen.setdefault(row, []).append(int(salary))
    assert seen == {str(row): list(range(1, 501)) for row in range(20)}
    eventually(lambda: db.connect()("SELECT count(*) FROM xsieve_db") == [(0,)])


@on_servers
def test_a_late_commit_and_a_restart_of_the_database_lose_nothing(start, db):
    broker = capturing(start(config(db)))
    slow = db.connect()
    slow("BEGIN", "INSERT INTO employee VALUES (1, 'slow', 1)")
    for count, name in enumerate(("quick", "next"), 1):
        db.connect()(f"INSERT INTO employee VALUES ({count + 1}, '{name}', 1)")
        changes(broker, count)
    slow("COMMIT")
    changes(broker, 3)
    db.stop()
    db.start()
    db.connect()("INSERT INTO employee VALUES (9, 'after', 1)")
    names = [change.findtext("new/name") for change in changes(broker, 4)]
    assert names == ["quick", "next", "slow", "after"]


@on_all
def test_odd_names_nulls_large_values_and_altered_tables(start, db):
    name = "it's a `.\\\"; --"
    owner = db.connect()
    table = '"{}"'.format(name.replace('"', '""'))
    long_text = "LONGTEXT" if db.kind == "mysql" else "TEXT"
    raw = "BLOB" if db.kind == "mysql" else "BYTEA"
    owner(
        f"""CREATE TABLE {table} ("a <b>'" {long_text}, n DECIMAL(30, 10), raw {raw})"""
    )
    broker = capturing(start(config(db, [name])))
    bytes_literal = "'\\xff00'" if db.kind == "postgres" else "X'ff00'"
    owner(
        f"INSERT INTO {table} VALUES ('é<&\x01', NULL, {bytes_literal}), "
        f"('{'é' * 200_000}', 1.5, NULL)"
    )
    first, second = (change.find("new") for change in changes(broker, 2))
    odd = first.find("field")
    assert odd.get("name") == "a <b>'"
    assert odd.text[:3] == "é<&"
    assert first.find("n").get("null") == "true"
    assert first.findtext("raw").endswith("ff00")
    assert float(second.findtext("n")) == 1.5
    assert second.find("field").get("cut") == "true"
    assert len(second.findtext("field")) == 65_536
    owner(f"ALTER TABLE {table} ADD COLUMN added INT DEFAULT 7")
    installed(broker)
    owner(f"DELETE FROM {table} WHERE n IS NULL")
    assert changes(broker, 3)[2].findtext("old/added") == "7"
    if db.kind != "sqlite":
        broker.kill()
        owner(f"ALTER TABLE {table} DROP COLUMN raw", f"DELETE FROM {table}")
        broker.start()
        assert changes(broker, 4)[3].get("op") == "delete"
    if db.kind == "postgres":
        owner(f"TRUNCATE {table}")
        assert changes(broker, 5)[4].get("op") == "truncate"


@on_all
def test_nothing_is_installed_unasked_and_removal_leaves_the_owners_triggers(start, db):
    owner = db.connect()
    note = "INSERT INTO notes VALUES (1);"
    owner("CREATE TABLE notes (n INT)")
    if db.kind == "postgres":
        owner(
            "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN "
            f"{note} RETURN NULL; END'"
        )
    body = "EXECUTE FUNCTION note()" if db.kind == "postgres" else f"BEGIN {note} END"
    owner(f"CREATE TRIGGER xsieve_db_mine AFTER INSERT ON employee FOR EACH ROW {body}")
    broker = start(config(db, install="false"))
    watch(broker, "All", "/change")
    eventually(lambda: "xsieve capture" in str(failures(broker)))
    assert "CREATE TRIGGER" in broker.command("capture", "xsieve.toml")
    assert "CREATE TRIGGER" in broker.command("capture", "xsieve.toml", "--apply")
    owner("INSERT INTO employee VALUES (1, 'a', 1)")
    changes(broker, 1)
    broker.kill()
    broker.command("capture", "xsieve.toml", "--remove", "--apply")
    owner("INSERT INTO employee VALUES (2, 'b', 1)")
    assert owner("SELECT count(*) FROM notes") == [(2,)]
    owner("CREATE TABLE xsieve_db (n INT)")


@on_all
def test_a_query_is_a_snapshot_and_cannot_write(start, db):
    db.connect()("INSERT INTO employee VALUES (1, 'Ann', 900), (2, NULL, 2000)")
    view = (
        "watch_host = false\n"
        "[[view]]\n"
        "name = 'db'\n"
        "split = '/table/row'\n"
        "key = 'id'\n"
        "readers = ['admin']\n"
    )
    queries = [
        "SELECT * FROM employee",
        "DELETE FROM employee",
        "SELECT 1; COMMIT; DELETE FROM employee",
    ]
    sources = ""
    for number, query in enumerate(queries):
        sources += (
            "[[source]]\n"
            "kind = 'sql'\n"
            "view = 'db'\n"
            "every = '1s'\n"
            f"scope = 's{number}'\n"
            f"select = '{query}'\n"
            f"database = '{db.url}'\n"
        )
    broker = start(view + sources)
    watch(broker, "Nameless", "//row[name/@null and salary > 1000]")
    assert [alert["key"] for alert in eventually(broker.alerts)] == ["2"]

    eventually(lambda: set(failures(broker)) == {"db/s1", "db/s2"})
    assert db.connect()("SELECT count(*) FROM employee") == [(2,)]


@on_all
def test_a_table_that_is_swapped_or_missing_and_a_log_that_is_dropped(start, db):
    owner = db.connect()
    broker = start(config(db, ["missing", "employee"]))
    watch(broker, "All", "/change")
    eventually(lambda: '"missing"' in str(failures(broker)))
    owner("INSERT INTO employee VALUES (1, 'first', 1)")
    changes(broker, 1)
    owner(
        "CREATE TABLE missing (n INT)",
        "ALTER TABLE employee RENAME TO former",
        EMPLOYEE.replace("PRIMARY KEY", ""),
    )
    installed(broker)
    owner(
        "INSERT INTO former VALUES (2, 'former', 1)",
        "INSERT INTO employee VALUES (3, 'swapped', 1)",
    )
    changes(broker, 2)
    owner("DROP TABLE xsieve_db")
    installed(broker)
    db.connect()("INSERT INTO employee VALUES (4, 'anew', 1)")
    names = [change.findtext("new/name") for change in changes(broker, 3)]
    assert names == ["first", "swapped", "anew"]


@on_servers
def test_values_do_not_depend_on_the_writer_and_a_huge_change_holds_up_no_other(
    start, db
):
    owner = db.connect()
    if db.kind == "mysql":
        timestamp = "TIMESTAMP"
        set_zone = "SET time_zone = '+09:00'"
    else:
        timestamp = "TIMESTAMPTZ"
        set_zone = "SET timezone = 'Asia/Tokyo'"
    owner(f"CREATE TABLE t (f FLOAT4, at {timestamp}, body TEXT)")
    limits = "[limits]\npublication_bytes = 50000\n"
    broker = capturing(start(config(db, ["t"]) + limits))
    owner(set_zone)
    owner(
        f"INSERT INTO t (body) VALUES ('{'&' * 20_000}')",
        "INSERT INTO t VALUES (1234567, '2026-01-01 09:00', '')",
    )
    huge, small = changes(broker, 2)
    assert huge.get("cut") == "true"
    assert len(huge) == 0
    assert float(small.findtext("new/f")) == 1234567
    assert "00:00:00+00" in small.findtext("new/at")
