"""What somebody has typed outlives Back, a lapsed sign-in and the editor's own updates."""

import editing
import pytest
from brokers import ADMIN
from browsing import enter, follow, press
from editing import publish, refreshed, save
from playwright.sync_api import expect

# pytest finds a fixture by its name in the module.
broker = editing.broker
open_page = editing.open_page


@pytest.fixture
def builder(broker, open_page):
    """The builder, with one whole condition and one that lacks its value."""
    fields = 'load="1.5" Site="a" Size="3" State="up" Step="2"'
    publish(broker, wn1=fields)
    page = open_page("/subscriptions/new?view=v")
    page.get_by_label("Value", exact=True).fill("1")
    refreshed(page, lambda: press(page, "Add a condition"))
    return page


def expect_both_rows(page):
    values = page.get_by_label("Value", exact=True)
    expect(values).to_have_count(2)
    expect(values.first).to_have_value("1")


def test_the_builders_rows_outlive_a_switch_back_and_a_lapsed_sign_in(builder):
    page = builder
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    refreshed(page, lambda: press(page, "Switch to XPath"))
    refreshed(page, lambda: press(page, "Switch to the builder"))
    expect_both_rows(page)
    assert questions == []

    follow(page, "Add email, Jabber or a webhook")
    expect(page.get_by_role("heading", name="Add a channel")).to_be_visible()
    page.go_back()
    expect_both_rows(page)

    page.context.clear_cookies()
    page.get_by_label("Value", exact=True).last.fill("0")
    expect(page.get_by_role("alert")).to_contain_text("This preview is out of date")
    press(page, "Subscribe")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    enter(page, "admin", "Sign in", ADMIN)
    expect(page.get_by_role("status")).to_contain_text("not saved yet")
    expect_both_rows(page)
    save(page, "Subscribe")


def test_the_builder_works_by_keyboard(builder, broker):
    page = builder
    field = page.get_by_label("Field").last
    expect(field).to_be_focused()
    page.keyboard.type("Sta", delay=150)
    expect(page.locator(".range").last).to_have_text("Such as up")
    expect(field).to_have_value("@State")

    page.get_by_label("Value", exact=True).last.focus()
    page.keyboard.type("u")
    refreshed(page, lambda: page.keyboard.press("Enter"))
    page.keyboard.type("p")
    expect(page.get_by_label("Value", exact=True).last).to_have_value("up")

    page.get_by_label("Remove this condition").first.focus()
    refreshed(page, lambda: page.keyboard.press("Enter"))
    expect(page.get_by_role("button", name="Add a condition")).to_be_focused()

    page.get_by_label("Name", exact=True).fill("Up")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("saved")
    [saved] = broker.items("/subscriptions")
    assert (saved["name"], saved["xpath"]) == ("Up", "/c/h[@State = 'up']")


def test_the_builders_data_keeps_step_and_a_refusal_ends_with_its_cause(
    builder, broker
):
    page = builder
    press(page, "Subscribe")
    expect(page.locator("#refusal")).to_contain_text("Give a value")
    expect(page.get_by_label("Value", exact=True).last).to_be_focused()

    publish(broker, wn1='load="7.5"', wn2='load="2.5"')
    page.keyboard.type("2")
    expect(page.locator("#trial")).to_contain_text("2 of 2 records")
    expect(page.locator("#refusal")).to_be_hidden()
    expect(page.locator(".range").first).to_have_text("Now 2.5 to 7.5")
    expect(page.locator("#records")).to_contain_text("wn2")

    page.set_viewport_size({"width": 390, "height": 800})
    preview = page.locator("#trial").bounding_box()
    assert preview["y"] < page.locator("#save").bounding_box()["y"]


def test_any_form_outlives_back_and_a_lapsed_sign_in_and_leaves_a_live_address(
    broker, open_page
):
    page = open_page("/settings")
    page.get_by_label("Name of a new token").fill("cron")
    follow(page, "Channels")
    expect(page.get_by_role("heading", name="Add a channel")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Name of a new token")).to_have_value("cron")

    page.get_by_label("Expires after").fill("soon")
    page.context.clear_cookies()
    press(page, "Make a token")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    enter(page, "admin", "Sign in", ADMIN)
    expect(page.get_by_label("Name of a new token")).to_have_value("cron")

    press(page, "Make a token")
    expect(page.get_by_label("Expires after")).to_be_focused()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    assert page.url == f"{broker.url}/settings"
    page.get_by_label("Expires after").fill("365d")
    page.get_by_role("button", name="Make a token").dblclick()
    expect(page.locator("code.secret")).to_be_visible()
    [token] = broker.items("/tokens")
    expect(page.get_by_text("expires").first).to_contain_text(token["expires_at"][:4])

    page.go_back()
    expect(page.get_by_role("heading", name="API tokens")).to_be_visible()
    assert len(broker.items("/tokens")) == 1
