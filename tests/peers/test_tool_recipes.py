"""Each tool's recipe, on samples that were written from the tool's source or manual."""

import json
import tomllib

import pytest
from brokers import SAMPLES, run
from test_sources import RECIPES as TRIED_ON_PUBLIC_FILES

FOLDER = SAMPLES / "recipes"
EXPECTED = tomllib.loads((FOLDER / "expected.toml").read_text())
TRIED_WITH_THEIR_SOURCES = {
    "check",
    "heartbeat",
    "host",
    "prometheus",
    "prometheus-alerts",
    "slurm-jobs",
    "syslog",
    "targets",
    "torque-jobs",
}


@pytest.fixture
def broker(start):
    return start("watch_host = false")


def test_every_recipe_is_tried_somewhere(broker):
    known = {recipe["name"] for recipe in broker.ok("GET /recipes")["items"]}
    tried_here = {case["recipe"] for case in EXPECTED["case"]}
    assert known == tried_here | set(TRIED_ON_PUBLIC_FILES) | TRIED_WITH_THEIR_SOURCES
    assert tried_here == {failure["recipe"] for failure in EXPECTED["failure"]}


def test_each_suggestion_opens_the_alerts_that_its_sample_calls_for(broker):
    for case in EXPECTED["case"]:
        view = case["file"]
        broker.ok(f"PUT /views/{view}", {"recipe": case["recipe"]})
        opened = {}
        for suggestion in broker.ok(f"GET /views/{view}/suggestions")["items"]:
            broker.ok("POST /subscriptions", suggestion)
            opened[suggestion["name"]] = []

        printed = broker.command("publish", view, FOLDER / view, "--json")
        assert json.loads(printed)["records"] == case["records"], view

        for alert in broker.alerts():
            if alert["view"] == view:
                opened[alert["subscription"]["name"]].append(alert["key"] or "")
        assert {name: sorted(keys) for name, keys in opened.items()} == case["alerts"]


def test_what_a_tool_prints_when_it_fails_is_refused(broker):
    for failure in EXPECTED["failure"]:
        view = failure["recipe"]
        broker.ok(f"PUT /views/{view}", {"recipe": view})
        reply = broker.call(
            f"POST /views/{view}/publications", failure["text"].encode()
        )
        assert reply.status_code in (400, 422), failure
        assert failure.get("cause", "") in reply.json()["detail"]


def test_inspect_knows_each_sample_s_recipe():
    recipes = {
        FOLDER / case["file"]: case["recipe"]
        for case in EXPECTED["case"]
        if case["records"]
    }
    recipes[SAMPLES / "pbs-leading-zero.json"] = "openpbs-jobs"
    recipes[SAMPLES / "ceph-inf.json"] = "ceph-osds"
    recipes[SAMPLES / "journal.jsonl"] = "journal"
    recipes[SAMPLES / "rfc5424.log"] = "syslog"
    for file, recipe in recipes.items():
        findings = json.loads(run("inspect", "--json", file).stdout)
        assert findings["proposals"][0]["recipe"] == recipe, file


def test_an_unlimited_job_is_not_offered_as_one_with_no_time(broker):
    jobs = SAMPLES / "slurm-jobs-ok.json"
    [group] = json.loads(run("inspect", "--json", jobs).stdout)["groups"]
    [limit] = [field for field in group["fields"] if field["label"] == "time_limit"]
    assert limit["range"] == [60, 60]

    broker.command("views", "add", "name=v", "recipe=slurm-jobs")
    broker.command("subscribe", "v", "/json/jobs[time_limit/number > 1440]")
    broker.command("publish", "v", jobs)
    assert broker.states() == {"12": "open"}
