"""An error reply ends no alert, but data that is truly empty does."""

import json
import shutil

import pytest
import requests
from brokers import ADMIN, REAL, ROOT, run
from loopback import eventually, free_port

SAMPLES = ROOT / "tests/samples"
QUIET = "watch_host = false\n"
NODES = '{"nodes": [{"name": "a"}]}'
HOSTS = "<c><h n='a'/></c>"
TABLE = (SAMPLES / "table-ok.csv").read_text()
BRICKS = (REAL / "gluster-volume-status.xml").read_text()


def sample(name):
    return (SAMPLES / name).read_text()


def publish(broker, body, view="v", content_type=None):
    headers = {"Authorization": f"Bearer {ADMIN}", "Content-Type": content_type}
    return requests.post(
        f"{broker.url}/api/v1/views/{view}/publications",
        body.encode(),
        headers=headers,
        timeout=60,
    )


def open_alerts(broker, view, settings, body, content_type=None):
    """Makes a view in which every record of `body` has an alert."""
    split = broker.ok(f"PUT /views/{view}", settings)["split"] or "/*"
    broker.ok("POST /subscriptions", {"name": view, "view": view, "xpath": split})
    assert publish(broker, body, view, content_type).json()["opened"] > 0


def states(broker, view="v"):
    return {alert["state"] for alert in broker.alerts() if alert["view"] == view}


def assert_refused(broker, cases, content_type=None):
    for number, (settings, good, bad, cause) in enumerate(cases):
        view = f"v{number}"
        open_alerts(broker, view, settings, good, content_type)
        reply = publish(broker, bad, view, content_type)
        assert reply.status_code == 422, (settings, bad)
        assert states(broker, view) == {"open"}, (settings, bad)
        assert cause in reply.json()["detail"], (settings, bad)


def test_a_recipe_refuses_its_tools_error_reply_and_gives_the_cause(start):
    def real(name):
        return (REAL / name).read_text(errors="replace")

    not_connected = (
        "<pacemaker-result><status code='102' message='Not connected'/>"
        "</pacemaker-result>"
    )
    cases = [
        (
            "slurm-nodes",
            sample("slurm-nodes-ok.json"),
            sample("slurm-nodes-ctld-down.json"),
            "Unspecified error",
        ),
        (
            "slurm-jobs",
            sample("slurm-jobs-ok.json"),
            sample("slurm-jobs-ctld-down.json"),
            "Unspecified error",
        ),
        (
            "slurm-nodes",
            sample("slurm-nodes-ok.json"),
            sample("error-body.json"),
            "token expired",
        ),
        (
            "slurm-nodes",
            sample("slurm-nodes-ok.json"),
            sample("slurm-jobs-ok.json"),
            "<jobs>",
        ),
        (
            "gluster-volumes",
            BRICKS,
            sample("gluster-error.xml"),
            "Another transaction is in progress",
        ),
        (
            "gluster-heal",
            real("gluster-heal-info.xml"),
            sample("gluster-error.xml"),
            "Another transaction",
        ),
        ("pacemaker", real("pacemaker-crm-mon-2.xml"), not_connected, "Not connected"),
        ("ganglia", real("ganglia-gmond.xml"), real("torque-pbsnodes.xml"), "<Data>"),
        (
            "torque-nodes",
            real("torque-pbsnodes.xml"),
            "<Data><Job><Job_Id>1</Job_Id></Job></Data>",
            "<Job>",
        ),
        (
            "gridengine-queues",
            real("gridengine-qstat-queues.xml"),
            real("gridengine-qstat-jobs.xml"),
            "<job_list>",
        ),
        (
            "gocdb-endpoints",
            real("gocdb-service-endpoints.xml"),
            real("gocdb-downtimes.xml"),
            "<DOWNTIME>",
        ),
        (
            "htcondor-slots",
            real("htcondor-status.xml"),
            real("htcondor-q.xml"),
            "no record has the view's key",
        ),
    ]
    by_recipe = [
        ({"recipe": recipe}, good, bad, cause) for recipe, good, bad, cause in cases
    ]
    assert_refused(start(QUIET), by_recipe)


def test_every_recipe_refuses_an_error_page(start):
    broker = start(QUIET)
    for recipe in broker.ok("GET /recipes")["items"]:
        # Any text is a line of syslog, and a stream has no alert to end.
        if recipe["name"] == "syslog":
            continue
        # A recipe that names its format may find that it cannot even read the page.
        statuses = (400, 422) if recipe["view"]["format"] else (422,)
        broker.ok(f"PUT /views/{recipe['name']}", {"recipe": recipe["name"]})
        for body in (
            "<error>try later</error>",
            sample("error-body.json"),
            "<html><body>502</body></html>",
        ):
            reply = publish(broker, body, recipe["name"])
            assert reply.status_code in statuses, (recipe["name"], body)


def test_a_snapshot_that_is_plainly_other_data_is_refused_without_refuse(start):
    nodes = {"split": "/json/nodes", "key": "name"}
    hosts = {"split": "/c/h", "key": "@n"}
    cases = [
        (hosts, HOSTS, "<Data><Node/></Data>", "<Data>"),
        (hosts, HOSTS, "<other/>", "<other>"),
        (hosts, HOSTS, "<c><error>timed out</error></c>", "timed out"),
        (hosts, HOSTS + "<c><h n='b'/></c>", HOSTS + "<html>502</html>", "web page"),
        ({"split": "//h", "key": "@n"}, HOSTS, "<Data><Node/></Data>", "<Data>"),
        (nodes, NODES, sample("error-body.json"), "token expired"),
        (
            nodes,
            NODES,
            '{"nodes": null, "errors": [{"reason": "no quorum"}]}',
            "no quorum",
        ),
        (
            nodes,
            NODES,
            '{"kind": "Status", "status": "Failure", "message": "Forbidden"}',
            "Forbidden",
        ),
        (nodes, NODES, '{"message": "Unauthorized"}', "Unauthorized"),
        (nodes, NODES, '[{"error": "token expired"}]', "token expired"),
        (
            nodes,
            NODES,
            '{"code": 401, "error_description": "token expired"}',
            "token expired",
        ),
        (
            {"split": "/json/data/nodes", "key": "name"},
            f'{{"data": {NODES}}}',
            '{"data": {"error": "gone"}}',
            "gone",
        ),
        (hosts, HOSTS, '<c status="error" error="db down"/>', "db down"),
        (
            {"split": "/json/item", "key": "name"},
            '[{"name": "a"}]',
            sample("error-body.json"),
            "token expired",
        ),
        (
            {"key": "name"},
            '{"name": "a"}\n{"name": "b"}',
            '{"name": "a"}\n{"error": "cut short"}',
            "cut short",
        ),
    ]
    assert_refused(start(QUIET), cases)


def test_a_table_without_the_keys_column_is_refused(start):
    cases = [
        (
            {"split": "/table/row", "key": "host"},
            TABLE,
            sample("error-line.csv"),
            "could not connect",
        ),
        (
            {"split": "/table/row", "key": "host"},
            TABLE,
            "code,message\n500,no database\n",
            "code; message",
        ),
        (
            {"split": "//row[state = 'down']", "key": "host"},
            TABLE,
            sample("error-line.csv"),
            "could not connect",
        ),
    ]
    assert_refused(start(QUIET), cases, "text/csv")


def test_a_truly_empty_snapshot_ends_its_alerts(start):
    broker = start(QUIET)
    nodes = {"split": "/json/nodes", "key": "name"}
    cases = [
        ({"split": "/c/h", "key": "@n"}, HOSTS, "<c/>", None),
        (
            {"split": "//h", "key": "@n"},
            HOSTS,
            "<c at='noon'><errors>0</errors></c>",
            None,
        ),
        (nodes, NODES, '{"nodes": []}', None),
        (nodes, NODES, "{}", None),
        (nodes, NODES, '{"nodes": null, "error": null}', None),
        (nodes, NODES, '{"nodes": [], "message": "no nodes"}', None),
        (nodes, NODES, '{"count": 0, "errors": []}', None),
        ({"split": "//nodes", "key": "name"}, NODES, '{"nodes": []}', None),
        ({"split": "/json/item", "key": "name"}, '[{"name": "a"}]', "[]", None),
        (
            {"recipe": "slurm-nodes"},
            NODES,
            '{"nodes": [], "errors": [], "warnings": []}',
            None,
        ),
        (
            {"recipe": "junit"},
            "<testsuite><testcase name='a'/></testsuite>",
            "<testsuites/>",
            None,
        ),
        ({"split": "/table/row", "key": "host"}, TABLE, "host,state\n", "text/csv"),
        (
            {"split": "/table/row", "key": "field[@name = 'a b']"},
            "a b,c\n1,2\n",
            "a b,c\n",
            "text/csv",
        ),
        (
            {"split": "//row[state = 'down']", "key": "host"},
            TABLE,
            "host,state\nwn02,up\n",
            "text/csv",
        ),
    ]
    for number, (settings, full, empty, content_type) in enumerate(cases):
        view = f"v{number}"
        open_alerts(broker, view, settings, full, content_type)
        reply = publish(broker, empty, view, content_type)
        assert reply.ok, (settings, empty, reply.text)
        assert reply.json()["gone"] == 1, (settings, empty, reply.text)


def test_no_bytes_from_a_source_that_may_be_empty_are_no_failure(start, tmp_path):
    jobs = tmp_path / "jobs.xml"
    shutil.copy(REAL / "gridengine-qstat-jobs.xml", jobs)
    source = (
        "[[source]]\n"
        "view = 'v'\n"
        "kind = 'file'\n"
        f"path = '{jobs}'\n"
        "every = '1s'\n"
        "may_be_empty = true\n"
    )
    broker = start(f"{QUIET}[[view]]\nname = 'v'\nrecipe = 'gridengine-jobs'\n{source}")
    broker.ok("POST /subscriptions", {"name": "n", "view": "v", "xpath": "//job_list"})
    eventually(lambda: states(broker) == {"open"})
    jobs.write_text("")
    eventually(lambda: states(broker) == {"gone"})


def test_refuse_is_set_and_cleared_from_the_command_line_and_the_configuration(
    start, tmp_path
):
    broker = start(
        f"{QUIET}[[view]]\nname = 'lax'\nrecipe = 'slurm-nodes'\nrefuse = ''\n"
    )
    down = sample("slurm-nodes-ctld-down.json")
    assert publish(broker, down, "lax").status_code == 200

    broker.command(
        "views", "add", "name=v", "recipe=slurm-nodes", "refuse=count(/json/nodes) < 2"
    )
    assert "count(/json/nodes) < 2" in publish(broker, NODES).json()["detail"]
    broker.command("views", "set", "v", "refuse=")
    broker.command("views", "set", "v", "description=Nodes")
    broker.kill()
    broker.start()
    assert publish(broker, down).status_code == 200

    refusal = broker.call("PATCH /views/v", {"refuse": "/json["})
    assert refusal.json()["detail"].startswith("refuse")
    (tmp_path / "bad.toml").write_text("[[view]]\nname = 'v'\nrefuse = '/json['\n")
    assert "refuse" in run("check", tmp_path / "bad.toml").stderr


@pytest.mark.parametrize("unknown", ["+Inf", "inf", "NaN"])
def test_a_prometheus_value_that_is_infinite_or_unknown_is_no_recovery(start, unknown):
    broker = start(QUIET)
    broker.ok("PUT /views/v", {"recipe": "prometheus"})
    xpath = "//metric[labels/q = 'a' and value > 100]"
    broker.ok("POST /subscriptions", {"name": "n", "view": "v", "xpath": xpath})
    for value, expected in (("500", "open"), (unknown, "open"), ("-Inf", "restored")):
        assert publish(broker, sample("om.txt").replace("} +Inf", f"}} {value}")).ok
        assert [alert["state"] for alert in broker.alerts()] == [expected], value
    assert publish(broker, sample("om.txt")).json()["opened"] == 1


def test_slurms_controller_being_down_is_no_all_clear(start, mailbox, tmp_path):
    """The source runs whatever `program` links to.

    That is either a replay of good data or the real sinfo.
    """
    settings = tmp_path / "slurm.conf"
    settings.write_text(
        "ClusterName=test\n"
        "SlurmctldHost=localhost(127.0.0.1)\n"
        f"SlurmctldPort={free_port()}\n"
    )
    program = tmp_path / "sinfo"

    def use(target):
        link = tmp_path / "next"
        link.symlink_to(target)
        link.replace(program)

    def replay(name, nodes):
        script = tmp_path / name
        script.write_text(f"#!/bin/sh\necho '{json.dumps(nodes)}'\n")
        script.chmod(0o755)
        use(script)

    def source():
        parts = broker.ok("GET /health")["items"]
        return next(part for part in parts if part["of"] == "source")

    def alert_states():
        return [(alert["key"], alert["state"]) for alert in broker.alerts()]

    def was_mailed(words):
        return any(words in message["Subject"] for message in mailbox.messages)

    nodes = json.loads(sample("slurm-nodes-ok.json"))
    replay("troubled", nodes)
    view = "[[view]]\nname = 'v'\nrecipe = 'slurm-nodes'\n"
    command = (
        "[[source]]\n"
        "view = 'v'\n"
        "kind = 'command'\n"
        f"command = ['{program}', '--json']\n"
        "every = '1s'\n"
    )
    broker = start(QUIET + mailbox.config() + view + command, SLURM_CONF=str(settings))
    broker.ok("PATCH /me", {"interval": "0s"})
    broker.ok("POST /channels", {"kind": "email", "address": "ada@example.org"})
    broker.command("views", "suggestions", "v", "--take", "1")
    assert "wn02" in mailbox.wait(0)["Subject"]
    assert "DOWN, NOT_RESPONDING" in mailbox.text(0)

    sinfo = shutil.which("sinfo")
    assert sinfo, "slurm-client is not installed"
    use(sinfo)
    assert "Unspecified error" in eventually(lambda: source()["error"])
    assert source()["state"] == "failing"
    assert "Unspecified error" in broker.ok("GET /views/v")["failure"]
    assert "Unspecified error" in mailbox.text(1)
    assert alert_states() == [("wn02", "open")]
    assert not was_mailed("all clear")

    nodes["nodes"][1].update(state=["IDLE"], reason="")
    replay("recovered", nodes)
    eventually(lambda: was_mailed("Restored: wn02"))
    assert alert_states() == [("wn02", "restored")]
    eventually(lambda: source()["state"] == "ok")
