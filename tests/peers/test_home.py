"""The home page says what it leaves out, and when what it shows is old."""

import signal

import pytest
from brokers import ADMIN
from browsing import MARKUP, enter, follow, inspect, press
from loopback import free_port
from playwright.sync_api import expect


@pytest.fixture
def broker(start):
    """A broker with the open alerts a, b and c."""
    broker = start("watch_host = false", free_port())
    broker.subscribe({"kind": "feed"})
    broker.publish("a", "b", "c")
    return broker


@pytest.fixture
def page(broker, visit):
    page = visit(broker.url)
    enter(page, "admin", "Sign in", ADMIN)
    expect(page.get_by_text("3 open").first).to_be_visible()
    return page


def test_a_filtered_home_names_its_filter_and_never_says_all_clear(broker, page):
    quiet = broker.ok(
        "POST /subscriptions", {"name": MARKUP, "view": "v", "xpath": "//h[@load > 99]"}
    )
    filters = {
        f"subscription={quiet['id']}": f"of the subscription “{MARKUP}”",
        "view=w&key=a": "in the view “w”, with the key “a”",
        "acknowledged=true": "that are acknowledged",
    }
    for query, words in filters.items():
        page.goto(f"{broker.url}/?{query}")
        expect(page.locator("#filter")).to_contain_text(words)
        assert "All clear" not in page.content()
        inspect(page, "home-filtered")
    follow(page, "Show all open alerts")
    expect(page.locator("td.lead")).to_have_count(3)

    page.goto(f"{broker.url}/?cursor={broker.alerts()[0]['id']}")
    expect(page.get_by_role("heading", name="No more on this page")).to_be_visible()


def test_acknowledging_all_of_a_filtered_list_leaves_the_rest(broker, page):
    broker.ok("POST /views/v/publications?scope=north", b'<c><h n="d" load="9"/></c>')
    page.goto(f"{broker.url}/?scope=")
    press(page, "Acknowledge all 3")
    expect(page.get_by_role("status")).to_have_text("3 alerts acknowledged.")
    left = [alert["key"] for alert in broker.alerts() if not alert["acknowledged"]]
    assert left == ["d"]


def test_a_live_page_says_that_it_is_out_of_date_while_the_connection_is_lost(
    broker, page
):
    notice = page.get_by_text("This page is out of date")
    broker.kill()
    expect(notice).to_contain_text("The connection is lost")
    inspect(page, "home-out-of-date")

    broker.start()
    broker.publish("a")
    expect(page.locator("td.lead")).to_have_count(1)
    expect(notice).to_have_count(0)

    # A server that hangs, unlike one that is down, refuses nothing.
    broker.process.send_signal(signal.SIGSTOP)
    expect(notice).to_be_visible()
    broker.process.send_signal(signal.SIGCONT)
    expect(notice).to_have_count(0)

    page.context.clear_cookies()
    expect(notice).to_contain_text("signed out")


def test_a_live_page_says_that_it_waits_for_someone_who_types(broker, page):
    page.get_by_label("Comment").fill("half a thought")
    broker.publish("a")
    notice = page.get_by_text("This page is out of date")
    expect(notice).to_contain_text("while you type")
    page.get_by_label("Comment").blur()
    expect(page.locator("td.lead")).to_have_count(1)
    expect(page.get_by_label("Comment")).to_have_value("half a thought")
