"""A team that carries a pager, in the browser and on the command line."""

import re
from datetime import UTC, datetime, timedelta

import editing
import icalendar
import pytest
import requests
from brokers import LOOPBACK
from browsing import MARKUP, follow, inspect, press
from editing import publish, save
from loopback import eventually
from playwright.sync_api import expect

open_page = editing.open_page


@pytest.fixture
def broker(start, mailbox):
    """A broker with the view `v`, and the team `ops` of the administrator and bob."""
    broker = start(f"watch_host = false\n{LOOPBACK}\n{mailbox.config()}")
    broker.ok("PUT /views/v", {"split": "/c/h", "key": "@n", "host": "@n"})
    broker.bob = broker.ok("POST /users", {"name": "bob"})["token"]
    broker.ok("PUT /teams/ops", {"members": ["admin", "bob"]})
    return broker


def wall_time(**ahead):
    return (datetime.now(UTC) + timedelta(**ahead)).strftime("%Y-%m-%dT%H:%M")


def add_rotation(broker):
    """It is the administrator's turn."""
    fields = ["members=admin,bob", "period=7d", "timezone=UTC"]
    broker.command("on-call", "add", "ops", f"hand_over={wall_time(days=-1)}", *fields)


def add_room(broker, receiver):
    room = ["team=ops", "name=room", "kind=webhook", "format=slack"]
    broker.command("channels", "add", *room, f"address={receiver.url}")


def subscribe(broker, *fields):
    broker.command("subscribe", "v", "//h[@load > 5]", "name=Load", *fields)


def test_the_builder_has_a_second_threshold(broker, open_page):
    publish(broker, a='load="9.5"', b='load="30.5"')
    page = open_page("/subscriptions/new?view=v")
    page.get_by_label("Value", exact=True).fill("5")
    page.get_by_label("and is critical above").fill("2")
    press(page, "Subscribe")
    expect(page.get_by_role("alert").first).to_contain_text("critical at 5 or above")

    page.get_by_label("and is critical above").fill("20")
    page.get_by_label("Runbook").fill("https://wiki.example.org/load")
    inspect(page, "builder-critical")
    save(page, "Subscribe")
    [subscription] = broker.items("/subscriptions")
    assert subscription["critical_when"] == "@load > 20"

    follow(page, "Edit")
    expect(page.get_by_label("and is critical above")).to_have_value("20")
    save(page)
    assert broker.items("/subscriptions") == [subscription]

    page.goto(broker.url)
    inspect(page, "home-severities")
    follow(page, "1 critical")
    expect(page.locator("table.list tbody tr")).to_have_count(1)
    follow(page, re.compile("^b$"))
    expect(page.get_by_role("link", name="wiki.example.org")).to_be_visible()
    assert " b " in broker.command("alerts", "--severity", "critical")
    assert broker.command("ack", "--host", "a") == "acknowledged: 1\n"


def test_a_rotation_is_made_and_overridden_on_its_page(broker, open_page):
    page = open_page("/on-call")
    page.get_by_text("Give it a rotation").click()
    page.get_by_label("Members").fill("bob, nobody")
    page.get_by_label("The first member takes over").fill(wall_time(days=-1))
    press(page, "Save the rotation")
    expect(page.get_by_role("alert")).to_contain_text("no member of the team")
    expect(page.get_by_label("Members")).to_have_value("bob, nobody")
    page.get_by_label("Members").fill("bob, admin")
    save(page, "Save the rotation")
    expect(page.locator("section.card")).to_contain_text("bob is on call until")
    expect(page.locator(".notice.warn").first).to_contain_text("has no channel")

    page.get_by_label("From").fill(wall_time(hours=-1))
    page.get_by_label("Until").fill(wall_time(hours=3))
    press(page, "Add the override")
    expect(page.locator("section.card")).to_contain_text("admin is on call until")
    inspect(page, "on-call")

    page.get_by_text("Change the rotation").click()
    page.get_by_label("A turn lasts").fill("14d")
    save(page, "Save the rotation")
    assert len(broker.ok("GET /teams/ops/rotation")["overrides"]) == 1
    press(page, "Take back")
    expect(page.locator("section.card")).to_contain_text("bob is on call until")
    assert re.search(r"ops +bob .* admin", broker.command("on-call"))


def test_a_calendar_program_reads_the_shifts(broker):
    add_rotation(broker)
    rotation = broker.ok("GET /teams/ops/rotation")
    feed = requests.get(rotation["calendar_url"], timeout=10)
    assert feed.headers["content-type"].startswith("text/calendar")

    events = icalendar.Calendar.from_ical(feed.text).walk("VEVENT")
    by_start = {event["DTSTART"].dt: event for event in events}
    assert len({str(event["UID"]) for event in events}) == len(events)
    for shift in rotation["shifts"]:
        event = by_start[datetime.fromisoformat(shift["starts_at"])]
        assert event["SUMMARY"] == f"{shift['user']} is on call for ops"
        assert event["DTEND"].dt == datetime.fromisoformat(shift["ends_at"])


def test_whoever_takes_over_is_mailed_what_is_open(broker, mailbox):
    broker.ok("POST /channels", {"kind": "email", "address": "bob@x.org"}, broker.bob)
    requests.post(re.search(r"http\S+", mailbox.text(0))[0], timeout=10)
    add_rotation(broker)
    subscribe(broker, "team=ops", "channels=@on-call", "severity=critical")
    publish(broker, a='load="9"')
    broker.command("ack", "--all")

    period = ["--from", wall_time(hours=-1), "--until", wall_time(hours=3)]
    broker.command("on-call", "override", "ops", "bob", *period)
    texts = mailbox.text(1) + mailbox.text(2)
    assert "on call for ops until" in texts
    assert "a: acknowledged by admin, load = 9" in texts


def test_a_teams_room_hears_who_followed_its_link(broker, receiver, visit):
    add_room(broker, receiver)
    subscribe(broker, "team=ops", "channels=room", "interval=0s")
    publish(broker, a='load="9"')
    [first] = eventually(lambda: receiver.reports)

    page = visit(re.search(r"http[^\s|>]*/acknowledge/[^\s|>]+", first["text"])[0])
    inspect(page, "link-of-team")
    page.get_by_label("Who takes it on?").select_option("bob")
    press(page, "Acknowledge")
    expect(page.get_by_role("heading")).to_have_text("Acknowledged")
    eventually(lambda: "by bob" in receiver.reports[-1]["text"])


def test_an_alerts_page_follows_a_rise(broker, open_page, receiver):
    add_room(broker, receiver)
    subscribe(broker, "team=ops", "channels=room", "critical_when=@load > 20")
    publish(broker, a='load="9"')
    eventually(lambda: receiver.reports)
    [alert] = broker.items("/alerts")
    page = open_page(f"/alerts/{alert['id']}")
    expect(page.get_by_role("heading", name="as it first matched")).to_be_visible()
    expect(page.locator("table.list tbody tr")).to_contain_text("ops")

    publish(broker, a='load="30"')
    page.reload()
    expect(page.get_by_role("heading", name="as it last changed")).to_be_visible()
    expect(page.locator("dl.fields")).to_contain_text("30")
    inspect(page, "alert-risen")


def test_a_subscriptions_page_says_who_is_told_when(broker, open_page, receiver):
    add_room(broker, receiver)
    add_rotation(broker)
    broker.command("subscribe", "v", "//h[@down]", f"name={MARKUP}", "team=ops")
    [down] = broker.items("/subscriptions")
    rule = {
        "name": "Load",
        "team": "ops",
        "view": "v",
        "xpath": "//h[@load > 5]",
        "channels": ["room"],
        "for": "2m",
        "escalate": [{"after": "15m", "channels": ["@next-on-call"]}],
        "unless": {"subscription": down["id"], "same": ["host"]},
    }
    load = broker.ok("POST /subscriptions", rule)

    page = open_page(f"/subscriptions/{load['id']}")
    facts = page.locator("#live dl")
    expect(facts).to_contain_text("Told on room Unacknowledged for 15m the next one")
    expect(facts).to_contain_text("it has matched for 2m")
    expect(facts).to_contain_text(f"{MARKUP} matches, with the same host")
    inspect(page, "subscription-escalating")


def test_health_names_a_teams_channel(broker, open_page, receiver):
    add_room(broker, receiver)
    assert re.search(r"channel .* ops +room", broker.command("health"))
    page = open_page("/admin/health?search=ROOM")
    expect(page.locator("td.lead")).to_have_text("ops/room")


def test_a_channels_secrets_are_kept_and_never_shown(broker, open_page, receiver):
    page = open_page("/channels")
    page.get_by_label("Kind").select_option("webhook")
    page.get_by_label("Address").fill(receiver.url)
    page.get_by_label("Owner").select_option("ops")
    page.get_by_text("Token, headers and body").click()
    page.get_by_label("Token").fill("the-secret-token")
    page.get_by_label("Headers").fill("X-Key: the-secret-key")
    page.get_by_label("Template for the body").fill('{"key": {{ token }}}')
    press(page, "Add the channel")
    expect(page.get_by_role("status")).to_contain_text("is added")

    page.get_by_text("Settings").last.click()
    page.get_by_label("Name").first.fill("sms")
    inspect(page, "channels-with-secrets")
    save(page)
    [channel] = broker.items("/channels")
    assert "the-secret" not in page.content() + str(channel)
    broker.command("channels", "test", "sms")
    assert receiver.reports == [{"key": "the-secret-token"}]

    route = f"PATCH /channels/{channel['id']}"
    for change in [{"address": receiver.url + "other"}, {"body": "[{{ token }}]"}]:
        assert "give it again" in broker.call(route, change, broker.bob).text


def test_the_form_shows_what_a_silence_would_cover(broker, open_page):
    subscribe(broker)
    publish(broker, r1n04='load="9"', r1n05='load="9"', r1n06='load="9"')
    page = open_page("/silences")
    page.get_by_label("Whose alerts").select_option("everyone")
    page.get_by_label("Hosts").fill("r1n[05-")
    page.get_by_label("Each time at").fill("0 6 * * tue")
    page.get_by_label("Why").fill(MARKUP)
    press(page, "Show what it would cover")
    expect(page.get_by_role("alert")).to_contain_text("never closed")

    page.get_by_label("Hosts").fill("r1n[05-06]")
    press(page, "Show what it would cover")
    expect(page.locator("#preview")).to_contain_text("2 open alerts")
    expect(page.locator("#preview li")).to_have_count(3)
    inspect(page, "silence-preview")
    assert broker.items("/silences") == []

    press(page, "Silence")
    expect(page.locator("table.list")).to_contain_text("for everyone")
    inspect(page, "silences-recurring")
    [silence] = broker.ok("GET /silences", token=broker.bob)["items"]
    assert (silence["schedule"], silence["can_change"]) == ("0 6 * * tue", False)
    covered = broker.command("silences", "preview", "host=r1n04", "for=1h")
    assert "r1n04" in covered
    assert "r1n05" not in covered
