"""Plain tables and their units, through each way in."""

import json
import os
import subprocess

import editing
from brokers import ADMIN, SAMPLES, run
from browsing import inspect, press
from editing import save
from playwright.sync_api import expect
from test_builder import state

# pytest finds a fixture by its name in the module.
broker = editing.broker
open_page = editing.open_page


def df(*flags):
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(
        ["df", *flags], capture_output=True, text=True, env=environment, check=False
    ).stdout


def test_real_df_says_which_filesystems_have_less_than_50_gb_free():
    printed = df("-P")
    rows = [line.split(maxsplit=5) for line in printed.splitlines()[1:]]
    free = {row[5]: 1024 * int(row[3]) for row in rows}

    # The machine's disks may all be on one side of 50 GB, so the largest sets a limit too.
    most = max(free.values())
    for written, limit in [("50 GB", 50e9), (f"{most // 1024}K", most)]:
        xpath = f"//row[bytes(Available) < bytes('{written}')]"
        options = ["--split", "//row", "--key", "*[@name = 'Mounted on']", "--json"]
        matched = run("match", "-e", xpath, *options, input=printed)
        keys = {json.loads(line)["key"] for line in matched.stdout.splitlines()}
        assert keys == {mount for mount, size in free.items() if size < limit}

    for flags in ("-P", "-Ph"):
        best = json.loads(run("inspect", "--json", input=df(flags)).stdout)[
            "proposals"
        ][0]
        assert best["recipe"] == "df"
        assert best["records"] == len(rows)


def test_columns_and_quote_are_flags_parameters_and_settings_of_a_view(broker):
    headless = SAMPLES / "noheader.txt"
    broker.command("views", "add", "name=t", "split=//row", "key=host")
    refusal = broker.call("POST /views/t/publications", headless.read_bytes())
    assert "columns=" in refusal.json()["detail"]

    for name in ("quote", "quoting"):
        path = f"/views/t/publications?columns=host,state,why&{name}=none"
        assert (
            broker.ok(f"POST {path}", b'"a|down|disk\nb"|idle|none\n')["records"] == 2
        )
    printed = broker.command(
        "publish", "t", headless, "--columns", "host,b,c", "--json"
    )
    assert json.loads(printed)["records"] == 3

    broker.command("views", "set", "t", "columns=host,state,why")
    assert broker.ok("GET /views/t")["columns"] == ["host", "state", "why"]
    assert (
        broker.ok("POST /views/t/publications", headless.read_bytes())["records"] == 3
    )


def test_the_new_view_form_takes_columns_and_the_view_keeps_them(broker, open_page):
    rows = (SAMPLES / "noheader.txt").read_text()
    page = open_page("/new-view")
    page.get_by_label("Or paste it").fill(rows)
    page.get_by_label("Quotes in a table").select_option("none")
    press(page, "Look at the sample")
    expect(page.get_by_role("alert")).to_contain_text("columns=")

    page.get_by_label("Columns").fill("host, state, why")
    press(page, "Look at the sample")
    page.get_by_label("Name", exact=True).fill("t")
    inspect(page, "view-of-a-table")
    press(page, "Make the view")
    expect(page.get_by_role("status")).to_contain_text("Published 3 records")
    assert broker.ok("GET /views/t")["quote"] == "none"
    assert broker.ok("POST /views/t/publications", rows.encode())["records"] == 3

    page.locator("#settings").get_by_label("Columns").fill("host, why, state")
    save(page)
    assert broker.ok("GET /views/t")["columns"] == ["host", "why", "state"]


def test_the_builder_says_avail_is_below_50_gb(broker, open_page):
    broker.command("views", "add", "name=t", "split=//row", "key=fs")
    broker.command("publish", "t", SAMPLES / "sizes.txt")
    page = open_page("/subscriptions/new?view=t")
    state(page, "avail", "is below", "50 GB")
    expect(page.get_by_label("and clears at")).to_have_attribute(
        "placeholder", "52.5 GB"
    )
    inspect(page, "builder-of-a-size")
    save(page, "Subscribe")
    assert broker.states() == {"/scratch": "open", "/data": "open"}


def test_the_builder_takes_the_members_of_an_object_for_one_kind(broker, open_page):
    broker.command("views", "add", "name=t", "recipe=openpbs-nodes")
    broker.command("publish", "t", SAMPLES / "pbs-nodes.json")
    page = open_page("/subscriptions/new?view=t")
    state(page, "state", "contains", "down")
    save(page, "Subscribe")
    assert broker.states() == {"wn02": "open", "3rack-wn": "open"}


def test_match_warns_of_what_would_mislead():
    def warnings(file, *arguments):
        return run("match", *arguments, SAMPLES / file).stderr

    assert "`bytes(avail)`" in warnings("sizes.txt", "-e", "//row[avail < 50]")
    assert '"04.03.2026" as a time' in warnings(
        "dates.csv", "-e", "//row[epoch(expires) > 0]"
    )
    assert "compared with itself" in warnings("sizes.txt", "-e", "//row[fs = ./fs]")
    for file, split in [("array.jsonl", "/json"), ("units-row.csv", "//row")]:
        options = ["-e", split, "--split", split, "--key", "host"]
        assert "the key of some record is empty" in warnings(file, *options)


def test_a_subscription_that_is_always_true_is_warned_of_when_it_is_made(broker):
    editing.publish(broker, a="")
    broker.command("channels", "add", "kind=feed")
    subscription = ["v", "//h[@n = ./@n]", "channels=feed"]
    made = run("subscribe", *subscription, "--url", broker.url, "--token", ADMIN)
    assert "is compared with itself" in made.stderr
