"""Records and their history, in the browser and on the command line."""

import json

import editing
import pytest
from browsing import MARKUP, follow, inspect, press
from clocks import MovedClock
from editing import refreshed, save
from playwright.sync_api import expect

# pytest finds a fixture by its name in the module.
open_page = editing.open_page

MINUTES = 90
HOSTILE = MARKUP.replace("<", "&lt;")


def snapshot(minute):
    """The disk of `filling` gains half a percent a minute, and then its load jumps."""
    records = [f'<h n="h{number}" used="{number % 50}"/>' for number in range(120)]
    state = "up" if minute < 60 else HOSTILE
    load = 9 if minute >= MINUTES - 1 else 1 + minute % 2 / 10
    records.append(
        f'<h n="filling" used="{40 + minute / 2}" load="{load}" state="{state}"/>'
    )
    records.append(f'<h n="{HOSTILE}" used="1"/>')
    return f"<c>{''.join(records)}</c>".encode()


@pytest.fixture
def broker(start, tmp_path):
    clock = MovedClock(tmp_path)
    broker = start("watch_host = false", **clock.environment)
    broker.ok("PUT /views/v", {"split": "/c/h", "key": "@n"})
    for minute in range(MINUTES + 1):
        clock.go_to(minute)
        broker.ok("POST /views/v/publications", snapshot(minute))
    return broker


def keys_on(page):
    # A page that is still loading has no rows yet, or only some.
    page.wait_for_load_state()
    keys = page.get_by_role("rowheader").all_inner_texts()
    assert keys
    return keys


def test_a_record_is_found_and_shows_its_past(open_page):
    page = open_page("/views/v/records")
    inspect(page, "records")
    first_page = keys_on(page)
    follow(page, "Next page")
    assert not set(first_page) & set(keys_on(page))

    follow(page, "used")
    assert keys_on(page)[0] == "filling"
    page.get_by_text("Choose columns").click()
    page.get_by_label("load", exact=True).check()
    press(page, "Show these")
    expect(page.get_by_role("columnheader", name="load")).to_be_visible()
    page.get_by_label("Find a key or a value").fill("FILL")
    press(page, "Search")
    expect(page.get_by_role("rowheader")).to_have_text(["filling"])

    follow(page, "filling")
    follow(page, "used")
    expect(page.locator("figcaption")).to_contain_text("Last 85 Lowest 40 Highest 85")
    inspect(page, "record")
    follow(page, "1 hour")
    expect(page.locator("figcaption")).to_contain_text("Lowest 55")

    follow(page, "state")
    changes = page.get_by_role("region", name="Changes").locator("td:nth-child(2)")
    expect(changes).to_have_text([MARKUP, "up"])
    inspect(page, "record-text")

    page.get_by_label("XPath on the record").fill("change(@used, '10m')")
    press(page, "Show its history")
    expect(page.locator("figcaption")).to_contain_text("Last 5")
    page.get_by_label("XPath on the record").fill("change(@used)")
    press(page, "Show its history")
    expect(page.locator("#history")).to_contain_text("cannot be shown")


@pytest.mark.parametrize(
    ("field", "comparison", "value", "function", "message"),
    [
        ("used", "rises faster than", "2", "change", "changed by 2.5 within 5m, to 85"),
        ("used", "on average over", "80", "avg-over", "used averaged 81.25 over 15m"),
        ("used", "will reach … within", "100", "time-until", "reaches 100 in 0.5 h"),
        ("load", "is unusual", "3", "deviation", "deviations from its mean over 1h"),
    ],
)
def test_the_builder_follows_a_field_through_time(
    broker, open_page, field, comparison, value, function, message
):
    page = open_page("/subscriptions/new?view=v")
    refreshed(page, lambda: page.get_by_label("Field").select_option(label=field))
    choice = page.get_by_label("Comparison")
    refreshed(page, lambda: choice.select_option(label=comparison))
    if comparison == "is unusual":
        page.get_by_label("Period").fill("1h")
    page.get_by_label("Value", exact=True).fill(value)
    expect(page.locator("#trial .rows li")).to_have_count(1)
    expect(page.locator("#trial figcaption")).to_contain_text(f"Threshold {value}")
    inspect(page, f"builder-{comparison.split()[0]}")
    save(page, "Subscribe")

    [alert] = broker.alerts()
    assert alert["key"] == "filling"
    assert message in alert["message"]
    page.goto(f"{broker.url}/alerts/{alert['id']}")
    expect(page.locator("#history h2")).to_contain_text(function)
    expect(page.locator("figcaption")).to_contain_text("Threshold")
    inspect(page, f"alert-{comparison.split()[0]}")


def test_an_alert_s_page_charts_the_value_that_opened_it(broker, open_page):
    xpath = "/c/h[@load > 100 or @used > 80]"
    subscription = {"name": "Full", "view": "v", "xpath": xpath, "clear": "@used < 70"}
    broker.ok("POST /subscriptions", subscription)
    [alert] = broker.alerts()

    page = open_page(f"/alerts/{alert['id']}")
    expect(page.locator("#history h2")).to_have_text("used")
    expect(page.locator("figcaption")).to_contain_text("Threshold 80 Clears at 70")


def test_the_command_line_lists_charts_and_downloads(broker):
    sorting = ["--sort", "used", "--descending", "--limit", "1"]
    listed = broker.command("views", "records", "v", *sorting)
    assert listed.splitlines()[1].split()[:2] == ["filling", "85.0"]

    arguments = ["views", "series", "v", "used", "--key", "filling", "--since", "1m"]
    points = broker.command(*arguments).splitlines()[1:]
    assert [point.split()[-1] for point in points] == ["84.5", "85.0"]
    assert broker.command("views", "coverage", "v").startswith("91 publications")

    printed = broker.command("views", "history", "v", "--limit", "91", "--json")
    oldest = json.loads(printed.splitlines()[-1])["id"]
    assert broker.command("views", "download", "v", oldest).encode() == snapshot(0)


def test_fields_are_edited_on_the_command_line_and_in_the_form(broker, open_page):
    broker.command("views", "set", "v", "fields.free=100 - @used")
    page = open_page("/views/v")
    fields = page.get_by_label("one on each line")
    expect(fields).to_have_value("free = 100 - @used\n")
    fields.fill("free = 100 - @used\nhalf = @used div 2")
    press(page, "Save")

    [record] = broker.ok("GET /views/v/records?key=filling")["items"]
    values = {value["name"]: value["value"] for value in record["values"]}
    assert (values["free"], values["half"]) == ("15", "42.5")
