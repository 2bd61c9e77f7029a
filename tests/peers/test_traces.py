"""Application traces: real programs and profilers, the command line and the diagram."""

import gzip
import json
import re
import subprocess
import sys
import time
from collections import Counter

from brokers import ADMIN, ROOT, run
from browsing import MARKUP, follow, inspect, press
from diagrams import boxes, click_at, open_as_admin, regions, shows
from loopback import eventually

QUIET = "watch_host = false\n"

# The clock is in microseconds, and does not start at 0.
SMALL_PROFILE = [
    {"ph": "M", "pid": 1, "tid": 1, "name": "thread_name", "args": {"name": MARKUP}},
    {"ph": "X", "pid": 1, "tid": 1, "ts": 5e6, "dur": 4e6, "name": "solve"},
    {"ph": "B", "pid": 1, "tid": 1, "ts": 6e6, "name": MARKUP, "args": {"é": MARKUP}},
    {"ph": "E", "pid": 1, "tid": 1, "ts": 7e6},
    {"ph": "s", "pid": 1, "tid": 1, "ts": 9e6, "id": 1, "name": "result"},
    {"ph": "f", "pid": 1, "tid": 2, "ts": 11e6, "id": 1, "name": "result"},
    {"ph": "X", "pid": 1, "tid": 2, "ts": 11e6, "dur": 2e6, "name": "solve"},
    {"ph": "i", "pid": 1, "tid": 2, "ts": 7e6, "name": "woke"},
    {"ph": "C", "pid": 1, "ts": 7e6, "name": "memory"},
]


def select(broker, sql, token=ADMIN):
    return broker.ok("POST /sql", {"sql": sql}, token)["rows"]


def start_trace(broker, name):
    """Returns a function that publishes a row of the new trace."""
    producer = broker.ok("POST /traces", {"name": name})["producer"]

    def publish(table, **row):
        broker.ok(f"POST /producers/{producer}/rows", {"table": table, "rows": [row]})

    return publish


def test_the_example_program_fills_the_tables_and_cannot_reuse_a_name(start):
    broker = start(QUIET)
    assert broker.items("/traces") == []
    assert broker.items("/tables") == []

    def run_example():
        command = [sys.executable, "-B", ROOT / "examples/heat.py", "heat"]
        command += ["--processes", "3", "--steps", "10", "--cells", "3000"]
        environment = {"XSIEVE_URL": broker.url, "XSIEVE_TOKEN": ADMIN}
        return subprocess.run(
            command,
            check=False,
            env=environment,
            capture_output=True,
            text=True,
            timeout=60,
        )

    first = run_example()
    assert (first.returncode, first.stderr) == (0, "")
    second = run_example()
    assert second.returncode == 1
    assert "there already is a trace heat" in second.stderr

    trace = json.loads(broker.command("traces", "show", "heat", "--json"))
    assert (trace["state"], trace["processes"]) == ("ended", 3)
    assert trace["regions"][0]["region"] == "step"
    counts = {r["region"]: (r["blocks"], r["unfinished"]) for r in trace["regions"]}
    assert counts == dict.fromkeys(["step", "exchange", "compute"], (30, 0))
    delivered = """
        SELECT count(*) FROM TraceMessage s JOIN TraceMessage r USING (Trace, Message)
        WHERE s.Side = 'send' AND r.Side = 'receive' AND r.Occurred >= s.Occurred
        AND abs(r.Process - s.Process) = 1"""
    assert select(broker, delivered) == [[40]]
    assert select(broker, "SELECT Name FROM TraceEvent") == [["progress"]] * 3
    assert len(broker.items("/producers")) == 4


def test_an_import_reads_files_as_they_are_saved_and_never_mixes_two(start):
    broker = start(QUIET)
    text = json.dumps(SMALL_PROFILE, indent=1, ensure_ascii=False)
    files = {
        "plain.json": text.encode(),
        "My run.json.gz": gzip.compress(f'{{"traceEvents": {text}}}'.encode()),
        "windows.json": text.replace("\n", "\r\n").encode("utf-16"),
        "unclosed.json": (text[:-1] + ",").encode("utf-8-sig"),
        "latin.json": text.encode("latin-1"),
        "cut.json.gz": gzip.compress(text.encode())[:-30],
    }

    def import_file(name):
        (broker.folder / name).write_bytes(files[name])
        environment = {"XSIEVE_URL": broker.url, "XSIEVE_TOKEN": ADMIN}
        return run("traces", "import", name, cwd=broker.folder, env=environment)

    for name in list(files)[:4]:
        done = import_file(name)
        assert "blocks: 3\n" in done.stdout, done.stderr
        assert "skipped counters: 1" in done.stderr
        assert ("no closing bracket" in done.stderr) == (name == "unclosed.json")
    assert "is not UTF-8" in import_file("latin.json").stderr
    assert "damaged or cut short" in import_file("cut.json.gz").stderr
    assert "there already is a trace plain" in import_file("plain.json").stderr

    names = [trace["name"] for trace in broker.items("/traces")]
    assert names == ["My-run", "plain", "unclosed", "windows"]
    copies = """SELECT Process, Region, Started, Ended, Detail, count(*) FROM TraceBlock
        GROUP BY 1, 2, 3, 4, 5 ORDER BY Started"""
    assert select(broker, copies) == [
        ["1/1", "solve", 0, 4, None, 4],
        ["1/1", MARKUP, 1, 2, f'{{"é":"{MARKUP}"}}', 4],
        ["1/2", "solve", 6, 8, None, 4],
    ]
    assert re.search(
        r"solve +2 +0 +6.0 +4.0", broker.command("traces", "show", "plain")
    )

    broker.command("traces", "delete", "plain")
    assert broker.call("GET /traces/plain").status_code == 404
    assert import_file("plain.json").returncode == 0


def test_a_table_of_another_shape_is_left_alone(start):
    broker = start(QUIET)
    broker.ok("POST /sql", {"sql": "CREATE TABLE TraceEvent (n INTEGER)"})
    refusal = broker.call("POST /traces/t/import", SMALL_PROFILE)
    assert refusal.status_code == 409
    assert "a table TraceEvent, with other columns" in refusal.text
    assert broker.items("/producers") == []


def test_the_manuals_subscription_tells_of_a_block_while_it_runs(start):
    manual = (ROOT / "docs/traces.md").read_text()
    [config] = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    broker = start(QUIET + config.replace('"10s"', '"1s"'))
    publish = start_trace(broker, "run")
    broker.command("subscribe", "blocks", "//row[Seconds > 60]")

    # An imported block that has no end is not running, however long ago it began.
    broker.ok("POST /traces/old/import", [{"ph": "B", "ts": 1, "name": "cut off"}])
    now = time.time()
    publish("TraceProcess", Process="0", Started=now - 100)
    block = {"Process": "0", "Region": "solve"}
    publish("TraceBlock", **block, Block=1, Started=now - 100, Ended=now - 59)
    publish("TraceBlock", **block, Block=2, Started=now - 59)
    assert eventually(broker.states) == {"run 0 2": "open"}

    [region] = broker.ok("GET /traces/run")["regions"]
    assert (region["blocks"], region["unfinished"]) == (2, 1)
    assert region["longest_seconds"] > 59


def test_the_diagram_draws_an_upload_and_answers_the_mouse_and_keys(start, visit):
    broker = start(QUIET)
    page = open_as_admin(visit, broker, "/traces")
    page.get_by_text("No traces yet").wait_for()
    content = json.dumps(SMALL_PROFILE).encode()
    file = {"name": "small.json", "mimeType": "application/json", "buffer": content}
    page.get_by_label("File").set_input_files(file)
    press(page, "Import")
    page.get_by_text("skipped counters: 1").wait_for()
    shows(page, "status", "Ended: 2 processes, 3 blocks, 1 message, 1 event")
    assert eventually(lambda: regions(page)) == {
        "solve": ["2", "6 s", "5 s", "4 s"],
        MARKUP: ["1", "1 s", "1 s", "1 s"],
    }

    shows(page, "range", "In view: 8 s from 0 s")
    outer, inner, mark, other = boxes(page)
    second = outer["width"] / 4
    assert abs(inner["x"] - outer["x"] - second) < 3
    assert abs(other["x"] - outer["x"] - 6 * second) < 4
    assert outer["colour"] == other["colour"] != inner["colour"]

    click_at(page, mark["x"] + 1, mark["y"] + 4)
    shows(page, "details", "Eventwoke")
    click_at(page, outer["x"] + 5 * second, (outer["y"] + other["y"]) / 2 - 7)
    shows(page, "details", "Messageresult")
    shows(page, "details", "Took2 s")
    click_at(page, inner["x"] + 5, inner["y"] + 5)
    shows(page, "details", f'Took1 sDetail{{"é":"{MARKUP}"}}')
    inspect(page, "trace")

    page.keyboard.press("Enter")
    shows(page, "range", "In view: 1.2 s from 0.9 s")
    eventually(lambda: regions(page).get("solve") == ["1", "1.2 s", "200 ms", "4 s"])
    page.keyboard.press("ArrowUp")
    shows(page, "details", "Blocksolve")
    page.keyboard.press("0")
    shows(page, "range", "In view: 8 s from 0 s")

    canvas = page.locator("canvas")
    canvas.hover(position={"x": outer["x"], "y": 40})
    page.keyboard.down("Control")
    page.mouse.wheel(0, -150)
    page.keyboard.up("Control")
    shows(page, "range", "In view: 4 s from 0 s")
    far_right = {"x": outer["x"] + 7 * second, "y": 40}
    far_left = {"x": 5, "y": 40}
    canvas.drag_to(canvas, source_position=far_right, target_position=far_left)
    shows(page, "range", "In view: 4 s from 4 s")

    follow(page, "Traces")
    inspect(page, "traces")
    follow(page, "small")
    press(page, "Delete")
    page.get_by_text("No traces yet").wait_for()


def test_the_diagram_follows_a_program_and_reads_only_what_is_new(start, visit):
    broker = start(QUIET)
    page = open_as_admin(visit, broker, "/traces/run")
    shows(page, "status", "This trace has no rows that you can read")

    publish = start_trace(broker, "run")
    started = time.time() - 5
    block = {"Process": "0", "Block": 1, "Region": "solve", "Started": started}
    publish("TraceProcess", Process="0", Started=started)
    publish("TraceBlock", **block, Detail="step 1")
    shows(page, "status", "Running: 1 process, 1 block")
    page.locator("#diagram-scroller").press("ArrowRight")
    shows(page, "details", "it is running")
    shows(page, "details", "step 1")

    asked = []
    page.on("request", lambda request: asked.append(request.post_data_json))
    publish("TraceBlock", **block, Ended=started + 3)
    publish("TraceProcess", Process="0", Started=started, Ended=started + 4)
    shows(page, "details", "Took3 s")
    shows(page, "status", "Ended: 1 process, 1 block")
    of_blocks = [request for request in asked if "TraceBlock" in request["sql"]]
    assert {request["query"] for request in of_blocks} == {"continuous"}

    # Another run takes the name. It was killed an hour ago, and has a faulty row.
    broker.ok("DELETE /traces/run")
    publish = start_trace(broker, "run")
    then = started - 3600
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(then))
    publish("TraceBlock", Process="7", Block=1, Region="r", Started=then, Ended=1)
    publish("TraceProcess", Process="7", Started=then, RgmaTimestamp=stamp)
    shows(page, "status", "UTC: 1 process, 0 blocks")
    shows(page, "status", "Silent since")
    shows(page, "problems", "1 row cannot be drawn")
    assert [trace["state"] for trace in broker.items("/traces")] == ["silent"]

    broker.kill()
    shows(page, "problems", "the server cannot be reached")


def test_chromiums_own_trace_is_drawn_whole_from_an_archiver(start, visit, browser):
    # The limit is far below the trace's size, so the page must read it in parts.
    broker = start(QUIET + "[rgma]\nmax_rows = 200\n")
    page = visit(f"{broker.url}/login")
    browser.start_tracing(page=page, categories=["toplevel", "toplevel.flow"])
    page.reload()
    recorded = browser.stop_tracing()

    phases = Counter(event["ph"] for event in json.loads(recorded)["traceEvents"])
    imported = broker.ok("POST /traces/chromium/import", recorded)
    assert imported["blocks"] == sum(phases[letter] for letter in "XBbS") > 200
    assert imported["events"] == sum(phases[letter] for letter in "iIRnTp")
    assert imported["messages"] == phases["f"] > 0

    archive = {"kind": "archiver", "table": "TraceBlock"}
    archiver = broker.ok("POST /producers", archive)["id"]
    blocks = imported["blocks"]
    eventually(lambda: broker.ok(f"GET /producers/{archiver}")["rows"] == blocks)
    broker.ok("DELETE /traces/chromium")

    page = open_as_admin(visit, broker, "/traces/chromium")
    shows(page, "status", f" {blocks:,} blocks, 0 messages")
    assert "ThreadControllerImpl::RunTask" in eventually(lambda: regions(page))


def test_any_query_with_a_lane_a_start_and_an_end_is_drawn(start, visit):
    broker = start(QUIET)
    broker.command(
        "sql",
        """CREATE TABLE Job (Id INTEGER PRIMARY KEY, Node VARCHAR(9), Owner VARCHAR(9),
            Started TIMESTAMP, Ended TIMESTAMP);
        INSERT INTO Job VALUES
            (1, 'wn1', 'ada', '2024-05-01 08:00:00', '2024-05-01 12:00:00'),
            (2, 'wn1', 'bob', '2024-05-01 10:00:00', '2024-05-01 16:00:00'),
            (3, 'wn2', 'ada', '2024-05-01 09:00:00', '2024-05-01 11:00:00'),
            (4, 'wn2', 'bob', NULL, NULL)""",
    )
    page = open_as_admin(visit, broker, "/query")

    def draw(sql):
        page.get_by_label("SQL").fill(sql)
        press(page, "Draw")

    draw("SELECT Node, Started FROM Job")
    shows(page, "problems", "a lane, a start and an end")
    draw("SELECT Node, Begun, Ended FROM Job")
    shows(page, "problems", "no such column: Begun")

    draw("SELECT Node, Started, Ended, Owner, Id FROM Job")
    shows(page, "status", "2 lanes, 3 boxes")
    shows(page, "problems", "1 row cannot be drawn")
    assert eventually(lambda: regions(page))["ada"] == ["2", "6 h", "4 h"]
    shows(page, "range", "In view: 8 h from 2024-05-01 08:00:00 UTC")
    first, overlapping, _ = boxes(page)
    assert overlapping["y"] > first["y"]
    click_at(page, overlapping["x"] + 5, overlapping["y"] + 5)
    shows(page, "details", "Started2024-05-01 10:00:00")
    shows(page, "details", "Id2")
    inspect(page, "query-diagram")
