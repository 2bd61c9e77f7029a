"""Saving a view changes what was touched, and does what the form says.

The form asks before anything is lost.
"""

import pytest
from brokers import ADMIN
from browsing import enter, inspect, press
from playwright.sync_api import expect

BOX = "Only the readers below"


@pytest.fixture
def broker(start):
    """A broker with the view `v`, which only ada may read."""
    broker = start("watch_host = false")
    for name in ("ada", "bob"):
        broker.ok("POST /users", {"name": name})
    broker.ok(
        "PUT /views/v",
        {"split": "/c/h", "key": "@n", "mode": "update", "readers": ["ada"]},
    )
    return broker


@pytest.fixture
def page(broker, visit):
    page = visit(broker.url + "/views/v")
    enter(page, "admin", "Sign in", ADMIN)
    return page


def readers(broker):
    return broker.ok("GET /views/v")["readers"]


def test_unticking_the_box_opens_the_view_to_all(broker, page):
    page.get_by_text("Access and fleets").click()
    page.get_by_label(BOX).uncheck()
    press(page, "Save")
    expect(page.get_by_text("The view is saved.")).to_be_visible()
    assert readers(broker) is None


def test_the_form_refuses_unknown_names_and_reads_semicolons(broker, page):
    page.get_by_text("Access and fleets").click()
    page.get_by_label("Readers", exact=True).fill("adda")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text('there is no user or team "adda"')
    assert readers(broker) == ["ada"]

    page.get_by_label("Readers", exact=True).fill("ada; bob")
    page.get_by_label(BOX).uncheck()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("unticked the box")

    page.get_by_label(BOX).check()
    page.get_by_label("Refuse a publication if").fill("/c/error")
    press(page, "Save")
    expect(page.get_by_text("The view is saved.")).to_be_visible()
    assert readers(broker) == ["ada", "bob"]
    assert broker.ok("GET /views/v")["refuse"] == "/c/error"


def test_replacing_a_view_widens_access_only_if_readers_is_given(broker):
    broker.command("views", "add", "name=v", "split=/c/h", "key=@n")
    assert readers(broker) == ["ada"]
    replaced = broker.ok("PUT /views/v", {"split": "/c/h", "key": "@n"})
    assert replaced["readers"] == ["ada"]
    broker.command("views", "add", "name=v", "split=/c/h", "key=@n", "readers=")
    assert readers(broker) is None


def test_changing_the_key_asks_first_and_says_what_is_lost(broker, page):
    broker.ok(
        "POST /subscriptions", {"name": "Load", "view": "v", "xpath": "//h[@load > 5]"}
    )
    broker.publish("a", "b")
    broker.command("ack", "--key", "a")
    page.get_by_label("Key", exact=True).fill("concat(@n, '\"<')")
    press(page, "Save")
    for loss in ("2 open alerts", "1 acknowledgement", "2 stored records"):
        expect(page.get_by_role("main")).to_contain_text(loss)
    inspect(page, "view-change")
    assert [alert["state"] for alert in broker.alerts()] == ["open", "open"]

    press(page, "Save anyway")
    expect(page.get_by_text("The view is saved.")).to_be_visible()
    view = broker.ok("GET /views/v")
    assert view["key"] == "concat(@n, '\"<')"
    assert view["mode"] == "update"
    assert view["readers"] == ["ada"]
