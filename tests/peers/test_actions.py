"""Actions: commands and statements that the configuration offers as channels."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from brokers import ADMIN, QUICK_RETRIES, run, signed_in
from capture import capturing, config, on_all, watch
from loopback import QuietHandler, eventually, serving

KEEP_REPORT = (
    'cat > "$0/$XSIEVE_REPORT_ID.draft"; mv "$0"/*.draft "$0/$XSIEVE_REPORT_ID.json"'
)


def action(command, users=(), **settings):
    settings = {"name": "act", "users": users, "command": command, **settings}
    lines = [
        f"{key} = {json.dumps(value)}"
        for key, value in settings.items()
        if value is not None
    ]
    return "[[action]]\n" + "\n".join(lines) + "\n"


def shell(script, folder):
    """The script finds the folder in `$0`."""
    return ["sh", "-c", script, str(folder)]


@pytest.fixture
def acting(start):
    def acting(config):
        broker = start(f"watch_host = false\n{QUICK_RETRIES}{config}")
        broker.channel = broker.subscribe({"kind": "action", "address": "act"})
        return broker

    return acting


def in_state(broker, state):
    return broker.delivery(lambda delivery: delivery["state"] == state)


def test_a_command_gets_the_items_that_it_is_on_as_text(acting, tmp_path):
    broker = acting(action(shell(KEEP_REPORT, tmp_path), on=["matched"]))
    assert "secret" not in broker.channel
    test = broker.ok(f"POST /channels/{broker.channel['id']}/test")
    assert "not run" in test["attempts"][0]["reply"]

    def reports():
        return {
            file.stem: json.loads(file.read_text()) for file in tmp_path.glob("*.json")
        }

    hostile = "$(touch injected); `touch injected`"
    broker.publish(hostile)
    [(name, report)] = eventually(reports).items()
    assert report["id"] == name
    assert [item["key"] for item in report["items"]] == [hostile]
    assert not (broker.folder / "injected").exists()

    broker.publish("b")
    eventually(lambda: len(reports()) == 2)
    items = [item for report in reports().values() for item in report["items"]]
    assert {item["status"] for item in items} == {"matched"}


def test_a_command_that_fails_or_hangs_is_tried_again_under_one_id(acting, tmp_path):
    script = """
        cd "$0"; echo "$XSIEVE_REPORT_ID" >> ids
        case $(wc -l < ids) in
            1) echo 'the controller is down' >&2; exit 3;;
            2) sleep 600 & echo $! > child; wait;;
        esac"""
    broker = acting(action(shell(script, tmp_path), timeout="2s"))
    broker.publish("a")
    delivery = in_state(broker, "delivered")
    assert [attempt["reply"] for attempt in delivery["attempts"]] == [
        "exit status: 3: the controller is down",
        "it did not finish within 2s",
        "exit status: 0",
    ]
    assert (tmp_path / "ids").read_text().split() == [delivery["id"]] * 3

    # What the script had started has ended with it.
    status = Path(f"/proc/{(tmp_path / 'child').read_text().strip()}/status")
    assert not status.exists() or "zombie" in status.read_text()


def test_a_script_that_windows_saved_is_not_just_called_missing(acting, tmp_path):
    script = tmp_path / "drain"
    script.write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    script.chmod(0o755)
    broker = acting(action([str(script)]))
    test = broker.ok(f"POST /channels/{broker.channel['id']}/test")
    assert "CRLF" in test["attempts"][0]["reply"]


def test_apprise_sends_a_report_as_text(acting):
    class Gateway(QuietHandler):
        def do_POST(self):
            messages.append(json.loads(self.body())["message"])
            self.answer(200)

    messages = []
    apprise = shutil.which("apprise", path=Path(sys.executable).parent)
    with serving(Gateway) as gateway:
        target = gateway.url.replace("http://", "json://")
        broker = acting(action([apprise, target], input="text"))
        broker.publish("wn03")
        in_state(broker, "delivered")
    assert "Load" in messages[0]
    assert "wn03" in messages[0]


def test_only_its_users_can_choose_an_action(start, tmp_path):
    def configured(users):
        return f"watch_host = false\n{action(shell(KEEP_REPORT, tmp_path), users)}"

    broker = start(configured(["ada"]))
    ada = broker.ok("POST /users", {"name": "ada"})["token"]
    bob = broker.ok("POST /users", {"name": "bob"})["token"]
    act = {"kind": "action", "address": "act"}
    assert broker.call("POST /channels", act, bob).status_code == 403
    program = broker.call("POST /channels", {**act, "address": "/bin/sh"}, ada)
    assert "the configuration gives them act" in program.text
    page = signed_in(broker, "admin", ADMIN).get(f"{broker.url}/channels")
    assert "Your actions: act." in page.text

    # Through a team's subscription, bob could decide what the action is given.
    channel = broker.subscribe(act, ada)
    broker.ok("POST /teams", {"name": "ops", "members": ["ada", "bob"]})
    shared = {
        "name": "t",
        "view": "v",
        "xpath": "//h",
        "team": "ops",
        "channels": [channel["id"]],
    }
    assert "that bob may use" in broker.call("POST /subscriptions", shared, ada).text

    used = broker.ok("POST /subscriptions", {**shared, "channels": []}, ada)["id"]
    pattern = {"detect": "a", "events": {"a": {"subscription": used}}}
    own = {"name": "p", "pattern": pattern, "channels": [channel["id"]]}
    assert "that bob may use" in broker.call("POST /subscriptions", own, ada).text

    broker.kill()
    (broker.folder / "xsieve.toml").write_text(configured([]))
    broker.start()
    broker.publish("a")
    assert "that ada may use" in in_state(broker, "failed")["attempts"][0]["reply"]
    assert (
        broker.call(f"POST /channels/{channel['id']}/test", token=ada).status_code
        == 403
    )
    assert list(tmp_path.glob("*.json")) == []


def sql_action(db, table, parameters):
    """Inserts a text and whole numbers."""
    numbers = range(2, len(parameters) + 1)
    if db.kind == "postgres":
        placeholders = ["$1", *(f"${number}::int" for number in numbers)]
    else:
        placeholders = ["?"] * len(parameters)
    sql = f"INSERT INTO {table} VALUES ({', '.join(placeholders)})"
    return action(None, database=db.url, sql=sql, parameters=parameters)


@on_all
def test_the_papers_weather_rule_fills_its_table(start, db):
    session = db.connect()
    session("CREATE TABLE weather (city VARCHAR(40), temperature INT)")
    session("CREATE TABLE windspeed (city VARCHAR(40), speed INT)")
    session("CREATE TABLE forecast (city VARCHAR(40), temperature INT, speed INT)")
    forecast = sql_action(db, "forecast", ["$key", "//new/temperature", "//new/speed"])
    broker = capturing(start(config(db, ["weather", "windspeed"]) + forecast))

    watch(broker, "Weather", "/change[new/temperature]", key="new/city")
    watch(broker, "Wind", "/change[new/speed]", key="new/city")
    broker.ok("PATCH /me", {"interval": "0s"})
    channel = broker.ok("POST /channels", {"kind": "action", "address": "act"})
    test = broker.ok(f"POST /channels/{channel['id']}/test")
    assert "it was not run" in test["attempts"][0]["reply"]
    events = ["-e", "weather=Weather", "-e", "wind=Wind", "--same", "key"]
    told_to = f"channels={json.dumps([channel['id']])}"
    broker.command("pattern", "SEQ(weather, wind)", *events, "name=Forecast", told_to)

    city = "'L''Aquila); DROP TABLE weather; --'"
    session("INSERT INTO windspeed VALUES ('Oslo', 70)")
    session(f"INSERT INTO weather VALUES ('Oslo', -3), ({city}, NULL)")
    session(f"INSERT INTO windspeed VALUES ('Oslo', 65), ({city}, 9)")

    def forecasts():
        return db.connect()("SELECT * FROM forecast ORDER BY speed")

    eventually(lambda: len(forecasts()) == 2)
    assert forecasts() == [
        ("L'Aquila); DROP TABLE weather; --", None, 9),
        ("Oslo", -3, 65),
    ]


@on_all
def test_a_statement_waits_for_its_table_and_a_refused_report_changes_nothing(
    acting, db
):
    broker = acting(sql_action(db, "busy", ["//h/@n", "//h/@load"]))
    broker.publish("a")
    waiting = broker.delivery(lambda delivery: delivery["attempts"])
    assert "busy" in waiting["attempts"][0]["reply"]
    db.connect()("CREATE TABLE busy (name VARCHAR(9) CHECK (name <> 'c'), level INT)")
    in_state(broker, "delivered")

    broker.publish("a", "b", "c")

    def is_refused(delivery):
        return any(attempt["outcome"] == "rejected" for attempt in delivery["attempts"])

    broker.delivery(is_refused)
    assert db.connect()("SELECT * FROM busy") == [("a", 9)]


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_a_statement_makes_up_no_value_for_a_missing_event(acting, db):
    db.connect()("CREATE TABLE busy (name TEXT, level INT)")
    broker = acting(sql_action(db, "busy", ["$key", "number(//h/@load)"]))
    broker.ok(f"PATCH /channels/{broker.channel['id']}", {"events": False})
    broker.publish("a")
    tried = broker.delivery(lambda delivery: delivery["attempts"])
    assert "needs the event" in tried["attempts"][0]["reply"]
    assert db.connect()("SELECT * FROM busy") == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": None}, "either command or sql"),
        ({"command": []}, "must list a program"),
        ({"command": ["true"], "on": ["opened"]}, "matched"),
        ({"command": ["true"], "parameters": ["$key"]}, "are for sql"),
        ({"command": None, "sql": "SELECT 1"}, "sql needs database"),
        (
            {
                "command": None,
                "sql": "x",
                "database": "sqlite:a",
                "parameters": ["$kye"],
            },
            "kye",
        ),
    ],
)
def test_an_action_that_cannot_work_is_refused(tmp_path, settings, cause):
    (tmp_path / "xsieve.toml").write_text(action(**settings))
    assert cause in run("check", tmp_path / "xsieve.toml").stderr
