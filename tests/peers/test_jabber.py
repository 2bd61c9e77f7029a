"""Jabber, at a real Prosody, with slixmpp as the person."""

import re

import pytest
import requests
from brokers import QUICK_RETRIES, link_in
from jabber import Person
from loopback import eventually

ROOM = "ops@rooms.localhost"


@pytest.mark.parametrize(
    ("address", "form", "reply_to", "kind"),
    [
        ("ada@localhost", "direct", "alerts@localhost", "chat"),
        (ROOM, "room", ROOM, "groupchat"),
    ],
)
def test_a_reply_acknowledges(start, prosody, address, form, reply_to, kind):
    ada = Person(prosody)
    broker = start(prosody.config(), SSL_CERT_FILE=str(prosody.crt))
    ada.enter(ROOM)
    token = broker.ok("POST /users", {"name": "ada"})["token"]
    broker.subscribe({"kind": "xmpp", "address": address, "format": form}, token)
    requests.post(link_in(ada.hears("/confirm/"), "confirm")).raise_for_status()
    broker.publish("wn03")
    code = re.search(r"wn03: load = 9 .*\[ack (\w+)\]", ada.hears("wn03"))[1]
    ada.say(reply_to, "ack 00000", kind)
    ada.hears("No open alert")
    ada.say(reply_to, f"ACK {code} looking", kind)
    ada.hears("Acknowledged Load: wn03")
    alert = broker.ok("GET /alerts", token=token)["items"][0]
    assert alert["acknowledgement"]["comment"].startswith("looking")


def test_a_room_that_does_not_exist_is_made_unlocked_and_the_delivery_says_so(
    start, prosody
):
    broker = start(prosody.config(tls="none"))
    channel = broker.subscribe({"kind": "xmpp", "address": ROOM, "format": "room"})

    def reply():
        delivery = broker.ok(f"POST /channels/{channel['id']}/test")
        if delivery["state"] != "delivered":
            return None
        return delivery["attempts"][0]["reply"]

    assert "xsieve made it" in reply()
    ada = Person(prosody)
    assert not ada.enter(ROOM)
    assert reply() == "the recipient's server took it"

    # The room does not outlast its server, and is made again when xsieve returns.
    prosody.kill()
    prosody.start()
    assert "xsieve made it" in eventually(reply)
    ada = Person(prosody)
    assert not ada.enter(ROOM)
    broker.publish("wn03")
    ada.hears("wn03")


def test_a_room_that_cannot_be_made_is_no_delivery(start, prosody):
    broker = start(prosody.config(tls="none"))
    channel = broker.subscribe(
        {"kind": "xmpp", "address": "ops@closed.localhost", "format": "room"}
    )
    delivery = broker.ok(f"POST /channels/{channel['id']}/test")
    assert delivery["state"] != "delivered"
    assert "cannot enter the room: NotAllowed" in delivery["attempts"][0]["reply"]


def test_it_recovers_after_the_server_is_killed(start, prosody):
    broker = start(prosody.config(tls="none"))
    broker.subscribe({"kind": "xmpp", "address": "ada@localhost"})
    broker.publish("first")
    broker.delivery(lambda delivery: delivery["state"] == "delivered")
    prosody.kill()
    broker.publish("first", "second")
    broker.delivery(
        lambda delivery: delivery["state"] == "pending" and delivery["attempts"]
    )
    prosody.start()
    Person(prosody).hears("second")


def test_a_wrong_password_certificate_or_address_is_a_clear_error(start, prosody):
    def reply(config, address="ada@localhost", **environment):
        broker = start(config, **environment)
        channel = broker.subscribe({"kind": "xmpp", "address": address})
        delivery = broker.ok(f"POST /channels/{channel['id']}/test")
        return delivery["attempts"][0]["reply"]

    refusal = reply(prosody.config("wrong"), SSL_CERT_FILE=str(prosody.crt))
    assert "check xmpp.password" in refusal
    assert "certificate" in reply(prosody.config())
    assert "bounced" in reply(prosody.config(tls="none"), "nobody@localhost")


def test_an_outage_of_the_server_spends_no_attempt(start, prosody):
    prosody.kill()
    broker = start(
        prosody.config().replace(QUICK_RETRIES, "[delivery]\nretry = []\n"),
        SSL_CERT_FILE=str(prosody.crt),
    )
    broker.subscribe({"kind": "xmpp", "address": "ada@localhost"})
    broker.publish("a")
    waiting = broker.delivery(lambda delivery: delivery["attempts"])
    assert waiting["state"] == "pending"
    assert waiting["attempts"][0]["outcome"] == "postponed"
    prosody.start()
    delivered = broker.delivery(lambda delivery: delivery["state"] == "delivered")
    assert delivered["id"] == waiting["id"]
