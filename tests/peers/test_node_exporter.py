"""The recipe node-exporter on a real exporter, and the view `host` beside it."""

import json
import os
import subprocess

import pytest
from brokers import ADMIN, signed_in
from loopback import eventually, free_port, is_listening

FLEET = """watch_host = false
[[view]]
name = "nodes"
recipe = "node-exporter"

[[source]]
view = "nodes"
kind = "http"
url = "http://{{target}}/metrics"
targets = ["{address}"]
labels = {{ rack = "r1" }}
every = "1s"
"""


@pytest.fixture
def exporter(tmp_path):
    """It also serves what the test writes to the files `*.prom` in its folder."""
    port = free_port()
    command = [
        "prometheus-node-exporter",
        f"--web.listen-address=127.0.0.1:{port}",
        f"--collector.textfile.directory={tmp_path}",
        "--no-collector.systemd",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: is_listening(port))
            process.address = f"127.0.0.1:{port}"
            yield process
        finally:
            process.kill()


def alerts_of(broker, name):
    return [alert for alert in broker.alerts() if alert["subscription"]["name"] == name]


def numbers_told(broker, view, xpath, *expressions):
    """Subscribes with a message that holds the expressions, and gives their values."""
    message = " ".join(f"{{{expression}}}" for expression in expressions)
    subscription = {"name": message, "view": view, "xpath": xpath, "message": message}
    broker.ok("POST /subscriptions", subscription)
    alert = eventually(lambda: alerts_of(broker, message))[0]
    return [float(word) for word in alert["message"].split()]


def test_the_fields_agree_with_what_the_machine_itself_says(start, exporter):
    broker = start(FLEET.format(address=exporter.address))

    busy = "rate(@cpu_busy_seconds_total, '5m') div rate(@cpu_seconds_total, '5m')"
    cores = "round(node_load5 div @load_per_core)"
    host = f"/metrics/group[{busy} >= 0]"
    share, memory, uptime = numbers_told(
        broker, "nodes", host, busy, "@memory_used_percent", "@uptime_seconds"
    )
    assert 0 <= share <= 1
    assert 0 < memory < 100
    with open("/proc/uptime") as file:
        assert uptime == pytest.approx(float(file.read().split()[0]), abs=60)
    loaded = "/metrics/group[@load_per_core > 0]"
    assert numbers_told(broker, "nodes", loaded, cores) == [os.cpu_count()]

    packets = "/metrics/group[@network_packets_total >= @network_errors_total]"
    assert numbers_told(broker, "nodes", packets, "@network_errors_total")[0] >= 0


def test_one_command_takes_all_twenty_and_a_dead_exporter_ends_nothing(
    start, exporter, tmp_path
):
    def report_unit(has_failed):
        unit = 'node_systemd_unit_state{name="cron.service",state="failed"}'
        (tmp_path / "upcoming").write_text(f"{unit} {int(has_failed)}\n")
        (tmp_path / "upcoming").replace(tmp_path / "units.prom")

    def states_of(name):
        return [alert["state"] for alert in alerts_of(broker, name)]

    broker = start(FLEET.format(address=exporter.address))
    broker.take_suggestion("nodes", "A host is down")
    printed = broker.command("views", "suggestions", "nodes", "--take-all", "--json")
    taken = [json.loads(line)["name"] for line in printed.splitlines()]
    assert len(taken) == 19
    assert "A host is down" not in taken
    assert broker.ok("POST /views/nodes/suggestions")["items"] == []

    unit = "A systemd unit has failed"
    report_unit(has_failed=True)
    [alert] = eventually(lambda: alerts_of(broker, unit))
    assert alert["message"] == "cron.service has failed"
    assert alert["scope"] == exporter.address
    report_unit(has_failed=False)
    eventually(lambda: states_of(unit) == ["restored"])
    report_unit(has_failed=True)
    eventually(lambda: states_of(unit) == ["restored", "open"])

    exporter.kill()
    eventually(lambda: states_of("A host is down") == ["open"])
    [rack] = alerts_of(broker, "A tenth of a rack is down")
    assert rack["message"] == "1 of the 1 hosts in rack r1 are down (100%)"
    assert states_of(unit) == ["restored", "open"]


def test_one_click_takes_all_that_the_view_host_suggests(start):
    broker = start()
    session = signed_in(broker, "admin", ADMIN)
    assert "All 14 of these" in session.get(f"{broker.url}/views/host").text

    url = f"{broker.url}/views/host/subscribe-to-all"
    page = session.post(url, {"csrf": session.csrf})
    assert "You have 14 more subscriptions." in page.text
    page = session.post(url, {"csrf": session.csrf})
    assert "You have all of these already." in page.text

    [feed] = broker.items("/channels")
    subscriptions = broker.items("/subscriptions")
    assert [item["channels"] for item in subscriptions] == [[feed["id"]]] * 14


def test_the_view_host_has_what_its_suggestions_test(start):
    broker = start()
    cpu = numbers_told(broker, "host", "/host/cpu", "@busy_percent", "@iowait_percent")
    assert all(0 <= percent <= 100 for percent in cpu)

    counters = ["@uptime_seconds", "@major_faults_total", "@oom_kills_total"]
    uptime, faults, kills = numbers_told(broker, "host", "/host/kernel", *counters)
    with open("/proc/vmstat") as file:
        vmstat = dict(line.split() for line in file)
    assert uptime > 0
    assert 0 < faults <= int(vmstat["pgmajfault"])
    assert kills <= int(vmstat["oom_kill"])

    load, per_core = numbers_told(broker, "host", "/host/load", "@five", "@per_core")
    assert per_core == pytest.approx(load / os.cpu_count(), abs=0.01)


def test_the_view_host_counts_a_disk_as_df_does(start):
    broker = start()
    [used] = numbers_told(broker, "host", "/host/disk[1]", "@used_percent")
    [alert] = broker.alerts()
    command = ["df", "--output=pcent", alert["key"].removeprefix("disk ")]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert used == pytest.approx(int(printed.split()[-1].rstrip("%")), abs=1.5)
