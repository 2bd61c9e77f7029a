"""`xsieve demo`, as a visitor who tries things on it."""

import subprocess

import pytest
from brokers import XSIEVE, Broker
from loopback import eventually


class Demo(Broker):
    def __init__(self, folder):
        self.log = folder / "stderr"
        command = [XSIEVE, "demo", "--listen", "127.0.0.1:0"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, text=True
            )
        line = next(line for line in self.process.stdout if "XSIEVE_URL=" in line)
        self.url = line.split("XSIEVE_URL=")[1].split()[0]
        self.token = line.split("XSIEVE_TOKEN=")[1].split()[0]

    def call(self, route, body=None, token=None):
        assert self.process.poll() is None, self.log.read_text()
        return super().call(route, body, self.token)


@pytest.fixture
def demo(tmp_path):
    demo = Demo(tmp_path)
    yield demo
    demo.kill()


def test_the_demo_goes_on_without_what_is_closed_or_dropped(demo):
    ids = {producer["name"]: producer["id"] for producer in demo.items("/producers")}
    demo.ok(f"POST /producers/{ids['simulated Alder 1']}/close")
    demo.ok("DELETE /tables/CESoftware")

    # This producer is the last to publish, with five rows a tick.
    def rows_of_the_last():
        return demo.ok(f"GET /producers/{ids['simulated Rowan 5']}")["rows"]

    two_ticks_on = rows_of_the_last() + 10
    eventually(lambda: rows_of_the_last() >= two_ticks_on)

    said = demo.log.read_text()
    closed = "without the site Alder in ComputingElement: this producer is closed"
    assert said.count(closed) == 1
    assert said.count("without the site Birch in CESoftware") == 1


def test_the_demo_has_a_running_trace_whose_slow_block_is_watched(demo):
    trace = demo.ok("GET /traces/simulated-forecast")
    assert (trace["state"], trace["processes"]) == ("running", 5)
    regions = {region["region"]: region for region in trace["regions"]}
    assert regions["checkpoint"]["unfinished"] == 1

    # The subscription's own minute is not over yet, so a lower limit stands in for it.
    [watch] = [s for s in demo.items("/subscriptions") if s["view"] == "blocks"]
    assert watch["xpath"] == "//row[Seconds > 60]"
    slow = {"xpath": "//row[Region = 'checkpoint' and Seconds > 20]"}
    eventually(lambda: demo.ok("POST /views/blocks/preview", slow)["items"])
