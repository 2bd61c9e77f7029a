"""Checks, commands that fail, and jobs that report through `xsieve run`."""

import json
import signal
import subprocess

import pytest
from brokers import ADMIN, SAMPLES, XSIEVE, run
from loopback import eventually, free_port
from lxml import etree

PLUGINS = "/usr/lib/nagios/plugins"
CRON = "watch_host = false\n[[source]]\nview = 'cron'\nkind = 'heartbeat'\nwithin = '1h'\nevery = '1s'\n"


def source(kind, command, more=""):
    return (
        f"[[source]]\nview = 'v'\nevery = '1s'\nkind = '{kind}'\n"
        f"command = {json.dumps([str(word) for word in command])}\n{more}\n"
    )


def test_check_disk_opens_an_alert_at_critical_with_its_perfdata(start):
    def check_disk(least_free):
        return [f"{PLUGINS}/check_disk", "-w", least_free, "-c", least_free, "-p", "/"]

    broker = start(
        source("check", check_disk("100%"))
        + source("check", check_disk("1"), "name = 'lenient'")
    )
    broker.take_suggestion("v", "A check is critical")
    eventually(lambda: broker.source("lenient")["succeeded_at"])
    eventually(lambda: broker.states() == {"check_disk": "open"})

    alert = broker.ok(f"GET /alerts/{broker.alerts()[0]['id']}")
    assert alert["message"].startswith("DISK CRITICAL")
    check = etree.fromstring(alert["event"])
    assert check.get("exit") == "2"
    perf = check.find("perf")
    assert perf.get("label") == "/"
    assert 0 < float(perf.get("value")) <= float(perf.get("max"))
    assert broker.source("v/check_disk")["error"] is None


def test_a_check_that_becomes_unknown_has_not_recovered(start, tmp_path):
    plugin = tmp_path / "plugin"

    def report(script):
        plugin.with_suffix(".new").write_text(script)
        plugin.with_suffix(".new").rename(plugin)

    report("echo 'LOAD CRITICAL | load=9'; exit 2")
    broker = start(source("check", ["sh", plugin], "name = 'load'"))
    broker.take_suggestion("v", "A check is critical")
    eventually(broker.alerts)

    broker.command("subscribe", "v", "/check[@state = 'unknown']", "message={output}")
    report("echo 'it has crashed' >&2; exit 127")
    eventually(lambda: len(broker.alerts()) == 2)
    critical, unknown = broker.alerts()
    assert critical["state"] == "open"
    assert unknown["message"] == "it has crashed"

    report("echo 'LOAD OK | load=1'")
    eventually(lambda: {alert["state"] for alert in broker.alerts()} == {"restored"})


def test_a_check_that_no_longer_runs_can_be_removed_alone(start):
    broker = start("[[view]]\nname = 'v'\nrecipe = 'check'\n")
    broker.take_suggestion("v", "A check is not OK")
    for name, state in [("old", "critical"), ("live", "critical"), ("old", "removed")]:
        check = f"<check name='{name}' state='{state}'/>"
        broker.ok("POST /views/v/publications", check.encode())
    assert broker.states() == {"old": "cancelled", "live": "open"}


def test_a_report_with_a_failing_exit_status_is_published_if_that_is_listed(start):
    smartctl = ["sh", SAMPLES / "smart-failing.sh"]
    broker = start(
        "[[view]]\nname = 'v'\nrecipe = 'smartctl'\n"
        + source("command", smartctl, "scope = 'listed'\nexit_codes = [0, 8]")
        + source("command", smartctl, "scope = 'any'\nexit_codes = 'any'")
        + source("command", smartctl, "scope = 'unlisted'")
    )
    broker.take_suggestion("v", "A disk is failing")
    broker.wait_for_failure("v/unlisted", "add that to exit_codes")
    eventually(
        lambda: {alert["scope"] for alert in broker.alerts()} == {"listed", "any"}
    )


@pytest.mark.parametrize("kind", ["command", "file", "glob"])
def test_a_keyed_stream_is_told_only_what_is_new_or_revised(start, tmp_path, kind):
    jobs = tmp_path / "jobs.csv"

    def write(rows):
        jobs.with_suffix(".new").write_text(f"job,state\n{rows}")
        jobs.with_suffix(".new").rename(jobs)

    write("")
    path = jobs if kind == "file" else tmp_path / "*.csv"
    settings = f"[[source]]\nview = 'v'\nevery = '1s'\nkind = 'file'\npath = '{path}'\n"
    if kind == "command":
        settings = source("command", ["cat", jobs])
    view = "[[view]]\nname = 'v'\nmode = 'stream'\nsplit = '//row'\nkey = 'job'\nformat = 'csv'\n"
    broker = start(view + settings)
    broker.command("subscribe", "v", "//row")

    write("11,FAILED\n")
    eventually(broker.alerts)
    broker.kill()
    write("11,FAILED\n12,FAILED\n")
    broker.start()
    eventually(lambda: "12" in broker.states())
    write("11,TIMEOUT\n12,FAILED\n13,FAILED\n")
    eventually(lambda: "13" in broker.states())
    write("11,FAILED\n12,FAILED\n13,FAILED\n14,FAILED\n")
    eventually(lambda: "14" in broker.states())
    told = [alert["key"] for alert in broker.alerts()]
    assert told == ["11", "12", "11", "13", "11", "14"]


def test_a_file_that_a_stream_refuses_holds_up_no_other(start, tmp_path):
    broker = start(
        "[[view]]\nname = 'v'\nmode = 'stream'\nkey = 'n'\nrefuse = '/json/error'\n"
        "[[source]]\nview = 'v'\nevery = '1s'\nkind = 'file'\n"
        f"path = '{tmp_path}/*.json'\n"
    )
    broker.command("subscribe", "v", "/json")
    (tmp_path / "a.json").write_text('{"n": 1, "error": "busy"}')
    broker.wait_for_failure("v", "busy")
    (tmp_path / "b.json").write_text('{"n": 2}')
    eventually(lambda: broker.states() == {"2": "occurred"})


def run_arguments(url, *command):
    return ["run", "cron", "backup", "--url", url, "--token", ADMIN, "--", *command]


def test_run_passes_a_job_through_and_reports_how_it_went(start):
    broker = start(CRON)
    broker.take_suggestion("cron", "A job has failed")

    script = "cat; printf '\\377'; exit 3"
    failed = run(
        *run_arguments(broker.url, "sh", "-c", script),
        input=b"one\nno space ",
        text=False,
    )
    assert failed.returncode == 3
    assert failed.stdout == b"one\nno space \xff"
    assert failed.stderr == b""
    [alert] = eventually(broker.alerts)
    assert alert["message"].startswith("It ended with 3 after")
    assert alert["message"].endswith("s. no space \ufffd")

    succeeded = run(*run_arguments(broker.url, "sh", "-c", "seq 100000; echo note >&2"))
    assert succeeded.returncode == 0
    assert len(succeeded.stdout.split()) == 100_000
    assert succeeded.stderr == "note\n"
    eventually(lambda: broker.states() == {"backup": "restored"})

    assert run(*run_arguments(broker.url, "no-such-program")).returncode == 127
    eventually(lambda: "cannot run no-such-program" in broker.alerts()[-1]["message"])


def test_a_job_that_is_terminated_is_reported_too(start):
    broker = start(CRON)
    broker.take_suggestion("cron", "A job has failed")
    command = [
        XSIEVE,
        *run_arguments(broker.url, "sh", "-c", "echo started; exec sleep 60"),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
        assert job.stdout.readline() == b"started\n"
        job.terminate()
        assert job.wait(timeout=40) == 128 + signal.SIGTERM
    assert "ended with 143" in eventually(broker.alerts)[0]["message"]


def test_a_job_runs_though_the_broker_cannot_be_told():
    for url in (f"http://127.0.0.1:{free_port()}", "127.0.0.1:8480", ""):
        done = run(*run_arguments(url, "echo", "done"))
        assert done.returncode == 0
        assert done.stdout == "done\n"
        assert "the run is not reported" in done.stderr


def test_a_daemon_that_a_job_leaves_is_not_waited_for_and_can_still_write(
    start, tmp_path
):
    broker = start(CRON)
    go_on = tmp_path / "go-on"
    daemon = f"until [ -e {go_on} ]; do sleep 0.1; done; echo late"
    log = tmp_path / "log"
    with log.open("w") as output:
        arguments = run_arguments(broker.url, "sh", "-c", f"({daemon}) & echo early")
        subprocess.run([XSIEVE, *arguments], stdout=output, timeout=40, check=True)
    go_on.touch()
    eventually(lambda: log.read_text() == "early\nlate\n")
