"""An acknowledgement stands, whoever acknowledges the alert later and however."""

import re

import pytest
import requests
from brokers import ADMIN
from browsing import MARKUP, enter, inspect, press
from jabber import Person
from playwright.sync_api import expect


class Team:
    """The administrator and bob, whose team has the open alerts a and b.

    Only the administrator has a channel.
    """

    def __init__(self, broker, channel):
        self.broker = broker
        self.bob = broker.ok("POST /users", {"name": "bob"})["token"]
        broker.ok("PUT /teams/ops", {"members": ["admin", "bob"]})
        broker.subscribe(channel)
        subscription = broker.items("/subscriptions")[0]
        broker.ok(f"PATCH /subscriptions/{subscription['id']}", {"team": "ops"})
        broker.publish("a", "b")
        self.ids = {alert["key"]: alert["id"] for alert in broker.alerts()}

    def acknowledge(self, key, token, **fields):
        alert = self.broker.ok(f"POST /alerts/{self.ids[key]}/ack", fields, token)
        return alert["acknowledgement"]

    def acknowledgement(self, key):
        return self.broker.ok(f"GET /alerts/{self.ids[key]}")["acknowledgement"]


@pytest.fixture
def team(start, mailbox):
    broker = start(f"watch_host = false\n{mailbox.config()}")
    return Team(broker, {"kind": "email", "address": "ops@example.org"})


def test_a_second_acknowledgement_keeps_the_first(team):
    first = team.acknowledge("a", team.bob, comment="on it", expire_after="1d")
    assert team.acknowledge("a", ADMIN, comment="me too") == first
    assert "by bob" in team.broker.command("ack", team.ids["a"])
    assert team.broker.ok("POST /alerts/ack", {"comment": "all"}) == {"acknowledged": 1}
    assert team.acknowledgement("a") == first

    team.broker.ok(f"DELETE /alerts/{team.ids['a']}/ack")
    assert team.acknowledge("a", ADMIN)["by"] == "admin"


def test_its_maker_amends_only_the_fields_that_they_give(team):
    first = team.acknowledge("a", team.bob, comment="on it", expire_after="1d")
    amended = team.acknowledge("a", team.bob, comment="a disk")
    assert amended == {**first, "comment": "a disk"}
    extended = team.acknowledge("a", team.bob, expire_after="2d")
    assert extended["comment"] == "a disk"
    assert extended["until"] > first["until"]


def test_a_links_page_shows_and_keeps_the_acknowledgement(team, mailbox, visit):
    # The last link is for the whole report.
    link = re.findall(r"http\S*/acknowledge/\S+", mailbox.text(0))[-1]
    first = team.acknowledge("a", team.bob, comment=MARKUP, expire_after="1d")
    page = visit(link)
    expect(page.locator(".notice")).to_contain_text("acknowledged by bob")
    expect(page.locator(".notice")).to_contain_text(MARKUP)
    inspect(page, "link-partly-acknowledged")
    page.get_by_label("Comment").fill("mine")
    press(page, "Acknowledge")
    expect(page.get_by_role("heading")).to_have_text("Acknowledged")
    assert team.acknowledgement("a") == first
    assert team.acknowledgement("b")["comment"] == "mine"

    # Everyone behind a shared address has the same link.
    again = requests.post(link, {"comment": "a colleague"})
    assert "It is already acknowledged" in again.text
    assert team.acknowledgement("b")["comment"] == "mine"


def test_no_form_replaces_an_acknowledgement_and_enter_does_not_take_it_back(
    team, visit
):
    page = visit(f"{team.broker.url}/alerts/{team.ids['a']}")
    enter(page, "admin", "Sign in", ADMIN)
    page.get_by_label("Comment").fill("me too")
    first = team.acknowledge("a", team.bob, comment="on it", expire_after="1d")
    press(page, "Acknowledge")
    expect(page.get_by_role("status")).to_contain_text(
        "1 alert had ended or been acknowledged already"
    )
    expect(page.locator("dl").first).to_contain_text("by bob")
    inspect(page, "alert-acknowledged")

    page.get_by_label("Comment").fill("until the disk comes")
    page.get_by_label("Comment").press("Enter")
    press(page, "Silence")
    expect(page.get_by_role("status")).to_have_text("1 alert silenced for 1h.")
    comments = [silence["comment"] for silence in team.broker.items("/silences")]
    assert comments == ["until the disk comes"]
    assert team.acknowledgement("a") == first


def test_a_second_reply_in_a_chat_is_told_who_acknowledged(start, prosody):
    person = Person(prosody)
    team = Team(
        start(prosody.config(), SSL_CERT_FILE=str(prosody.crt)),
        {"kind": "xmpp", "address": "ada@localhost"},
    )
    code = re.search(r"a: load = 9 .*\[ack (\w+)\]", person.hears("[ack "))[1]
    first = team.acknowledge("a", team.bob, comment="on it")
    person.say("alerts@localhost", f"ack {code} me too", "chat")
    person.hears("Already acknowledged by bob (“on it”)")
    assert team.acknowledgement("a") == first
