"""The recipe node-exporter on made-up machines, with a clock that the test moves.

Prometheus is given the same scrapes, and must fire and resolve the same alerts.
"""

import json
import re
import subprocess
from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

import pytest
from brokers import SAMPLES
from clocks import MINUTE_ZERO, MovedClock
from loopback import eventually
from machines import Machine, exposition, filesystem, raid, series, series_text

# "Far from usual" needs half a day of history.
FIRST_MINUTE = -13 * 60
LAST_MINUTE = 85
# The two do not draw a window's edges alike, and only xsieve has `clear` levels.
SLACK_MINUTES = 2

SHORT_OF_MEMORY = {
    "memory used": 0.95,
    "swap used": 0.9,
    "load per core": 3,
    "busy": 0.97,
    "major faults a second": 2000,
}
BAD_STORAGE = {"iowait": 0.5, "/var inodes": 0.97, "sda latency": 0.4, "md1 active": 1}
BAD_HARDWARE = {"eth0 errors": 0.05, "cron failed": 1, "temp1": 98, "offset": -0.3}
NEARLY_BAD = {
    "memory used": 0.89,
    "swap used": 0.79,
    "load per core": 1.9,
    "busy": 0.8,
    "iowait": 0.19,
    "major faults a second": 480,
    "/var used": 0.89,
    "/var inodes": 0.89,
    "/data used": 0.62,
    "/data growth an hour": 0.05,
    "sda latency": 0.09,
    "eth0 errors": 0.009,
    "temp1": 94,
    "temp2": 84,
    "offset": 0.045,
}
MACHINES = {
    # Its load is many deviations from usual, but hardly higher. It has no swap.
    "r1n1": Machine(
        (FIRST_MINUTE, 99, {"swap size": 0}),
        (55, 76, {"load per core": 0.7}),
        first_minute=FIRST_MINUTE,
    ),
    "r1n2": Machine(
        (10, 45, SHORT_OF_MEMORY),
        (20, 21, {"kills a minute": 1}),
        (35, 37, {"scrape": "lost"}),
    ),
    "r1n3": Machine(
        (0, 20, {"/var used": 0.95}),
        (10, 40, BAD_STORAGE),
        (40, 99, {"sda operations a second": 0}),
        (0, 78, {"/data used": 0.7}),
        (25, 78, {"/data growth an hour": 0.15}),
    ),
    "r2n1": Machine(
        (10, 40, BAD_HARDWARE),
        (45, 60, {"temp2": 88}),
        (55, 77, {"load per core": 1.5}),
        first_minute=FIRST_MINUTE,
    ),
    "r2n2": Machine((0, 99, NEARLY_BAD)),
    # Its troubles are too brief, until it is off and its counters start again.
    "r2n3": Machine(
        (5, 8, SHORT_OF_MEMORY | {"temp1": 98, "offset": 1}),
        (12, 13, {"cron failed": 1, "sda latency": 2, "eth0 errors": 0.2}),
        (25, 37, {"scrape": "off"}),
        (37, 60, {"synchronised": 0}),
        (50, 51, {"kills a minute": 1}),
    ),
}
# Of this rack only `up` is known. One of its twenty is less than a tenth.
RACK_3 = {f"r3n{number}": range(0) for number in range(1, 21)}
RACK_3 |= {"r3n1": range(10, 70), "r3n2": range(50, 65), "r3n3": range(20, 22)}

# Some of the messages that the alerts open with.
MESSAGES = {
    "95.0% of the memory is used; 3.2 GiB of 64.0 GiB is available",
    "The CPUs were 97% busy in the last 5 minutes",
    "/var is 95.0% full; 5.0 GiB is free",
    "/data is 75.2% full, and will be full in 3.9 hours at the pace of the last hour",
    "sda takes 162 ms for a read or a write, at 50.0 a second",
    "2.0% of the packets on eth0 fail, or 40.0 a second",
    "coretemp temp1 Package 0 is at 98 °C",
    "2 of the 20 hosts in rack r3 are down (10%)",
}


class Episode(NamedTuple):
    name: str
    host: str
    part: str
    # The first minute is the one at which it has lasted its `for`.
    first_minute: int
    end_minute: int | None
    state: str
    message: str

    def is_firing_at(self, minute):
        has_ended = self.end_minute is not None and minute >= self.end_minute
        return minute >= self.first_minute and not has_ended

    def changes_near(self, minute):
        edges = [
            edge for edge in (self.first_minute, self.end_minute) if edge is not None
        ]
        return any(abs(minute - edge) <= SLACK_MINUTES for edge in edges)


class Replay:
    """A broker whose clock stands still, and whose administrator took every suggestion."""

    def __init__(self, start, folder):
        self.clock = MovedClock(folder, FIRST_MINUTE)
        self.broker = start("watch_host = false", **self.clock.environment)
        self.broker.ok("PUT /views/nodes", {"recipe": "node-exporter"})
        self.broker.ok("PUT /views/nodes-targets", {"recipe": "targets"})
        taken = self.broker.ok("POST /views/nodes/suggestions")["items"]
        self.suggestions = {suggestion["name"]: suggestion for suggestion in taken}

    def publish(self, host, samples):
        route = f"POST /views/nodes/publications?scope={host}"
        assert self.broker.ok(route, exposition(samples))["warnings"] == []

    def publish_targets(self, is_up):
        """Says which hosts answer, as a source with targets would."""
        xml = ""
        for host, up in is_up.items():
            xml += f'<target name="{host}" state="{"up" if up else "down"}"/>'

        down = Counter(rack_of(host) for host, up in is_up.items() if not up)
        for rack, count in Counter(map(rack_of, is_up)).items():
            xml += (
                f'<group name="rack={rack}" label="rack" value="{rack}" targets="{count}"'
                f' down="{down[rack]}" down_percent="{100 * down[rack] // count}"/>'
            )
        route = "POST /views/nodes-targets/publications"
        self.broker.ok(route, f"<targets>{xml}</targets>".encode())

    def run(self, machine, last_minute):
        for minute, samples in machine.scrapes(last_minute).items():
            self.clock.go_to(minute)
            if isinstance(samples, dict):
                self.publish("host", samples)

    def episodes(self):
        """Gives the alerts that lasted long enough to be told."""
        told = [alert for alert in self.broker.alerts() if alert["held"] != "for"]
        return [self.episode_of(alert) for alert in told]

    def episode_of(self, alert):
        name = alert["subscription"]["name"]
        wait = self.suggestions[name]["for"] or "0m"
        first_minute = minute_of(alert["opened_at"]) + int(wait.removesuffix("m"))
        end_minute = alert["ended_at"] and minute_of(alert["ended_at"])
        host, part = host_and_part(alert)
        message = alert["message"]
        return Episode(
            name, host, part, first_minute, end_minute, alert["state"], message
        )


@pytest.fixture
def replay(start, tmp_path):
    return Replay(start, tmp_path)


def rack_of(host):
    return host.split("n")[0]


def minute_of(time):
    return (datetime.fromisoformat(time) - MINUTE_ZERO) // timedelta(minutes=1)


def host_and_part(alert):
    key = alert["key"]
    if key.startswith("rack="):
        return "", key.removeprefix("rack=")
    if alert["view"] == "nodes-targets":
        return key, ""
    labels = dict(re.findall(r'(\w+)="([^"]*)"', key))
    naming = [
        name for name in ("mountpoint", "device", "name", "sensor") if name in labels
    ]
    return alert["scope"], labels[naming[0]] if naming else ""


def hosts_up(scrapes, minute):
    is_up = {host: scrapes[host].get(minute) != "off" for host in scrapes}
    return is_up | {host: minute not in down for host, down in RACK_3.items()}


def input_series(scrapes):
    """Writes the scrapes for promtool, whose time starts at the first minute."""
    minutes = range(FIRST_MINUTE, LAST_MINUTE + 1)
    values = {}
    for host, of_host in scrapes.items():
        for metric, labels in of_host[0]:
            name = series_text(metric, [("instance", host), *labels])
            values[name] = [
                value_in(of_host.get(at), (metric, labels)) for at in minutes
            ]

    for minute in minutes:
        for host, up in hosts_up(scrapes, minute).items():
            name = series_text("up", [("instance", host), ("rack", rack_of(host))])
            values.setdefault(name, []).append(str(int(up)))
    return [{"series": name, "values": " ".join(row)} for name, row in values.items()]


def value_in(scrape, name):
    if isinstance(scrape, dict):
        return f"{scrape[name]:f}"
    return "stale" if scrape == "off" else "_"


def checks_of(name, episodes):
    """At each minute, Prometheus must fire for just the hosts and parts that xsieve does."""
    firing = f'ALERTS{{alertname="{name}", alertstate="firing"}}'
    checked = set()
    checks = []
    for minute in range(LAST_MINUTE + 1):
        if any(episode.changes_near(minute) for episode in episodes):
            continue
        samples = []
        for episode in episodes:
            if episode.is_firing_at(minute):
                labels = [("instance", episode.host), ("part", episode.part)]
                filled = [(label, value) for label, value in labels if value]
                samples.append({"labels": series_text("", filled), "value": 1})
                checked.add(episode)
        check = {
            "expr": f"count by (instance, part) ({firing})",
            "eval_time": f"{minute - FIRST_MINUTE}m",
            "exp_samples": samples,
        }
        checks.append(check)
    assert checked == set(episodes), "the slack hides a whole alert"
    return checks


def test_the_twenty_suggestions_open_and_end_as_their_promql_does(replay, tmp_path):
    scrapes = {host: machine.scrapes(LAST_MINUTE) for host, machine in MACHINES.items()}
    for minute in [*range(FIRST_MINUTE, 0, 5), *range(LAST_MINUTE + 1)]:
        replay.clock.go_to(minute)
        for host, of_host in scrapes.items():
            if isinstance(of_host.get(minute), dict):
                replay.publish(host, of_host[minute])
        if minute >= 0:
            replay.publish_targets(hosts_up(scrapes, minute))

    episodes = replay.episodes()
    assert {episode.message for episode in episodes} >= MESSAGES
    assert len(replay.suggestions) == 20
    assert {episode.name for episode in episodes} == set(replay.suggestions)
    assert {episode.state for episode in episodes} == {"restored"}

    checks = []
    for name in replay.suggestions:
        checks += checks_of(
            name, [episode for episode in episodes if episode.name == name]
        )
    test = {
        "interval": "1m",
        "input_series": input_series(scrapes),
        "promql_expr_test": checks,
    }
    rules = str(SAMPLES / "node-exporter-rules.yml")
    # JSON is YAML too.
    file = tmp_path / "test.yml"
    file.write_text(json.dumps({"rule_files": [rules], "tests": [test]}))
    command = ["promtool", "test", "rules", file]
    judged = subprocess.run(command, capture_output=True, text=True, check=False)
    assert judged.returncode == 0, judged.stdout + judged.stderr


def test_a_failed_collector_is_no_recovery(replay):
    troubles = SHORT_OF_MEMORY | BAD_STORAGE | BAD_HARDWARE | {"/var used": 0.95}
    troubles |= {"busy": 0.6, "iowait": 0.4}
    collectors = ["cpu", "memory", "vmstat", "filesystem", "disk", "network"]
    collectors += ["systemd", "md", "hwmon", "timex"]
    failed = tuple(f"node_{collector}_" for collector in collectors)
    machine = Machine((0, 40, troubles), (20, 30, {"failed collectors": failed}))
    replay.run(machine, last_minute=50)

    # The alerts end with the troubles, and each is told only once.
    episodes = replay.episodes()
    assert len(episodes) == len({episode.name for episode in episodes}) == 13
    for episode in episodes:
        assert episode.first_minute < 20, episode
        assert episode.state == "restored", episode
        assert episode.end_minute >= 40, episode


def test_what_stays_missing_is_cancelled_and_never_restored(replay):
    missing = {"failed collectors": ("node_filesystem_",)}
    replay.run(Machine((0, 10, {"/var used": 0.95}), (10, 99, missing)), last_minute=72)
    [episode] = eventually(lambda: [e for e in replay.episodes() if e.end_minute])
    assert (episode.part, episode.state) == ("/var", "cancelled")
    assert episode.end_minute >= 70


def test_a_disk_that_hangs_has_not_recovered(replay):
    hung = {"sda operations a second": 0, "sda in progress": 7}
    replay.run(Machine((0, 15, {"sda latency": 0.4}), (15, 30, hung)), last_minute=35)
    [episode] = replay.episodes()
    assert (episode.name, episode.end_minute) == ("A disk is slow", 30)


def test_a_disk_that_has_filled_and_an_array_that_has_died_have_not_recovered(replay):
    for minute in range(0, 180, 2):
        samples = Machine().scrapes(0)[0]
        samples |= filesystem(
            "/data", "/dev/md1", "xfs", min(0.7 + minute / 200, 0.9999)
        )
        samples |= raid("md1", active=1 if minute < 30 else 0)
        if minute >= 30:
            samples[series("node_md_disks_required", device="md1")] = 0
        replay.clock.go_to(minute)
        replay.publish("host", samples)

    messages = {e.name: e.message for e in replay.episodes() if e.state == "open"}
    assert messages["A filesystem will be full in four hours"] == "/data is 100.0% full"
    assert messages["A RAID array is degraded"] == "md1 is inactive"


def test_a_value_that_hovers_at_its_threshold_is_one_alert(replay):
    peaks = [(minute, minute + 1, {"memory used": 0.91}) for minute in range(0, 20, 2)]
    replay.run(Machine((0, 20, {"memory used": 0.88}), *peaks), last_minute=22)
    [episode] = replay.episodes()
    assert (episode.name, episode.end_minute) == ("Memory is nearly full", 20)


def test_the_joins_stay_within_budget_on_a_large_machine(replay):
    samples = Machine().scrapes(0)[0]
    modes = ["idle", "iowait", "irq", "nice", "softirq", "steal", "system", "user"]
    for number in range(256):
        for mode in modes:
            samples[series("node_cpu_seconds_total", cpu=number, mode=mode)] = 1000
        core = {"chip": "coretemp", "sensor": f"temp{number + 3}"}
        samples[series("node_hwmon_temp_celsius", **core)] = 90
        samples[series("node_hwmon_sensor_label", **core, label=f"Core {number}")] = 1
    for number in range(200):
        samples |= filesystem(f"/srv/{number}", f"/dev/md{number}", "xfs", 0.5)
        samples |= raid(f"md{number}", active=1 if number == 199 else 2)
    samples[series("node_load5")] = 768
    replay.publish("large", samples)

    messages = [alert["message"] for alert in replay.broker.alerts()]
    assert len(messages) == 256 + 2
    assert "The load is 768.0, or 3.0 for each core" in messages
    assert "md199 lacks 1 of its 2 disks" in messages
    assert "coretemp temp258 Core 255 is at 90 °C" in messages
    for subscription in replay.broker.items("/subscriptions"):
        assert "budget" not in subscription.get("warning", "")
