"""One source with many targets."""

import json
import time

import pytest
from brokers import run
from loopback import QuietHandler, eventually, serving


@pytest.fixture
def nodes():
    """One server that answers for every node, but for those in its `dead`."""

    class Node(QuietHandler):
        def do_GET(self):
            name = self.path.strip("/")
            server.asked_at.setdefault(name, time.monotonic())
            if name in server.dead:
                self.answer(503)
            else:
                self.answer(200, f"node_load1 {server.loads.get(name, 1)}\n".encode())

    with serving(Node) as server:
        server.dead = set()
        server.loads = {}
        server.asked_at = {}
        yield server


def fleet(nodes, settings, view=""):
    return f"""[[view]]
name = "nodes"
recipe = "prometheus"{view}
[[source]]
view = "nodes"
kind = "http"
url = "{nodes.url}{{target}}"
{settings}"""


def test_600_targets_take_under_ten_lines(start, nodes):
    settings = "targets = 'r[1-15]n[01-40]'\nlabels_from = '(?<rack>r[0-9]+)'"
    config = fleet(nodes, settings)
    assert len(config.splitlines()) < 10

    nodes.dead = {"r1n05", "r2n01", "r2n02", "r2n03", "r2n04"}
    nodes.loads = {"r3n07": 9, "r4n07": 9}
    broker = start(config + "\nevery = '20s'")
    broker.take_suggestion("nodes-targets", "A target is down")
    broker.take_suggestion("nodes-targets", "A tenth of a group is down")
    broker.command("subscribe", "nodes", "/metrics[@rack = 'r3']/metric[value > 5]")

    eventually(lambda: len(nodes.asked_at) == 600, seconds=120)
    assert max(nodes.asked_at.values()) - min(nodes.asked_at.values()) > 10
    expected = dict.fromkeys([*nodes.dead, "rack=r2", "node_load1"], "open")
    eventually(lambda: broker.states() == expected)
    assert {alert["scope"] for alert in broker.alerts()} == {"", "r3n07"}
    assert "503" in broker.source("nodes@r1n05")["error"]


def test_a_dead_target_is_one_alert_for_the_view_s_readers_alone(start, nodes):
    nodes.loads = {"a": 9}
    broker = start(
        fleet(nodes, "targets = ['a', 'b']\nevery = '1s'", "\nreaders = ['ada']")
    )
    ada = broker.ok("POST /users", {"name": "ada"})["token"]
    bob = broker.ok("POST /users", {"name": "bob"})["token"]
    assert broker.call("GET /views/nodes-targets", token=bob).status_code == 404

    def states():
        alerts = broker.ok("GET /alerts", token=ada)["items"]
        return {alert["key"]: alert["state"] for alert in alerts}

    broker.take_suggestion("nodes", "A target is down", ada)
    load = {"name": "Load", "view": "nodes", "xpath": "//metric[value > 5]"}
    load = broker.ok("POST /subscriptions", load, ada)["id"]
    eventually(states)

    nodes.dead = {"a"}
    eventually(lambda: states() == {"node_load1": "open", "a": "open"})
    assert (
        'cannot see the scope "a"'
        in broker.ok(f"GET /subscriptions/{load}", token=ada)["warning"]
    )

    broker.kill()
    broker.start()
    nodes.dead = {"b"}
    eventually(lambda: states() == {"node_load1": "open", "a": "restored", "b": "open"})
    assert len(broker.ok("GET /alerts", token=ada)["items"]) == 3


def test_a_file_of_targets_is_read_again_and_a_faulty_one_changes_nothing(
    start, nodes, tmp_path
):
    file = tmp_path / "nodes.json"

    def list_targets(*names):
        file.write_text(json.dumps([{"targets": names, "labels": {"hall": "east"}}]))

    def states():
        return {alert["scope"]: alert["state"] for alert in broker.alerts()}

    broker = start(fleet(nodes, f"targets = {{ file = '{file}' }}\nevery = '1s'"))
    broker.command("subscribe", "nodes", "/metrics[@hall = 'east']/metric")
    broker.wait_for_failure("nodes", "cannot read")
    list_targets("a", "b")
    eventually(lambda: states() == {"a": "open", "b": "open"})

    file.write_text('[{"targets": ["a"')
    broker.wait_for_failure("nodes", "nodes.json: line")
    broker.kill()
    broker.start()
    nodes.asked_at.clear()
    eventually(lambda: len(nodes.asked_at) == 2)

    list_targets("b", "c")
    eventually(lambda: states() == {"a": "cancelled", "b": "open", "c": "open"})
    assert [scope["name"] for scope in broker.items("/views/nodes/scopes")] == [
        "b",
        "c",
    ]


def test_a_dead_target_that_leaves_two_fleets_ends_no_alert_as_a_recovery(
    start, nodes, tmp_path
):
    file = tmp_path / "nodes.json"
    file.write_text('[{"targets": ["a", "b", "dead"]}]')
    nodes.dead = {"dead"}
    settings = f"targets = {{ file = '{file}' }}\nevery = '1s'\n"
    second = f"[[source]]\nview = 'nodes'\nname = 'again'\nkind = 'http'\nurl = '{nodes.url}{{target}}'\n"
    broker = start(fleet(nodes, settings + second + settings, "\nmode = 'update'"))
    broker.command("subscribe", "nodes", "//metric")
    broker.take_suggestion("nodes", "A target is down")
    eventually(lambda: len(broker.alerts()) == 4)

    file.write_text("[]")
    eventually(lambda: {alert["state"] for alert in broker.alerts()} == {"cancelled"})


def test_a_cluster_goes_on_with_a_fleet_when_a_node_dies(start, nodes, postgres):
    config = f"database = '{postgres.url}'\n" + fleet(
        nodes, "targets = 'n[1-8]'\nevery = '1s'"
    )
    first = start(config)
    second = start(config)
    second.take_suggestion("nodes", "A target is down")
    nodes.dead = {"n1"}
    eventually(lambda: second.states() == {"n1": "open"})

    first.kill()
    nodes.dead = {"n1", "n2"}
    eventually(lambda: second.states() == {"n1": "open", "n2": "open"})
    assert len(second.alerts()) == 2


def test_several_checks_share_each_target_s_scope(start):
    def check(name, state):
        return (
            f"[[source]]\nview = 'checks'\nkind = 'check'\nname = '{name}'\nevery = '1s'\n"
            f"command = ['/usr/lib/nagios/plugins/check_dummy', '{state}', '{{target}}']\n"
            "targets = 'wn[1-2]'\n"
        )

    broker = start(check("disk", 2) + check("load", 1) + check("ssh", 0))
    broker.take_suggestion("checks", "A check is not OK")
    eventually(lambda: len(broker.alerts()) == 4)
    assert sorted(
        (alert["scope"], alert["key"], alert["message"]) for alert in broker.alerts()
    ) == [
        ("wn1", "disk", "CRITICAL: wn1"),
        ("wn1", "load", "WARNING: wn1"),
        ("wn2", "disk", "CRITICAL: wn2"),
        ("wn2", "load", "WARNING: wn2"),
    ]


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        (
            "address = 'h:1'\ntargets = 'a'",
            'line 6, column 1: the source "v": address must hold',
        ),
        ("address = '{target}'\ntargets = 'a'", "a: address must be HOST:PORT"),
        ("address = '{target}:1'\ntargets = 'a[2-1]'", "line 7, column 1"),
        (
            "address = '{target}:1'\ntargets = 'a'\nlabels_from = 'r.'",
            "needs a named group",
        ),
        (
            "address = '{target}:1'\ntargets = 'a'\nschedule = '0 6 * * *'",
            "no schedule",
        ),
        ("address = 'h:1'\nlabels = { a = 'b' }", "need targets"),
    ],
)
def test_check_names_a_fault_in_targets(tmp_path, settings, fault):
    config = tmp_path / "x.toml"
    config.write_text(
        f"[[view]]\nname = 'v'\n[[source]]\nview = 'v'\nkind = 'tcp'\n{settings}"
    )
    assert fault in run("check", config).stderr
