"""A `sql` source gets the answer that an ordinary client would.

It costs the server no more than it must.
"""

import pytest
from brokers import run
from capture import failures, on_servers, querying, watch
from loopback import eventually


def answer(broker):
    """Returns the column `answer` of the only row."""
    watch(broker, "All", "//row", message="{answer}")
    [alert] = eventually(broker.alerts)
    return alert["message"]


@pytest.mark.parametrize("db", ["mysql"], indirect=True)
def test_a_query_on_mariadb_has_the_servers_zone_and_operators(start, db):
    select = "SELECT 1 AS id, concat(from_unixtime(0), ' ', 0 || 1) AS answer"
    db.connect()("SET GLOBAL time_zone = '+09:00'")
    try:
        in_servers_zone = start(querying(db.url, select))
        assert answer(in_servers_zone) == "1970-01-01 09:00:00 1"
        in_urls_zone = start(querying(f"{db.url}?timezone=%2B02:00", select))
        assert answer(in_urls_zone) == "1970-01-01 02:00:00 1"
    finally:
        db.connect()("SET GLOBAL time_zone = 'SYSTEM'")


@on_servers
def test_a_query_runs_in_the_zone_that_its_source_names(start, db):
    if db.kind == "mysql":
        epoch = "from_unixtime(0)"
        zone = "+09:00"
    else:
        epoch = "to_timestamp(0)"
        zone = "Asia/Tokyo"
    select = f"SELECT 1 AS id, {epoch} AS answer"
    broker = start(querying(db.url, select, f"timezone = '{zone}'"))
    assert answer(broker).startswith("1970-01-01 09:00:00")
    mistaken = start(querying(db.url, select, 'timezone = "No\'where"'))
    assert "No'where" in eventually(lambda: failures(mistaken))["db"]


def test_a_zone_is_refused_for_sqlite(tmp_path):
    file = tmp_path / "xsieve.toml"
    file.write_text(querying("sqlite:app.db", "SELECT 1", "timezone = 'UTC'"))
    assert "timezone does not apply to SQLite" in run("check", file).stderr


@on_servers
def test_a_query_that_takes_too_long_is_ended_on_the_server_too(start, db):
    if db.kind == "mysql":
        slow = "SELECT benchmark(100000000000, md5('slow'))"
        running = (
            "SELECT id FROM information_schema.processlist "
            "WHERE info LIKE 'SELECT benchmark%'"
        )
    else:
        slow = "SELECT pg_sleep(600)"
        running = (
            "SELECT pid FROM pg_stat_activity WHERE query LIKE 'SELECT pg_sleep%' "
            "AND state = 'active'"
        )
    owner = db.connect()
    broker = start(querying(db.url, slow, "timeout = '2s'"))
    eventually(lambda: owner(running))
    broker.kill()
    eventually(lambda: not owner(running))


def test_a_byte_that_is_not_utf8_fails_no_query(start, postgres):
    postgres.new_database("ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    postgres.connect()(r"CREATE TABLE t AS SELECT 1 AS id, E'\xc3\xa9 \xe9' AS answer")
    assert answer(start(querying(postgres.url, "SELECT * FROM t"))) == "é \ufffd"
