"""Formats, sources and recipes, with public files, slapd and a web server."""

import gzip
import json
import os
import signal
import subprocess

import pytest
import requests
from brokers import ADMIN, REAL, XSIEVE, run
from directory import serving_ldap
from loopback import QuietHandler, eventually, serving
from real_files import documents, rows

RECIPES = {
    "atom": "atom-nws-alerts.xml",
    "cap": "cap-earthquake-latin1.xml",
    "ganglia": "ganglia-gmond.xml ganglia-gmetad.xml",
    "glue2": "glue2-teragrid.xml glue2-sample-endpoints.xml",
    "gluster-heal": "gluster-heal-info.xml",
    "gluster-volumes": "gluster-volume-status.xml",
    "gocdb-downtimes": "gocdb-downtimes.xml",
    "gocdb-endpoints": "gocdb-service-endpoints.xml",
    "gridengine-jobs": "gridengine-qstat-jobs.xml",
    "gridengine-queues": "gridengine-qstat-queues.xml",
    "htcondor-jobs": "htcondor-q.xml",
    "htcondor-slots": "htcondor-status.xml",
    "junit": "junit-pulsar.xml",
    "monit": "monit-filesystem.xml monit-link-failure.xml",
    "nvidia-smi": "nvidia-smi-tesla-t4.xml nvidia-smi-a100-mig.xml",
    "pacemaker": "pacemaker-crm-mon-2.xml",
    "node-exporter": "prometheus-node-exporter.txt",
    "rss": "rss-ny-alerts.xml",
    "slurm-nodes": "slurm-sinfo.json",
    "torque-nodes": "torque-pbsnodes.xml",
}
# These files show trouble, so their recipes must open an alert.
TROUBLED = {"atom", "rss", "gluster-heal", "gocdb-endpoints", "junit", "torque-nodes"}
LOG = "[[view]]\nname = 'v'\nmode = 'stream'\nkey = 'n'\n"


def inspected(file, *flags):
    return json.loads(run("inspect", "--json", *flags, file).stdout)


def source(settings):
    return f"[[source]]\nview = 'v'\nevery = '1s'\n{settings}\n"


def keys(broker, count):
    eventually(lambda: len(broker.alerts()) >= count)
    return [alert["key"] for alert in broker.alerts()]


def failure(broker, cause):
    def is_reported():
        parts = broker.ok("GET /health")["items"]
        return any(cause in (part["error"] or "") for part in parts)

    eventually(is_reported)


def subscribe(broker, xpath):
    broker.ok("POST /subscriptions", {"name": "n", "view": "v", "xpath": xpath})


def test_every_public_file_loads_and_what_inspect_prints_is_a_configuration(tmp_path):
    files = [file for file in REAL.iterdir() if file.suffix not in (".md", ".tsv")]
    assert len(files) == 33
    for file in files:
        assert run("match", "-e", "/*", file).returncode == 0, file
        config = run("inspect", file).stdout.split("For the configuration:")[1]
        (tmp_path / "x.toml").write_text(config)
        assert run("check", tmp_path / "x.toml").returncode == 0, file


def test_inspect_finds_the_records_without_recipes():
    """The first proposal must select the listed records.

    Its key must tell them apart as well as the listed key does.
    """

    def records_of(trees, split):
        records = []
        for tree in trees:
            records += tree.xpath(split)
        return records

    def distinct_keys(records, key):
        return len({record.xpath(f"string({key})") for record in records})

    missed = []
    for row in rows("records.tsv"):
        proposals = inspected(REAL / row["file"], "--no-recipe")["proposals"]
        best = proposals[0] if proposals else {"split": "/none", "key": "."}
        trees = list(documents(row["file"]))
        proposed = records_of(trees, best["split"])
        listed = records_of(trees, row["split"])
        proposed_keys = distinct_keys(listed, best["key"])
        listed_keys = distinct_keys(listed, row["key"])
        if proposed != listed or proposed_keys < listed_keys:
            missed.append((row["file"], best["split"], best["key"]))
    assert len(missed) <= 4, missed


def test_each_recipe_reads_its_file(start):
    broker = start()
    for recipe, names in RECIPES.items():
        for name in names.split():
            assert inspected(REAL / name)["proposals"][0]["recipe"] == recipe
            broker.ok(f"PUT /views/{name}", {"recipe": recipe})
            for suggestion in broker.ok(f"GET /views/{name}/suggestions")["items"]:
                broker.ok("POST /subscriptions", suggestion)
            receipt = broker.ok(
                f"POST /views/{name}/publications",
                gzip.compress((REAL / name).read_bytes()),
            )
            assert receipt["records"] > 0, name
            if recipe in TROUBLED:
                assert receipt["opened"] > 0, name
            assert not any("empty" in warning for warning in receipt["warnings"]), name


def test_a_publication_in_any_format_and_an_error_message_that_looks_like_one(start):
    broker = start()
    broker.ok("PUT /views/v", {"split": "/table/row", "key": "Host"})
    subscribe(broker, "//row[Load > 1]")
    doubt = broker.call("POST /views/v/publications", b"Host;Load\na;1,234\n")
    assert doubt.status_code == 400
    assert "set decimal" in doubt.json()["detail"]
    table = "Host;Load\r\na;1,234".encode("utf-16")
    receipt = broker.ok("POST /views/v/publications?decimal=comma", table)
    assert receipt["opened"] == 1
    refusal = broker.call("POST /views/v/publications", {"error": "busy"})
    assert "reads as JSON" in refusal.json()["detail"]
    headers = {"Authorization": f"Bearer {ADMIN}", "Content-Type": "text/csv"}
    url = f"{broker.url}/api/v1/views/v/publications"
    emptied = requests.post(url, b"Host,Load\n", headers=headers)
    assert emptied.json()["gone"] == 1


def test_match_takes_json_lines_as_they_come():
    command = [XSIEVE, "match", "-e", "/json[n > 1]", "--json"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as match:
        os.write(match.stdin.fileno(), b'{"n": 1}\n{"n": 2}\n')
        assert json.loads(match.stdout.readline())["document"] == 2
        assert b"line 4, column 7" in match.communicate(b'\n{"n": oops}\n')[1]


def test_tail_survives_rotation_restart_and_a_bad_line(start, tmp_path):
    log = tmp_path / "app.log"

    def write(file, *numbers, end=""):
        with file.open("a") as out:
            out.write("".join(f'{{"n": {number}}}\n' for number in numbers) + end)

    def has_read_the_log():
        parts = broker.ok("GET /health?")["items"]
        return any(part["succeeded_at"] for part in parts if part["kind"] == "tail")

    write(log, 0)
    broker = start(LOG + source(f"kind = 'tail'\npath = '{log}'"))
    subscribe(broker, "/json")
    eventually(has_read_the_log)
    write(log, 1, end='{"n": ')
    assert keys(broker, 1) == ["1"]
    log.rename(tmp_path / "app.log.1")
    log.touch()
    write(tmp_path / "app.log.1", end="2}\n")
    assert keys(broker, 2) == ["1", "2"]
    write(log, 3)
    keys(broker, 3)
    broker.kill()
    write(log, 4)
    (tmp_path / "app.log.1").rename(tmp_path / "app.log.3")
    log.rename(tmp_path / "app.log.2")
    write(tmp_path / "app.log.1", 5)
    write(log, 6)
    broker.start()
    keys(broker, 6)
    broker.kill()
    write(log, 7)
    (tmp_path / "app.log.0").write_bytes(log.read_bytes())
    log.write_text("")
    write(log, 8, end='oops\n{"n": 9}\n')
    broker.start()
    failure(broker, "published as text")
    assert keys(broker, 9) == list("123456789")


def test_a_feed_brings_only_new_and_revised_items(start, certificate):
    items = {}
    calls = []

    class Feed(QuietHandler):
        def do_GET(self):
            entries = "".join(
                f"<item><guid>{id}</guid><title>{title}</title></item>"
                for id, title in reversed(items.items())
            )
            tag = f'"{hash(entries)}"'
            is_unchanged = self.headers["if-none-match"] == tag
            calls.append((is_unchanged, self.headers["authorization"]))
            feed = (
                f"<rss><channel><pubDate>{len(calls)}</pubDate>{entries}</channel>"
                "</rss>"
            )
            headers = {"ETag": tag, "Content-Encoding": "gzip"}
            if is_unchanged:
                self.answer(304, b"", headers)
            else:
                self.answer(200, gzip.compress(feed.encode()), headers)

    crt, _, context = certificate
    with serving(Feed, context) as server:
        settings = (
            "kind = 'http'\n"
            f"url = 'https://localhost:{server.server_port}'\n"
            f"ca = '{crt}'\n"
        )
        broker = start(
            "[[view]]\nname = 'v'\nrecipe = 'rss'\n"
            + source(settings + "username = 'u'\npassword = 'p'")
        )
        subscribe(broker, "//item")
        items.update(a="one", b="two")
        assert keys(broker, 2) == ["a", "b"]
        eventually(lambda: calls[-1] == (True, "Basic dTpw"))
        broker.kill()
        items.update(a="revised", c="three")
        broker.start()
        assert keys(broker, 4) == ["a", "b", "a", "c"]


def test_a_glob_has_a_scope_for_each_file(start, tmp_path):
    for name, text in [
        ("a/x.csv", "n,v\nh,9"),
        ("b/x.csv", "n;v\nh;8,5"),
        ("c/x.csv", "n,v\nh,9\nh,9\nh"),
    ]:
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    broker = start(
        "[[view]]\nname = 'v'\nsplit = '//row'\nkey = 'n'\n"
        + source("kind = 'file'\npath = '../*/*.csv'")
    )
    subscribe(broker, "//row[v > 8]")
    failure(broker, "c/x.csv: line 4")
    assert len(keys(broker, 2)) == 2
    assert {alert["scope"] for alert in broker.alerts()} == {"a/x.csv", "b/x.csv"}


@pytest.mark.parametrize("total", ["unlimited", "20"])
def test_ldap_is_read_a_page_at_a_time_and_a_cut_search_is_a_failure(
    start, tmp_path, total
):
    entries = "".join(
        f"\ndn: cn=ce{n},o=grid\nobjectClass: device\ncn: ce{n}\nl: é{n % 5}\n"
        for n in range(35)
    )
    limit = f"sizelimit size.soft=10 size.hard=10 size.prtotal={total}"
    with serving_ldap(tmp_path, entries, limit) as url:
        settings = (
            "kind = 'ldap'\n"
            f"url = '{url}'\n"
            "base = 'o=grid'\n"
            "filter = '(cn=*)'\n"
            "page_size = 8"
        )
        broker = start(
            "[[view]]\nname = 'v'\nsplit = '/ldif/entry'\nkey = '@dn'\n"
            + source(settings)
        )
        subscribe(broker, "//entry[l = 'é4']")
        if total == "unlimited":
            assert "cn=ce34,o=grid" in keys(broker, 7)
        else:
            failure(broker, "sizeLimitExceeded")
            assert broker.ok("GET /views/v")["records"] == 0


def test_a_service_that_stops_calling_in_is_late(start):
    broker = start(source("kind = 'heartbeat'\nwithin = '3s'\nexpect = ['backup']"))
    broker.ok("POST /subscriptions", broker.ok("GET /views/v/suggestions")["items"][0])
    settings = {"name": "t", "view": "v", "scope": "cron"}
    token = broker.ok("POST /tokens", settings)["token"]
    of_another = broker.call("POST /views/v/heartbeats/backup", token=token)
    assert of_another.status_code == 403
    called_in = run("heartbeat", "v", "cron", "--url", broker.url, "--token", token)
    assert called_in.returncode == 0
    assert sorted(keys(broker, 2)) == ["backup", "cron"]
    broker.ok("POST /views/v/heartbeats/backup")
    broker.ok("DELETE /views/v/heartbeats/cron")
    ended = {"restored", "gone"}
    eventually(lambda: {alert["state"] for alert in broker.alerts()[:2]} == ended)


def test_a_reload_keeps_alerts_and_a_faulty_file_changes_nothing(start, tmp_path):
    view = "[[view]]\nname = 'v'\nkey = 'n'\nstale_after = '1h'\n"

    def echoing(n):
        return (
            "[[source]]\n"
            "view = 'v'\n"
            f"scope = '{n}'\n"
            "kind = 'command'\n"
            f"command = ['echo', '{{\"n\": {n}}}']\n"
        )

    first = echoing(1)
    second = echoing(2)
    broker = start(view + first)
    subscribe(broker, "/json")
    keys(broker, 1)
    before = broker.alerts()[0]
    file = broker.folder / "xsieve.toml"
    for text in (
        view.replace("'n'", "'n['") + second,
        view.replace("1h", "2h") + first + second,
    ):
        file.write_text(text)
        broker.process.send_signal(signal.SIGHUP)
    assert keys(broker, 2) == ["1", "2"]
    assert broker.alerts()[0] == before
    assert broker.ok("GET /views/v")["stale_after"] == "2h"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (
            "[[view]]\nname = 'v'\n  split = '//a['\nkey = 'k'",
            'line 3, column 3: the view "v": split: column 5',
        ),
        ("[[view]]\nname = 'v'\nrecipe = 'ganglion'", "line 3, column 1"),
        (
            LOG + "\n[[source]]\nview = 'w'\nkind = 'tail'\npath = 'x'",
            "line 7, column 1",
        ),
        (
            LOG + source("kind = 'tail'\npath = 'x'\npth = 'secret'"),
            "line 10, column 1: unknown field `pth`",
        ),
        ("[smtp]\nhost = 'h'\nfrom = 'nobody'", "line 1, column 1"),
        ("listen = “x”", "word processor"),
    ],
)
def test_check_names_the_line_and_column(tmp_path, text, fault):
    (tmp_path / "x.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    result = run("check", tmp_path / "x.toml")
    assert result.returncode == 2
    assert fault in result.stderr
    assert "secret" not in result.stderr


def test_subscriptions_move_to_another_broker(start, tmp_path):
    old = start()
    new = start()
    feeds = [
        broker.ok("POST /channels", {"kind": "feed"})["id"] for broker in (old, new)
    ]
    common = {
        "view": "host",
        "xpath": "//disk",
        "channels": feeds[:1],
        "remind_after": None,
    }
    disk = old.ok("POST /subscriptions", {"name": "Disk", **common})["id"]
    down = old.ok("POST /subscriptions", {"name": "Down", **common})["id"]
    old.ok(f"PATCH /subscriptions/{disk}", {"unless": {"subscription": down}})
    exported = run(
        "subscriptions", "export", "--url", old.url, "--token", ADMIN, text=False
    ).stdout
    file = tmp_path / "s.jsonl"
    file.write_bytes(exported)
    imported = run("subscriptions", "import", file, "--url", new.url, "--token", ADMIN)
    assert imported.returncode == 0
    down, disk = new.ok("GET /subscriptions")["items"]
    assert disk["unless"]["subscription"] == down["id"]
    assert disk["channels"] == feeds[1:]
    assert disk["remind_after"] is None
    assert new.call("GET /subscriptions/export").content == exported
