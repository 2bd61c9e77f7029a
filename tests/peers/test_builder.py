"""A builder's condition means what it says, and changes only when someone edits it."""

import editing
import pytest
from brokers import REAL
from browsing import follow, inspect, press
from editing import publish, refreshed, save, settings_of
from playwright.sync_api import expect

# pytest finds a fixture by its name in the module.
broker = editing.broker
open_page = editing.open_page


def state(page, field, comparison, value):
    refreshed(page, lambda: page.get_by_label("Field").select_option(label=field))
    refreshed(
        page, lambda: page.get_by_label("Comparison").select_option(label=comparison)
    )
    page.get_by_label("Value", exact=True).fill(value)


def only_subscription(broker):
    (subscription,) = broker.items("/subscriptions")
    return settings_of(subscription)


def open_keys(broker):
    return [alert["key"] for alert in broker.alerts() if alert["state"] == "open"]


@pytest.fixture
def hot(broker, open_page):
    """The page of a new subscription to “temp is above 80”, which matches a."""
    publish(broker, a='temp="85"', b='temp="40"', c='temp="41"')
    page = open_page("/subscriptions/new?view=v")
    state(page, "temp", "is above", "80")
    save(page, "Subscribe")
    return page


@pytest.mark.parametrize(
    ("before", "comparison", "value", "after"),
    [
        (["85", "40", "41"], "is above", "80", ["85", "Unknown Error", "41"]),
        (["85", "40", "41"], "is above", "80", ["85", "Unknown Error", "GPU is lost"]),
        (["85", "40", "41"], "is above", "80", ["85.5 C", "40.5 C", "41 C"]),
        (["failed", "lost", "0"], "is not", "0", ["-1", "2", "0"]),
    ],
)
def test_a_saved_condition_never_changes_with_the_data(
    broker, open_page, before, comparison, value, after
):
    def publish_temps(temps):
        records = {
            key: f'temp="{temp}"' for key, temp in zip("abc", temps, strict=True)
        }
        publish(broker, **records)

    publish_temps(before)
    page = open_page("/subscriptions/new?view=v")
    state(page, "temp", comparison, value)
    save(page, "Subscribe")
    saved = only_subscription(broker)

    publish_temps(after)
    follow(page, "Edit")
    chosen = page.get_by_label("Comparison").locator("option:checked")
    expect(chosen).to_have_text(comparison)
    page.get_by_label("Name", exact=True).fill("Renamed")
    save(page)
    assert only_subscription(broker) == {**saved, "name": "Renamed"}
    assert "a" in open_keys(broker)


def test_a_condition_in_the_making_does_not_change_with_the_data(broker, open_page):
    publish(broker, a='temp="85"')
    page = open_page("/subscriptions/new?view=v")
    state(page, "temp", "is above", "80")
    publish(broker, a='temp="Unknown Error"')
    save(page, "Subscribe")
    assert only_subscription(broker)["xpath"] == "/c/h[@temp > 80]"


@pytest.mark.parametrize(
    ("comparison", "value", "key"),
    [("is above", "80", "a"), ("is", "Unknown Error", "b")],
)
def test_a_mostly_numeric_field_has_thresholds_and_text(
    broker, open_page, comparison, value, key
):
    publish(broker, a='temp="85 C"', b='temp="Unknown Error"', c='temp="41 C"')
    page = open_page("/subscriptions/new?view=v")
    state(page, "temp", comparison, value)
    save(page, "Subscribe")
    assert open_keys(broker) == [key]


def test_a_comparison_that_does_not_suit_its_field_is_refused_and_not_swapped(
    broker, open_page
):
    publish(broker, a='temp="85" room="north"')
    page = open_page("/subscriptions/new?view=v", java_script_enabled=False)
    page.get_by_label("Field").select_option(label="room")
    page.get_by_label("Value", exact=True).fill("80")
    press(page, "Subscribe")
    expect(page.get_by_role("alert")).to_contain_text("does not suit room")
    assert broker.items("/subscriptions") == []


def test_is_not_means_that_no_value_is(broker, open_page):
    broker.ok(
        "PUT /views/endpoints", {"split": "//SERVICE_ENDPOINT", "key": "@PRIMARY_KEY"}
    )
    broker.ok(
        "POST /views/endpoints/publications",
        (REAL / "gocdb-service-endpoints.xml").read_bytes(),
    )
    page = open_page("/subscriptions/new?view=endpoints")
    state(page, "SCOPES SCOPE", "is not", "cms")
    expect(page.locator(".figure")).to_have_text("3 of 4 records")

    publish(broker, a='room="north"', b='room="south"', c="")
    page.goto(f"{broker.url}/subscriptions/new?view=v")
    state(page, "room", "is not", "north")
    save(page, "Subscribe")
    assert sorted(open_keys(broker)) == ["b", "c"]


def test_an_is_not_that_was_saved_without_a_version_keeps_its_meaning(
    broker, open_page
):
    publish(broker, a='room="north"', b='room="south"', c="")
    row = {
        "path": "@room",
        "label": "room",
        "numeric": False,
        "has_unit": False,
        "repeats": False,
        "counts": True,
        "comparison": "is-not",
        "value": "north",
        "level": "",
    }
    spec = {"name": "room is not north", "view": "v", "xpath": "/c/h[@room != 'north']"}
    made = broker.ok(
        "POST /subscriptions",
        {**spec, "builder": {"element": "", "combine": "all", "rows": [row]}},
    )
    page = open_page(f"/subscriptions/{made['id']}/edit")
    chosen = page.get_by_label("Comparison").locator("option:checked")
    expect(chosen).to_have_text("has a value other than")
    inspect(page, "builder-former-comparison")
    save(page)
    assert only_subscription(broker) == settings_of(made)

    follow(page, "Edit")
    page.get_by_label("Value", exact=True).fill("south")
    save(page)
    assert only_subscription(broker)["name"] == "room has a value other than south"
    assert open_keys(broker) == ["a"]


def test_the_builders_clear_goes_with_its_expression(broker, hot):
    built = only_subscription(broker)
    follow(hot, "Edit")
    refreshed(hot, lambda: press(hot, "Switch to XPath"))
    expect(hot.get_by_label("Stay open until")).to_have_value("@temp <= 76")
    inspect(hot, "xpath-with-the-builders-clear")
    save(hot)
    assert only_subscription(broker) == built

    follow(hot, "Edit")
    refreshed(hot, lambda: press(hot, "Switch to XPath"))
    hot.get_by_label("XPath", exact=True).fill("//h[@state = 'down']")
    save(hot)
    expect(hot.get_by_role("status")).to_contain_text("without the clearing level")
    publish(broker, a='temp="85" state="down"')
    publish(broker, a='temp="85" state="up"')
    assert open_keys(broker) == []


def test_a_clear_that_someone_wrote_stays(broker, hot):
    broker.ok(
        f"PATCH /subscriptions/{only_subscription(broker)['id']}",
        {"clear": "@temp < 50"},
    )
    follow(hot, "Edit")
    hot.get_by_label("XPath", exact=True).fill("//h[@temp > 70]")
    save(hot)
    assert only_subscription(broker)["clear"] == "@temp < 50"


def test_a_new_xpath_from_the_command_line_leaves_nothing_of_the_builders(broker, hot):
    broker.command("subscriptions", "set", "temp is above 80", "xpath=//h[@down]")
    changed = only_subscription(broker)
    assert changed["name"] == "//h[@down]"
    assert changed["clear"] is None
    assert changed["builder"] is None


def test_an_automatic_name_follows_the_condition_and_a_chosen_one_stays(broker, hot):
    def edit(threshold, name=""):
        follow(hot, "Edit")
        hot.get_by_label("Value", exact=True).fill(threshold)
        if name:
            hot.get_by_label("Name", exact=True).fill(name)
        save(hot)
        return only_subscription(broker)["name"]

    assert edit("70") == "temp is above 70"
    assert edit("60", "Hot") == "Hot"
    assert edit("50") == "Hot"


def test_a_name_from_the_command_line_follows_its_expression(broker):
    broker.command("subscribe", "v", "//h[@temp  > 80]")
    broker.command("subscriptions", "set", "//h[@temp > 80]", "xpath=//h[@temp > 70]")
    broker.command("subscriptions", "set", "//h[@temp > 70]", "name=Hot")
    broker.command("subscriptions", "set", "Hot", "xpath=//h[@temp > 60]")
    assert only_subscription(broker)["name"] == "Hot"


def test_options_that_the_builder_does_not_show_are_kept(broker, hot):
    hidden = {
        "strict": True,
        "namespaces": {"p": "urn:p"},
        "watch": "@p:state",
        "flapping": {"changes": 9},
    }
    broker.ok(f"PATCH /subscriptions/{only_subscription(broker)['id']}", hidden)
    before = only_subscription(broker)
    follow(hot, "Edit")
    hot.get_by_label("Value", exact=True).fill("70")
    save(hot)
    after = only_subscription(broker)
    changed = {field for field in after if after[field] != before[field]}
    assert changed == {"name", "xpath", "clear", "builder"}
