"""Jabber, at a real Prosody, with slixmpp as the person."""

import asyncio
import re
import subprocess
import threading

import pytest
import requests
import slixmpp
from brokers import QUICK_RETRIES, link_in
from loopback import eventually, free_port, is_listening

ROOM = "ops@rooms.localhost"
ROOM_WAS_MADE = 201


class Prosody:
    def __init__(self, folder, certificate):
        self.port, self.crt, self.file = (
            free_port(),
            certificate[0],
            folder / "prosody.cfg.lua",
        )
        self.file.write_text(f"""
            run_as_root = true; daemonize = false; data_path = "{folder}"; log = {{ error = "*console" }}
            interfaces = {{ "127.0.0.1" }}; c2s_ports = {{ {self.port} }}; c2s_require_encryption = false
            modules_enabled = {{ "roster", "saslauth", "tls", "ping" }}; modules_disabled = {{ "s2s" }}
            certificates = "{self.crt.parent}"; authentication = "internal_hashed"
            VirtualHost "localhost"
            Component "rooms.localhost" "muc"
            Component "closed.localhost" "muc"
            restrict_room_creation = true""")
        for name in ("alerts", "ada"):
            command = [
                "prosodyctl",
                "--config",
                self.file,
                "register",
                name,
                "localhost",
                "right",
            ]
            subprocess.run(command, check=True, capture_output=True)
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            ["prosody", "--config", self.file], stdout=subprocess.DEVNULL
        )
        eventually(lambda: is_listening(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def config(self, password="right", tls="starttls"):
        account = f"jid = 'alerts@localhost'\npassword = '{password}'"
        return f"{QUICK_RETRIES}[xmpp]\n{account}\nhost = '127.0.0.1'\nport = {self.port}\ntls = '{tls}'"


class Person:
    def __init__(self, prosody):
        self.heard, self.loop = [], asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self.arrive(prosody), self.loop).result(30)

    async def arrive(self, prosody):
        self.client = slixmpp.ClientXMPP("ada@localhost", "right")
        self.client.enable_direct_tls = False
        self.client.ssl_context.load_verify_locations(prosody.crt)
        self.client.register_plugin("xep_0045")
        self.client.add_event_handler(
            "message", lambda message: self.heard.append(message["body"])
        )
        self.client.connect("127.0.0.1", prosody.port)
        await self.client.wait_until("session_start")
        self.client.send_presence()

    def enter(self, room):
        """Returns whether that made the room, which is then unlocked as a chat program would."""

        async def enter():
            rooms = self.client.plugin["xep_0045"]
            presence, *_ = await rooms.join_muc_wait(
                slixmpp.JID(room), "ada", maxchars=0
            )
            is_new = ROOM_WAS_MADE in presence["muc"]["status_codes"]
            if is_new:
                await rooms.set_room_config(
                    slixmpp.JID(room),
                    self.client.plugin["xep_0004"].make_form("submit"),
                )
            return is_new

        return asyncio.run_coroutine_threadsafe(enter(), self.loop).result(30)

    def say(self, to, text, kind="chat"):
        self.loop.call_soon_threadsafe(
            lambda: self.client.send_message(to, text, mtype=kind)
        )

    def hears(self, part):
        return eventually(
            lambda: next((text for text in self.heard if part in text), None)
        )


@pytest.fixture
def prosody(tmp_path, certificate):
    server = Prosody(tmp_path, certificate)
    yield server
    server.kill()


@pytest.mark.parametrize(
    ("address", "form", "reply_to", "kind"),
    [
        ("ada@localhost", "direct", "alerts@localhost", "chat"),
        (ROOM, "room", ROOM, "groupchat"),
    ],
)
def test_a_reply_acknowledges(start, prosody, address, form, reply_to, kind):
    ada, broker = (
        Person(prosody),
        start(prosody.config(), SSL_CERT_FILE=str(prosody.crt)),
    )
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
    assert broker.ok("GET /alerts", token=token)["items"][0]["acknowledgement"][
        "comment"
    ].startswith("looking")


def test_a_room_that_does_not_exist_is_made_unlocked_and_the_delivery_says_so(
    start, prosody
):
    broker = start(prosody.config(tls="none"))
    channel = broker.subscribe({"kind": "xmpp", "address": ROOM, "format": "room"})

    def reply():
        delivery = broker.ok(f"POST /channels/{channel['id']}/test")
        return (
            delivery["attempts"][0]["reply"]
            if delivery["state"] == "delivered"
            else None
        )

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
        return broker.ok(
            f"POST /channels/{broker.subscribe({'kind': 'xmpp', 'address': address})['id']}/test"
        )["attempts"][0]["reply"]

    assert "check xmpp.password" in reply(
        prosody.config("wrong"), SSL_CERT_FILE=str(prosody.crt)
    )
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
    assert (waiting["state"], waiting["attempts"][0]["outcome"]) == (
        "pending",
        "postponed",
    )
    prosody.start()
    assert (
        broker.delivery(lambda delivery: delivery["state"] == "delivered")["id"]
        == waiting["id"]
    )
