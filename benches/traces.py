"""Measures a trace of 100,000 events: importing it, drawing it and following it.

It needs Debian's package chromium, and the Playwright that tests/peers/install puts into
target/venv.
XSIEVE names a program to measure in place of a release build.
"""

import json
import os
import random
import re
import shutil
import statistics
import time
import tomllib
from pathlib import Path
from typing import Any

import loopback
from loopback import ADMIN, Server
from page import ROOT, XSIEVE, Rows, build, table
from playwright.sync_api import Page, Request, sync_playwright

EVENTS = 100_000
THREADS = 16

# A frame's callbacks are timed, and reading a pixel makes the canvas finish its work.
TIME_FRAMES = """
window.frameTimes = [];
const request = requestAnimationFrame;
window.requestAnimationFrame = (callback) => request(() => {
  const start = performance.now();
  callback();
  document.querySelector("canvas")?.getContext("2d").getImageData(0, 0, 1, 1);
  frameTimes.push(performance.now() - start);
});
"""


def profile() -> bytes:
    """A round of ten events has seven blocks, a message's two sides and an instant."""
    chance = random.Random(1)
    events: list[dict[str, Any]] = []
    for number in range(EVENTS // 10):
        thread = {"pid": 1, "tid": number % THREADS}
        start = number // THREADS * 1000
        events.append({"ph": "X", "name": "step", "ts": start, "dur": 950, **thread})
        for part in range(6):
            block = {
                "ph": "X",
                "name": f"region {chance.randrange(20)}",
                "ts": start + 10 + 150 * part,
                "dur": chance.randrange(20, 150),
                "args": {"round": number},
            }
            events.append(block | thread)
        receiver = {"pid": 1, "tid": (number + 1) % THREADS}
        events.append({"ph": "s", "id": number, "ts": start + 900, **thread})
        events.append({"ph": "f", "id": number, "ts": start + 990, **receiver})
        events.append({"ph": "i", "name": "mark", "ts": start + 500, **thread})
    return json.dumps(events).encode()


def slow_blocks_query() -> str:
    manual = (ROOT / "docs/traces.md").read_text()
    [config] = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    return str(tomllib.loads(config)["source"][0]["select"])


def measure_server(server: Server) -> Rows:
    importing, _ = server.timed("POST /traces/large/import", profile())
    first_summary, _ = server.timed("GET /traces/large", None)
    summary, _ = server.timed("GET /traces/large", None)
    server.call("POST /sql", {"sql": slow_blocks_query()})
    polling, _ = server.timed("POST /sql", {"sql": slow_blocks_query()})
    return [
        ["Importing", f"{importing:.2f} s"],
        ["`traces show`, first and again", f"{first_summary:.2f} s, {summary:.2f} s"],
        ["The query for slow blocks", f"{polling * 1000:.0f} ms"],
    ]


def wait_for_status(page: Page, text: str) -> None:
    page.locator("#diagram-status", has_text=text).wait_for(timeout=120_000)


def measure_frames(page: Page, name: str, keys: list[str]) -> list[str]:
    page.evaluate("frameTimes.length = 0")
    for key in keys:
        before = page.evaluate("frameTimes.length")
        page.locator("#diagram-scroller").press(key)
        while page.evaluate("frameTimes.length") == before:
            time.sleep(0.005)
    times = page.evaluate("frameTimes")
    result = f"{statistics.median(times):.0f} ms, {max(times):.0f} ms"
    return [f"A frame {name}, median and worst", result]


def measure_page(server: Server, page: Page) -> Rows:
    url = f"http://127.0.0.1:{server.port}"
    page.add_init_script(TIME_FRAMES)
    page.goto(f"{url}/login")
    page.get_by_label("Name").fill("admin")
    page.get_by_label("Password").fill(ADMIN)
    page.get_by_role("button", name="Sign in").click()

    rows = []
    for occasion in ["first", "again"]:
        start = time.perf_counter()
        page.goto(f"{url}/traces/large")
        wait_for_status(page, "70,000 blocks")
        seconds = time.perf_counter() - start
        rows.append([f"Opening the diagram, {occasion}", f"{seconds:.2f} s"])

    rows.append(measure_frames(page, "of the whole trace", ["0"] * 20))
    rows.append(measure_frames(page, "while zooming", ["+"] * 10 + ["-"] * 10))
    rows.append(measure_following(server, page))
    return rows


def measure_following(server: Server, page: Page) -> list[str]:
    spec = {"table": "TraceBlock", "where": "Trace = 'large'"}
    producer = server.call("POST /producers", spec)["id"]
    blocks = []
    for number in range(100):
        times = {"Started": 1 + number / 100, "Ended": 1.005 + number / 100}
        blocks.append({"Process": "1/0", "Block": -number, "Region": "late", **times})

    requests: list[Request] = []
    page.on("request", lambda request: requests.append(request))
    server.call(f"POST /producers/{producer}/rows", {"rows": blocks})
    wait_for_status(page, "70,100 blocks")
    sizes = [request.sizes()["responseBodySize"] for request in list(requests)]
    kilobytes = sum(sizes) / 1000
    return ["Read by the page for 100 new blocks", f"{kilobytes:.0f} kB"]


def main() -> None:
    if "XSIEVE" not in os.environ:
        build()
    program = Path(os.environ.get("XSIEVE", XSIEVE)).resolve()
    command = f"{program} serve --config config --listen {{address}}"
    environment = {"XSIEVE_ADMIN_TOKEN": ADMIN, "XSIEVE_LOG": "error"}

    with (
        loopback.running(command, "watch_host = false", **environment) as server,
        sync_playwright() as playwright,
    ):
        rows = [["Measure", "Result"], *measure_server(server)]
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-component-update"],
        )
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        rows += measure_page(server, page)
    print(table(rows))


if __name__ == "__main__":
    main()
