"""xsieve and an application share the sessions of a real PgBouncer."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from brokers import LOOPBACK
from capture import alerts, capturing, changes, config, failures, querying, watch
from loopback import eventually
from pgbouncer import Pgbouncer

SESSION_STATE = (
    "SELECT name || ' = ' || setting FROM pg_settings "
    "UNION ALL SELECT 'listens to ' || pg_listening_channels() "
    "UNION ALL SELECT 'has prepared ' || statement FROM pg_prepared_statements"
)
# With one session in the pool, the application is sure to get the one that xsieve has
# used.
ONE_SHARED_SESSION = {"pool_mode": "transaction", "default_pool_size": 1}


@pytest.fixture
def pooler(postgres):
    started = []

    def start_pooler(**settings):
        bouncer = Pgbouncer(postgres, settings)
        started.append(bouncer)
        return bouncer

    yield start_pooler
    for bouncer in started:
        bouncer.stop()


def session_state(application):
    # Any trigger loads PL/pgSQL, whose settings are listed only from then on.
    return {
        line
        for (line,) in application(SESSION_STATE)
        if not line.startswith("plpgsql.")
    }


@pytest.mark.parametrize(
    "settings",
    [{}, {"pool_mode": "transaction"}, ONE_SHARED_SESSION],
    ids=["defaults", "transactions", "one session"],
)
def test_the_store_works_behind_pgbouncer_and_leaves_nothing_in_its_sessions(
    start, pooler, receiver, settings
):
    bouncer = pooler(**settings)
    application = bouncer.connect()
    before = session_state(application)

    broker = start(f"database = '{bouncer.url}'\n{LOOPBACK}")
    broker.subscribe({"kind": "webhook", "address": receiver.url})

    def publish(scope):
        broker.ok(
            f"POST /views/v/publications?scope={scope}",
            f'<c><h n="{scope}" load="9"/></c>'.encode(),
        )

    scopes = {f"s{number}" for number in range(40)}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(publish, scopes))
    eventually(lambda: {key for key, _ in receiver.told()} == scopes)
    assert session_state(application) == before


def test_capture_listens_for_changes_where_there_is_no_pooler(start, postgres):
    owner = postgres.connect()
    owner("CREATE TABLE orders (id INT)")
    capturing(start(config(postgres, ["orders"])))
    listening = (
        "SELECT application_name FROM pg_stat_activity WHERE query LIKE 'LISTEN%'"
    )
    assert owner(listening) == [("xsieve",)]


def test_a_query_leaves_nothing_in_a_pooled_session(start, pooler):
    bouncer = pooler(**ONE_SHARED_SESSION)
    application = bouncer.connect()
    application(
        "CREATE TYPE mood AS ENUM ('busy')",
        "CREATE TABLE jobs (id INT, mood mood DEFAULT 'busy')",
    )
    before = session_state(application)

    select = "SELECT *, set_config('work_mem', '77MB', false) FROM jobs"
    broker = start(querying(bouncer.url, select, "timezone = 'Asia/Tokyo'"))
    watch(broker, "All", "//row[mood = 'busy']")
    for count in (1, 2, 3):
        application(f"INSERT INTO jobs VALUES ({count})")
        alerts(broker, "All", count)
        assert session_state(application) == before
    assert failures(broker) == {}


@pytest.mark.parametrize("user", ["postgres", "bob"])
def test_an_application_that_writes_through_pgbouncer_cannot_tell_that_it_is_watched(
    start, postgres, pooler, user
):
    postgres.connect()(
        "CREATE TABLE orders (id SERIAL PRIMARY KEY, item TEXT)",
        "GRANT ALL ON orders, orders_id_seq TO bob",
    )
    bouncer = pooler(**ONE_SHARED_SESSION)
    application = bouncer.connect(user)
    notifications = []
    application.connection.add_notify_handler(notifications.append)
    before = session_state(application)

    def order():
        application("BEGIN")
        [(order_id,)] = application(
            "INSERT INTO orders (item) VALUES ('tea') RETURNING id"
        )
        assert application("SELECT lastval()") == [(order_id,)]
        application("COMMIT")
        assert session_state(application) == before
        return order_id

    order()
    broker = capturing(start(config(bouncer, ["orders"])))
    ids = []
    for count in range(1, 6):
        ids.append(order())
        alerts(broker, "All", count)
    told = [
        (change.get("user"), int(change.findtext("new/id")))
        for change in changes(broker, 5)
    ]
    assert told == [(user, order_id) for order_id in ids]
    assert failures(broker) == {}

    broker.kill()
    order()
    broker.command("capture", "xsieve.toml", "--remove", "--apply")
    order()
    assert notifications == []
